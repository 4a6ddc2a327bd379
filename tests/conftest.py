"""Fixtures for every pytest suite: the built command, the example data and the shared folder."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("THALWEG_BUILD", ROOT / "build")).resolve()
SHARED = Path(os.environ.get("THALWEG_SHARED", ROOT.parent / "shared")).resolve()

sys.path.insert(0, str(BUILD / "python"))


class Command:
    """Runs the built `thalweg` in one folder."""

    path = BUILD / "thalweg"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words, code=0, **options):
        """Checks the exit code, unless it is None. Other keywords go to subprocess.run."""
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 60}
        if not isinstance(options.get("input"), bytes):
            defaults["encoding"] = "utf-8"
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        run = subprocess.run(
            [self.path, *map(str, words)], cwd=self.folder, check=False, **defaults | options
        )
        assert code is None or run.returncode == code, f"exit {run.returncode}: {run.stderr}"
        return run

    def json(self, *words, **options):
        """The object that the command prints with --json."""
        return json.loads(self(*words, "--json", **options).stdout)

    def write_csv(self, columns, name="data.csv"):
        """Writes {name: values} in the command's folder, and returns the path."""
        with (self.folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        return self.folder / name


@pytest.fixture
def cli(tmp_path):
    """The command, working in tmp_path: cli("fit", "a.csv", "-y", "y", code=1).stderr."""
    return Command(tmp_path)


@pytest.fixture(scope="session")
def examples():
    """The folder of example data."""
    return ROOT / "examples" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and hard cases that lies beside the repository."""
    if not (SHARED / "cases").is_dir():
        pytest.skip(f"the reference data is not at {SHARED}")
    return SHARED
