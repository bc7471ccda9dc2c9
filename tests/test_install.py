"""The package as users get it: outside the checkout, on each Python that this machine has."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
SALES = """
[jobs.sales]
command = "(echo shop,total; echo north,3) > $LASTGOOD_OUTPUT"
output = "sales.csv"
validate = { columns = ["shop", "total"], min_rows = 1 }
"""


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(version):
    pyenv = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    for candidate in filter(None, [*pyenv, shutil.which(f"python{version}")]):
        if subprocess.run([candidate, "-V"], capture_output=True).returncode == 0:
            return candidate
    pytest.skip(f"there is no Python {version}")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    call(UV, "build", "--wheel", "--out-dir", folder := tmp_path_factory.mktemp("dist"), ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as a repository of its own, since the checkout may be shallow or have changes."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    call(*git, "init", folder)
    for step in (["add", "."], ["commit", "--no-verify", "-m", "Copy"]):
        call(*git, "--git-dir", folder / ".git", "--work-tree", ROOT, *step, cwd=ROOT)
    return folder


def test_the_wheel_holds_every_file_of_the_package(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert names >= {*call("git", "ls-files", "lastgood", cwd=ROOT).split(), "lastgood/py.typed"}
    assert any(name.endswith("licenses/LICENSE") for name in names)


@pytest.mark.parametrize(
    ("version", "installer", "source", "extras"),
    [
        ("3.11", "pip", "wheel", ""),
        ("3.12", "pip", "git", ""),
        ("3.12", "uv", "wheel", ""),
        ("3.13", "uv", "git", "[embedded]"),
        ("3.14", "uv", "wheel", ""),
    ],
)
def test_it_installs_and_runs(tmp_path, wheel, repository, version, installer, source, extras):
    url = wheel.as_uri() if source == "wheel" else f"git+{repository.as_uri()}"
    wanted = f"lastgood{extras} @ {url}" if extras else url
    pins, home = ROOT / "constraints.txt", tmp_path / "env"
    if installer == "pip":
        call(python(version), "-m", "venv", home)
        call(home / "bin/pip", "install", "--no-compile", "--constraint", pins, wanted)
    else:
        places = {"UV_TOOL_DIR": str(home), "UV_TOOL_BIN_DIR": str(home / "bin")}
        call(UV, "tool", "install", "--python", python(version), "-c", pins, wanted, env=os.environ | places)
    lastgood = home / "bin/lastgood"
    for command in ("--help", "init", "check", "run disk", "status"):
        call(lastgood, *command.split(), cwd=tmp_path)
    assert (tmp_path / "reports/disk.txt").stat().st_size
    with (tmp_path / "lastgood.toml").open("a") as config:
        config.write(SALES)
    call(lastgood, "run", "sales", cwd=tmp_path)
    assert (tmp_path / "sales.csv").read_text() == "shop,total\nnorth,3\n"
    demo = subprocess.run([lastgood, "demo"], cwd=tmp_path, capture_output=True, text=True)
    assert demo.returncode == 0 if extras else "pip install '.[embedded]'" in demo.stderr
