"""Starts thalweg-mpi on this machine alone: over shared memory and loopback, as any user."""

from pathlib import Path

SETTINGS = {
    "pml": "ob1",
    "btl": "self,vader",
    "btl_vader_single_copy_mechanism": "none",  # containers forbid it
    "plm": "isolated",
    "oob_tcp_if_include": "lo",
    "odls_base_sigkill_timeout": "0",  # else a failed job lingers for seconds
}


def mpirun(ranks: int, *command: str | Path) -> list[str]:
    """Open MPI's command line."""
    settings = [word for setting in SETTINGS.items() for word in ("--mca", *setting)]
    permits = ["--allow-run-as-root", "--oversubscribe"]
    return ["mpirun", *permits, *settings, "-n", str(ranks), *map(str, command)]
