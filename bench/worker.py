"""Runs entrants. As a program, it answers each line of JSON on its input with one of its own."""

import json
import os
import statistics
import sys
import warnings
from dataclasses import replace
from functools import lru_cache
from typing import Any

from bench.clock import BRIEF_SECONDS, Clock
from bench.problem import Problem, Variant
from bench.workloads import BY_NAME


@lru_cache(maxsize=2)
def _load(workload: str, variant: Variant) -> Problem:
    return BY_NAME[workload].load(variant)


def _run(request: dict[str, Any], variant: Variant) -> dict[str, Any]:
    workload = BY_NAME[request["workload"]]
    problem = replace(_load(workload.name, variant), options=request["options"])
    clock = Clock(request["repeats"], 0 if variant.tiny else BRIEF_SECONDS)
    answer = workload.entrant(request["entrant"]).run(problem, request["tolerance"], clock)
    return {
        "seconds": statistics.median(clock.seconds),
        "runs": len(clock.seconds),
        "memory": clock.memory,
        "input": problem.bytes,
        "remark": clock.remark,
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
            if BY_NAME[request["workload"]].entrant(request["entrant"]).home in ("r", "c"):
                return {}
            return _run(request | {"repeats": 1}, replace(variant, tiny=True))
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}".splitlines()[0][:300]}


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # some peers print
    for line in sys.stdin:
        print(json.dumps(serve(json.loads(line))), file=replies)
