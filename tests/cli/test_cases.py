"""The hard problems with known answers that lie beside the repository."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("kind", ["nist", "curve", "other"])
def test_the_defaults_get_every_case_right(cli, shared, kind):
    def kind_of(folder):
        prefix = folder.name.split("-")[0]
        return prefix if prefix in ("nist", "curve") else "other"

    folders = [folder for folder in (shared / "cases").iterdir() if kind_of(folder) == kind]
    assert folders
    run = subprocess.run(
        [sys.executable, shared / "check-cases", cli.path, *folders], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
