"""One race: finds each peer's loosest tolerance that arrives, then times the fastest."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench import datasets
from bench.entry import Entrant, Workload
from bench.places import CACHE
from bench.track import Track

RUNGS = range(1, 29)  # rung k is the tolerance 10^(-k/2)
REFERENCE_RUNGS = 4  # how much tighter than its first try the reference is run
CONTENDER = 1.25  # a peer within this factor of the fastest may yet win, so it is timed too
OUR_LONGEST_SECONDS = 120.0

Trial = dict[str, Any]


@dataclass
class Standing:
    """A peer's trial at the loosest tolerance that arrives, or else why there is none."""

    entrant: Entrant
    tolerance: float | None = None
    trial: Trial | None = None
    excuse: str = ""
    at_least: float = math.inf  # the seconds after which it had not arrived, if time ran out

    @property
    def seconds(self) -> float:
        return self.trial["seconds"] if self.trial else math.inf


@dataclass
class Result:
    workload: Workload
    ours: Trial
    excess: float = math.nan  # of Thalweg's score, relative to the one to reach
    standings: list[Standing] = field(default_factory=list)  # fastest first
    peers_timed_now: bool = False

    @property
    def rival(self) -> Standing | None:
        return self.standings[0] if self.standings and self.standings[0].trial else None

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over Thalweg's. Without a `rival`, it is a lower bound."""
        bound = min((standing.at_least for standing in self.standings), default=math.inf)
        seconds = self.rival.seconds if self.rival else bound
        return (
            seconds / self.ours["seconds"]
            if self.ours.get("seconds") and seconds < math.inf
            else None
        )

    @property
    def arrived(self) -> bool:
        scored = "score" in self.ours and bool(np.isfinite(self.ours["score"]).all())
        ended_well = scored and self.ours.get("converged", True)
        return ended_well and not self.excess > self.workload.margin


def tolerance_at(rung: int | None) -> float | None:
    return None if rung is None else float(f"{10 ** (-rung / 2):.0e}")


class Race:
    """Every peer's trial is kept on disk, so an interrupted search goes on where it was."""

    def __init__(
        self, workload: Workload, track: Track, say: Callable[[str], None] = lambda line: None
    ) -> None:
        self.workload = workload
        self.track = track
        self.say = say
        self.file = CACHE / "trials" / workload.name / f"{track.variant}.json"
        kept = self.file.exists() and not track.variant.tiny
        self.trials: dict[str, dict[str, Trial]] = json.loads(self.file.read_text()) if kept else {}
        self.ours: Trial = {}
        self.searching = True

    def make_data(self) -> None:
        for size in (self.track.variant, self.track.variant.warm_up):
            datasets.make(self.workload.data, size, self.workload.as_file)

    def run(self, repeats: int, alone: bool) -> Result:
        workload, variant = self.workload, self.track.variant
        self.make_data()
        if repeats:
            self.ours = self.track.run(
                workload, workload.thalweg, None, repeats, OUR_LONGEST_SECONDS
            )
        if "cut_off" in self.ours:
            self.ours = {"error": f"cut off after {OUR_LONGEST_SECONDS:g} s"}

        self.searching = not alone
        standings = self._standings()
        if repeats and not alone and not variant.tiny:
            for standing in [s for s in standings if s.seconds < CONTENDER * standings[0].seconds]:
                timed = self.track.run(workload, standing.entrant, standing.tolerance, repeats)
                standing.trial, standing.excuse = (
                    (None, timed["error"]) if "error" in timed else (timed, "")
                )
            standings.sort(key=lambda standing: standing.seconds)

        result = Result(workload, self.ours, math.nan, standings, bool(repeats) and not alone)
        if "score" in self.ours and self.trials:
            versus = result.rival.trial if workload.rule == "no worse" and result.rival else None
            result.excess = self._excess(self.ours, versus)
        return result

    def _standings(self) -> list[Standing]:
        peers, longest = self.workload.peers, self.workload.patience(self.ours.get("seconds", 0.0))
        if peers and peers[0].first is not None:
            self._trial(peers[0], 2 * peers[0].first + REFERENCE_RUNGS, longest)
        while True:  # a later peer may lower the best score, and so unseat an earlier one
            goal, standings = self._goal(), []
            for peer in peers:
                fastest = min((s.seconds for s in standings), default=math.inf)
                standings.append(self._search(peer, min(CONTENDER * fastest, longest)))
            if np.array_equal(goal, self._goal(), equal_nan=True):
                return sorted(standings, key=lambda standing: standing.seconds)

    def _search(self, peer: Entrant, limit: float) -> Standing:
        """Steps by factors of ten until arriving and missing are both seen, then tries between."""
        one_try = peer.first is None or self.track.variant.tiny
        rung = None if peer.first is None else 2 * peer.first + one_try * REFERENCE_RUNGS
        missed, arrived, found = RUNGS.start - 1, RUNGS.stop, Standing(peer)
        while True:
            trial = self._trial(peer, rung, limit)
            if "error" in trial:
                return found if found.trial else Standing(peer, excuse=trial["error"])
            if "cut_off" in trial:  # a much looser tolerance gets one chance to arrive in time
                was_cut_off = found.excuse.startswith("cut off")
                arrived, excuse = rung, f"cut off after {trial['cut_off']:.2g} s"
                if not found.trial:
                    found = Standing(peer, excuse=excuse, at_least=trial["cut_off"])
                if was_cut_off:
                    return found
            elif self.workload.rule == "no worse" or self._excess(trial) <= self.workload.margin:
                # A looser tolerance is never truly slower, so the quicker of two runs stands.
                quicker = found.trial if found.seconds < trial["seconds"] else trial
                arrived, found = rung, Standing(peer, tolerance_at(rung), quicker)
            else:
                missed = rung
                excuse = f"still {self._excess(trial):.0e} away after {trial['seconds']:.2g} s"
                out_of_time = trial["seconds"] > limit / CONTENDER
                if not found.trial:
                    at_least = trial["seconds"] if out_of_time else found.at_least
                    found = Standing(peer, excuse=excuse, at_least=at_least)
                if out_of_time:
                    return found
            if one_try or arrived - missed == 1:
                return found
            step = 4 if "cut_off" in trial else 2
            rung = min(rung + step, arrived - 1) if rung == missed else max(rung - step, missed + 1)

    def _trial(self, peer: Entrant, rung: int | None, limit: float) -> Trial:
        key = str(tolerance_at(rung))
        known = self.trials.get(peer.name, {}).get(key)
        if known and (known.get("cut_off", math.inf) >= limit / CONTENDER or not self.searching):
            return known
        if not self.searching:
            return {"error": "not tried"}

        trial = self.track.run(self.workload, peer, tolerance_at(rung), 1, limit)
        self.say(f"  {peer.name}, tolerance {key}: {_outcome(trial)}")
        if "error" not in trial:
            self.trials.setdefault(peer.name, {})[key] = trial
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.with_suffix(".draft").write_text(json.dumps(self.trials))
            self.file.with_suffix(".draft").rename(self.file)
        return trial

    def _goal(self) -> np.ndarray:
        """The score to reach; empty while nobody has one."""
        if self.workload.rule == "match" and self.workload.peers:
            tried = self.trials.get(self.workload.peers[0].name, {})
            tightest = sorted(tried, key=lambda key: 0 if key == "None" else float(key))
            return np.array(next((tried[k]["score"] for k in tightest if "score" in tried[k]), []))
        trials = [self.ours, *(trial for tried in self.trials.values() for trial in tried.values())]
        scores = [trial["score"] for trial in trials if "score" in trial]
        return np.fmin.reduce(scores) if scores else np.array([])

    def _excess(self, trial: Trial, versus: Trial | None = None) -> float:
        goal = np.array(versus["score"]) if versus else self._goal()
        if goal.size == 0:
            return math.nan
        excess = (trial["score"] - goal) / np.abs(goal)
        worst = np.max(np.abs(excess) if self.workload.rule == "match" else excess)
        return math.inf if np.isnan(worst) else float(worst)


def _outcome(trial: Trial) -> str:
    if "score" in trial:
        return f"{trial['seconds']:.3g} s, score {sum(trial['score']):.10g}"
    return trial.get("error", "cut off")
