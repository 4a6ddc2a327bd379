"""The benchmarks run, at a size too small to mean anything."""

import os
import subprocess
import sys
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import pytest

from bench import cells, table
from bench.entry import Entrant, Workload
from bench.problem import Variant
from bench.race import Race, Result, Standing


def bench(tmp_path, *arguments, command=("bench", "--repeats=1")):
    """The peers' thread pools would spin against the other tests."""
    return subprocess.run(
        [sys.executable, "-m", *command, *arguments],
        cwd=Path(__file__).parent.parent.parent,
        env=os.environ | {"THALWEG_BENCH_CACHE": str(tmp_path), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_thalweg_arrives_in_every_tiny_race(tmp_path):
    run = bench(tmp_path, "--tiny", "main", "*-small")
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_tiny_sweep_reaches_the_optimum_in_every_cell(tmp_path):
    run = bench(tmp_path, "--tiny", "--cells=40", command=["bench.sweep"])
    assert run.returncode == 0, run.stdout + run.stderr
    assert "| all | 40 | 40 |" in run.stdout


def test_the_growth_check_runs(tmp_path):
    run = bench(tmp_path, "--tiny", command=["bench.growth"])
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_spark_race_runs(tmp_path):
    run = bench(tmp_path, "--scale=0.0005", "--repeats=1", command=["bench.spark"])
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_draw_is_seeded_and_spans_every_axis():
    drawn = list(islice(cells.draw(1), 400))
    assert drawn[:20] == list(islice(cells.draw(1), 20)) != list(islice(cells.draw(2), 20))
    axes = cells.TASKS, cells.INTERFACES, cells.LOSSES, cells.PENALTIES, cells.LAYOUTS
    for place, axis in enumerate(axes):
        assert {astuple(cell)[place] for cell in drawn} == set(axis)
    assert {cell.condition for cell in drawn} == set(cells.CONDITIONS)


def test_a_wrong_answer_fails_a_race_between_processes(tmp_path):
    run = bench(tmp_path, "textbook", "--set", "tol=1")
    assert run.returncode == 1
    assert "wrong by" in run.stdout


class Scripted:
    """A track on which a peer's error is its tolerance times a factor, and precision takes time."""

    variant = Variant()

    def run(self, workload, entrant, tolerance, repeats, limit=None):
        factor, slowness = entrant.run
        seconds = slowness * tolerance**-0.1
        if limit and seconds > limit:
            return {"cut_off": limit}
        return {"seconds": seconds, "score": [1 + factor * tolerance]}


@pytest.mark.parametrize("first", [3, 5, 8])
def test_the_search_finds_the_fastest_peer_at_its_loosest_tolerance(first, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.race.CACHE", tmp_path)
    monkeypatch.setattr("bench.datasets.make", lambda *arguments: None)
    peers = [
        Entrant("reference", (1, 2), 9),
        Entrant("fastest", (0.02, 1), first),
        Entrant("hopeless", (1, 100), 4),
    ]
    result = Race(Workload("w", "", 1, "", peers[0], peers), Scripted(), print).run(0, alone=False)
    assert (result.rival.entrant.name, result.rival.tolerance) == ("fastest", 3e-5)
    assert result.standings[-1].excuse.startswith("cut off")


def test_the_page_gets_new_tables_and_keeps_its_text(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("above <!-- main --> stale <!-- end of main --> below")
    monkeypatch.setattr(table, "PAGE", page)
    rival, broken = Entrant("rival", None), Entrant("broken", None)
    standings = [Standing(rival, 1e-3, {"seconds": 3, "memory": 0}), Standing(broken, excuse="a|b")]
    ours = {"seconds": 2, "memory": 5e6, "input": 1e9, "score": [1]}
    result = Result(Workload("race", "work", 2, "", rival, [rival, broken]), ours, 0, standings)

    table.write_page({"main": [result]}, speed=1e10, repeats=5)
    text = page.read_text()
    assert "| 2 s | rival, tol 0.001 | 3 s | 1.5x | 2x, missed | 20.0 | 1,000 MB | 5 MB |" in text
    assert "| broken: a\\|b |" in text
    assert "<circle" in (tmp_path / "benchmarks-main.svg").read_text()
    assert (text[:5], text[-5:], "stale" in text) == ("above", "below", False)
