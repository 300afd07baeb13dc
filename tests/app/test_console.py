"""The console shows what it can, in whatever encoding it is given."""

import os

import pytest

from support.command import annograde_command
from support.files import tree


@pytest.mark.parametrize(("encoding", "shown"), [("cp1252", "\\u732b"), ("utf-8", "猫")])
def test_labels_that_the_encoding_lacks_are_escaped(tmp_path, encoding, shown):
    tree(tmp_path, {"a.csv": "image,keyword\n1.png,猫\n2.png,café"})
    words = ("export", "a.csv", "--format", "keywords", "--out", "猫")
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    done = annograde_command(*words, cwd=tmp_path, env=environment, encoding=encoding)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(shown) == 2
    assert "café" in done.stdout
