"""Runs entrants. As a program, it answers each line of JSON on its input with one of its own."""

import contextlib
import importlib
import json
import os
import statistics
import sys
import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

from bench.cells import Cell
from bench.clock import BRIEF_SECONDS, TRIAL_SECONDS, Clock
from bench.entry import Workload
from bench.problem import Problem, Variant
from bench.workloads import BY_NAME


def _workload(name: str) -> Workload:
    return BY_NAME.get(name) or Cell.parse(name).workload()


@lru_cache(maxsize=2)
def _load(workload: str, variant: Variant) -> Problem:
    return _workload(workload).load(variant)


def _run(request: dict[str, Any], variant: Variant) -> dict[str, Any]:
    workload = _workload(request["workload"])
    problem = replace(_load(workload.name, variant), options=request["options"])
    brief = BRIEF_SECONDS if request["repeats"] > 1 else TRIAL_SECONDS
    clock = Clock(request["repeats"], 0 if variant.tiny else brief, request.get("limit", 0.0))
    answer = workload.entrant(request["entrant"]).run(problem, request["tolerance"], clock)
    return {
        "seconds": statistics.median(clock.seconds),
        "runs": len(clock.seconds),
        "memory": clock.memory,
        "input": problem.bytes,
        "remark": clock.remark,
        "converged": getattr(answer, "converged", True),
        "score": workload.score(problem, answer),
    }


def serve(request: dict[str, Any]) -> dict[str, Any]:
    """Without `repeats`, it gets ready: loads the data, and runs a tiny problem to compile code."""
    variant = Variant(**request["variant"])
    try:
        with warnings.catch_warnings(action="ignore"):
            if request["repeats"]:
                return _run(request, variant)
            _load(request["workload"], variant)
            if _workload(request["workload"]).entrant(request["entrant"]).home in ("r", "c"):
                return {}
            return _run(request | {"repeats": 1}, variant.warm_up)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}".splitlines()[0][:300]}


def main(modules: list[str]) -> None:
    """A child does the work, so that cutting one off does not cost the imports again."""
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # some peers print
    for module in modules:
        with contextlib.suppress(ImportError):  # the entrant meets it again, and reports it
            importlib.import_module(module)
    while os.fork():
        ending = os.waitstatus_to_exitcode(os.wait()[1])
        if ending == 0:
            os._exit(0)
        print(json.dumps({"ended": ending}), file=replies)
    for line in sys.stdin:
        print(json.dumps(serve(json.loads(line))), file=replies)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1:])
