"""Where things are, and the peers' environments, which are set up on first use."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CHECKOUT = BENCH.parent
BUILD = CHECKOUT / "build"
CACHE = Path(os.environ.get("THALWEG_BENCH_CACHE", "~/.cache/thalweg")).expanduser()


class Unavailable(Exception):
    """Something that a race needs is not installed."""


def use_build() -> None:
    """Makes this process and its children import the checkout's Thalweg."""
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    sys.path.insert(0, str(BUILD / "python"))


def peers_python() -> Path:
    """The peers pin old versions of NumPy, so they live apart from Thalweg."""
    python = CACHE / "peers/bin/python"
    if not python.exists():
        _set_up(
            CACHE / "peers",
            [sys.executable, "-m", "venv", CACHE / "peers"],
            [python, "-m", "pip", "install", "-q", "-r", BENCH / "requirements.txt"],
        )
    return python


def rscript() -> Path:
    program = CACHE / "r/bin/Rscript"
    if not program.exists():
        conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if conda is None:
            raise Unavailable("R is set up with micromamba, mamba or conda; none is on PATH")
        packages = ["r-glmnet", "r-quantreg", "r-text2vec", "r-caret", "r-ggplot2", "r-rsparse"]
        _set_up(
            CACHE / "r", [conda, "create", "-qy", "-p", CACHE / "r", "-c", "conda-forge", *packages]
        )
    return program


def _set_up(folder: Path, *commands: list[str | Path]) -> None:
    print(f"setting up {folder}", file=sys.stderr)
    try:
        for command in commands:
            subprocess.run(command, check=True, stdout=sys.stderr)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, subprocess.CalledProcessError):
            raise Unavailable(f"could not set up {folder}") from error
        raise
