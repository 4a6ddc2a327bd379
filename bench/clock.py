"""Times the body of `for _ in clock:` and notes how much memory it adds."""

import ctypes
import hashlib
import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BRIEF_SECONDS = 0.15  # quick work is repeated for this long, to steady its median
TRIAL_SECONDS = 0.03  # or for this long, in the search for a tolerance
WAKING_SECONDS = 0.5  # idle virtual cores take this long to come up to speed
LONG_SECONDS = 12.0  # slow work is not repeated beyond this


def _resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(field + ":")[2].split()[0])


def _wake_cores() -> None:
    """It also outlasts the threads that an earlier entrant left spinning."""
    end, block = time.perf_counter() + WAKING_SECONDS, bytes(1 << 18)

    def spin(core: int) -> None:
        while time.perf_counter() < end:
            hashlib.sha256(block)  # which releases the interpreter's lock

    cores = os.sched_getaffinity(0)
    with ThreadPoolExecutor(len(cores)) as pool:
        pool.map(spin, cores)


class Clock:
    """A round that takes over `limit` seconds ends the process, even inside compiled code."""

    def __init__(self, repeats: int, brief: float, limit: float = 0.0) -> None:
        self.limit = limit
        self.repeats = repeats
        self.brief = brief
        self.seconds: list[float] = []
        self.memory = 0
        self.remark = ""  # what the entrant has to say about its run
        self._reported: float | None = None

    def report(self, seconds: float | None = None, memory: int = 0) -> None:
        """For work in another process, which knows its own time or peak."""
        self._reported = seconds
        self.memory = max(self.memory, memory)

    def _set_alarm(self, seconds: float) -> None:
        if self.limit:
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def __iter__(self) -> Iterator[None]:
        if self.brief >= BRIEF_SECONDS:
            _wake_cores()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _resident("VmRSS")
        spent = 0.0
        while spent < self.brief or (len(self.seconds) < self.repeats and spent < LONG_SECONDS):
            self._set_alarm(self.limit)
            try:
                start = time.perf_counter()
                yield
                elapsed = time.perf_counter() - start
            finally:
                self._set_alarm(0.0)
            spent += elapsed
            self.seconds.append(self._reported or elapsed)
            if len(self.seconds) == 1:  # later rounds also hold the result of the one before
                self.memory = self.memory or max(0, _resident("VmHWM") - before)
