"""The processes that entrants run in: one for each library."""

import json
import signal
import subprocess
import sys
from dataclasses import asdict
from typing import Any

from bench import worker
from bench.entry import Entrant, Workload
from bench.places import CHECKOUT, Unavailable, peers_python, rscript
from bench.problem import Variant

START_UP_SECONDS = {"r": 2.5, "c": 2.0}  # outside what is timed
SLOW_IMPORTS = {
    "scikit-learn": ["sklearn.linear_model", "sklearn.compose", "pandas"],
    "intelex": ["sklearnex.linear_model"],
    "liblinear-multicore": ["sklearn.linear_model", "sklearn.compose", "pandas"],
    "scipy": ["sklearn.compose", "scipy.optimize", "pandas"],
    **{library: [library] for library in ("adelie", "celer", "glum", "skglm", "snapml")},
}


class Track:
    def __init__(self, variant: Variant, options: dict[str, str]) -> None:
        self.variant = variant
        self.options = options
        self._workers: dict[str, subprocess.Popen[str]] = {}
        self._ready: dict[str, tuple[str, str, Variant]] = {}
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
                self._workers[library] = self._start(library, entrant)
        except Unavailable as error:
            return {"error": str(error)}

        if self._ready.get(library) != (workload.name, entrant.name, self.variant):
            self._ready[library] = workload.name, entrant.name, self.variant
            loose = None if entrant.first is None else 0.01
            ready = self._ask(library, request | {"repeats": 0, "tolerance": loose})
            self._warm_up[library] = ready.get("seconds", 0.0)
        # Waiting a little longer is cheaper than compiling the entrant again.
        grace = START_UP_SECONDS.get(entrant.home, 0.05) + min(self._warm_up[library], 10.0)
        reply = self._ask(library, request | {"limit": limit + grace if limit else 0.0})
        if reply.get("ended") == -signal.SIGALRM:
            return {"cut_off": limit}
        return {"error": "it crashed"} if "ended" in reply else reply

    def _run_here(self, entrant: Entrant, request: dict[str, Any]) -> dict[str, Any]:
        """A tiny race shows only that the code runs, with what is installed already."""
        if entrant.home == "r":
            return {"error": "R is not set up for a tiny race"}
        return worker.serve(request)

    def _start(self, library: str, entrant: Entrant) -> subprocess.Popen[str]:
        if entrant.home == "r":
            rscript()
        python = peers_python() if entrant.home == "peers" else sys.executable
        return subprocess.Popen(
            [python, "-m", "bench.worker", *SLOW_IMPORTS.get(library, [])],
            cwd=CHECKOUT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
        )

    def _ask(self, library: str, request: dict[str, Any]) -> dict[str, Any]:
        process = self._workers[library]
        print(json.dumps(request), file=process.stdin)
        reply = json.loads(process.stdout.readline())
        if "ended" in reply:
            self._ready.pop(library, None)
        return reply

    def close(self) -> None:
        for process in self._workers.values():
            process.communicate()
