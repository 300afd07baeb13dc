"""The package as users get it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.scenes import outline, write_coco

ROOT = Path(__file__).parent.parent
UV = Path(sys.executable).with_name("uv")
SOURCE_FOLDERS = {
    "app": "",
    **{n: n for n in ("core", "scorers", "agreement", "checks", "connectors")},
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A fresh repository of the files that are built from."""
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCE_FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--message", "Copy", "--no-gpg-sign")
    return folder


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def environment(request, repository, tmp_path_factory):
    """A new environment with annograde and its required dependencies alone."""
    folder = tmp_path_factory.mktemp("environment")
    package = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run(UV, "build", "--wheel", "--out-dir", folder / "dist", repository)
        (package,) = (folder / "dist").glob("*.whl")
    run(UV, "venv", "--python", sys.executable, folder / "venv")
    pins = ROOT / "constraints.txt"
    run(UV, "pip", "install", "--python", folder / "venv", "--constraint", pins, package)
    return folder / "venv"


def test_every_source_file_is_installed(repository, environment):
    (package,) = environment.glob("lib/*/site-packages/annograde")
    expected = [
        package / target / path.relative_to(repository / name)
        for name, target in SOURCE_FOLDERS.items()
        for path in (repository / name).rglob("*.*")
    ]
    assert len(expected) > 50
    assert [path for path in expected if not path.exists()] == []


def test_the_demo_runs(environment, tmp_path):
    assert "report.html" in run(environment / "bin" / "annograde", "demo", cwd=tmp_path)
    assert (tmp_path / "annograde-demo" / "report.html").stat().st_size > 50_000


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("inspect fiftyone:any", "fiftyone"),
        ("plugin install", "fiftyone"),
        ("import annotations.json --dataset any", "fiftyone"),
        ("score annotations.json --scheduler tcp://127.0.0.1:9", "dask"),
        ("inspect http://127.0.0.1:9/projects/1", "label-studio"),
        ("serve http://127.0.0.1:9/projects/1", "label-studio"),
    ],
)
def test_a_missing_extra_names_its_install_command(environment, words, extra, tmp_path):
    write_coco(tmp_path, {"a.png": [outline()]})
    done = subprocess.run(
        [environment / "bin" / "annograde", *words.split()],
        cwd=tmp_path,
        env=os.environ | {"LABEL_STUDIO_API_KEY": "unused"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"pip install '.[{extra}]'" in done.stderr
