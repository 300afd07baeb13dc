import doctest
import importlib
import pkgutil

import pytest


@pytest.mark.parametrize("name", ["core", "scorers", "agreement", "checks"])
def test_the_examples_in_docstrings_hold(name):
    package = importlib.import_module(f"annograde.{name}")
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in found]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
