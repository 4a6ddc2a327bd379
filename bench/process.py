"""The time and peak memory of a whole command."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# A process inherits its parent's peak memory, so the command is started from a small one.
LAUNCHER = """
import os, signal, sys, time
start = time.perf_counter()
child = os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ)
signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1]))
_, status, usage = os.wait4(child, 0)
print("", status, time.perf_counter() - start, usage.ru_maxrss, usage.ru_inblock, sep="\\t")
"""


@dataclass
class Run:
    output: str
    cut_off: bool
    seconds: float
    peak: int  # resident bytes
    fetched: int  # bytes read from the disk, and not from the page cache


def measure(
    command: list[Any],
    limit: float = 0,
    meanwhile: Callable[[subprocess.Popen[str]], None] | None = None,
    **options: Any,
) -> Run:
    """Runs a command for at most `limit` seconds, if that is not 0. Options go to Popen."""
    words = [sys.executable, "-S", "-c", LAUNCHER, str(limit), *map(str, command)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as launcher:
        if meanwhile:
            threading.Thread(target=meanwhile, args=[launcher]).start()
        output, status, seconds, kilobytes, sectors = launcher.communicate()[0].rsplit("\t", 4)
    cut_off = 0 < limit <= float(seconds)
    if int(status) and not cut_off:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(int(status)), command)
    return Run(output, cut_off, float(seconds), 1024 * int(kilobytes), 512 * int(sectors))
