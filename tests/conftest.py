import pytest
from hypothesis import settings

pytest_plugins = ["support.dask", "support.fiftyone", "support.label_studio"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ANNOGRADE_CACHE", str(folder))
    return folder
