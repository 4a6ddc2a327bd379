"""The processes that entrants run in: one for each library, ended when it overstays."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench import worker
from bench.entry import Entrant, Workload
from bench.places import CHECKOUT, Unavailable, peers_python, rscript
from bench.problem import Variant

START_UP_SECONDS = {"r": 5.0, "c": 2.0}  # outside what is timed


class Track:
    def __init__(self, variant: Variant, options: dict[str, str]) -> None:
        self.variant = variant
        self.options = options
        self._workers: dict[str, subprocess.Popen[str]] = {}
        self._ready: dict[str, tuple[str, str]] = {}
        self._warm_up: dict[str, float] = {}

    def run(
        self,
        workload: Workload,
        entrant: Entrant,
        tolerance: float | None,
        repeats: int,
        limit: float | None = None,
    ) -> dict[str, Any]:
        """The costs and the score; or `error`; or `cut_off`, if one run takes over `limit`."""
        request = {
            "workload": workload.name,
            "entrant": entrant.name,
            "variant": asdict(self.variant),
            "options": self.options,
            "tolerance": tolerance,
            "repeats": repeats,
        }
        if self.variant.tiny:
            return self._run_here(entrant, request)
        library = entrant.name.split()[0].lower()
        try:
            if library not in self._workers:
                self._workers[library] = self._start(entrant)
        except Unavailable as error:
            return {"error": str(error)}

        if self._ready.get(library) != (workload.name, entrant.name):
            loose = None if entrant.first is None else 0.01
            began = time.monotonic()
            self._ask(library, request | {"repeats": 0, "tolerance": loose}, None)
            self._warm_up[library] = time.monotonic() - began
            if library not in self._workers:
                return {"error": "it crashed"}
            self._ready[library] = workload.name, entrant.name
        # Waiting a little longer is cheaper than starting the process again.
        grace = START_UP_SECONDS.get(entrant.home, 1.0) + min(self._warm_up[library], 10.0)
        return self._ask(library, request, limit and limit + grace) or {"cut_off": limit}

    def _run_here(self, entrant: Entrant, request: dict[str, Any]) -> dict[str, Any]:
        """A tiny race shows only that the code runs, with what is installed already."""
        if entrant.home == "r":
            return {"error": "R is not set up for a tiny race"}
        return worker.serve(request)

    def _start(self, entrant: Entrant) -> subprocess.Popen[str]:
        if entrant.home == "r":
            rscript()
        python = peers_python() if entrant.home == "peers" else sys.executable
        return subprocess.Popen(
            [python, "-m", "bench.worker"],
            cwd=CHECKOUT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def _ask(self, library: str, request: dict[str, Any], patience: float | None) -> dict | None:
        process = self._workers[library]
        print(json.dumps(request), file=process.stdin)
        if not select.select([process.stdout], [], [], patience)[0]:
            self._end(library)
            return None
        if reply := process.stdout.readline():
            return json.loads(reply)
        self._end(library)
        return {"error": "it crashed"}

    def _end(self, library: str) -> None:
        self._ready.pop(library, None)
        with self._workers.pop(library) as process:
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            for child in children.read_text().split() if children.exists() else ():
                os.kill(int(child), signal.SIGKILL)
            process.kill()

    def close(self) -> None:
        for library in list(self._workers):
            self._end(library)
