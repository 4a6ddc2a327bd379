"""Ranks that each hold some of the rows give the model of one process. Threads stand for them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg

POLICIES = Path(__file__).parents[2] / "examples/data/policies-synthetic.csv"


class Rank:
    def __init__(self, rank, slots, barrier):
        self.rank, self.size, self.slots, self.barrier = rank, len(slots), slots, barrier

    def allgather(self, own):
        self.slots[self.rank] = own
        self.barrier.wait(60)
        everyone = list(self.slots)
        self.barrier.wait(60)
        return everyone

    def allreduce(self, values):
        return np.sum(self.allgather(values), axis=0)


def on_ranks(size, work):
    """Each rank's result, or its exception."""
    slots, barrier = [None] * size, threading.Barrier(size)
    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(work, Rank(rank, slots, barrier)) for rank in range(size)]
    return [future.exception() or future.result() for future in futures]


def fit_shards(X, y, cuts, **options):
    edges = [0, *(round(cut * X.shape[0]) for cut in cuts), X.shape[0]]

    def work(link):
        rows = slice(edges[link.rank], edges[link.rank + 1])
        own = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in options.items()}
        target = y if isinstance(y, str) else y[rows]
        return thalweg.fit(X[rows], target, communicator=link, threads=1, quiet=True, **own)

    return on_ranks(len(edges) - 1, work)


def assert_same_as_alone(X, y, cuts=(0, 0.3, 0.3, 0.95), tolerance=1e-6, **options):
    alone = thalweg.fit(X, y, quiet=True, **options)
    first, *others = fit_shards(X, y, cuts, **options)
    if isinstance(first, Exception):
        raise first
    assert [other.coef.tobytes() for other in others] == [first.coef.tobytes()] * len(others)

    for name in ("status", "loss", "feature_names", "rows_read", "rows_used"):
        assert getattr(first, name) == getattr(alone, name)
    assert sorted(note.code for note in first.notes) == sorted(note.code for note in alone.notes)
    for name in ("coef", "intercept", "stderr", "objective", "l1", "l2", "deviance", "aic"):
        ours, expected = getattr(first, name), getattr(alone, name)
        assert (ours is None) == (expected is None)
        if expected is not None:
            size = np.max(np.nan_to_num(np.abs(expected)), initial=1e-6)
            np.testing.assert_allclose(ours, expected, 10 * tolerance, tolerance * size, True, name)
    assert first.metrics.keys() == alone.metrics.keys()
    for rows, metrics in alone.metrics.items():
        for name, metric in metrics.items():
            np.testing.assert_allclose(first.metrics[rows][name], metric, 1e-5, 1e-5, True, name)
    return first, alone


def problem(loss, rows, columns, density=1.0, seed=0):
    """Sorted by the target, so that a rank may see one class alone."""
    random = np.random.default_rng(seed)
    if density < 1:
        X = sp.random_array((rows, columns), density=density, rng=random, format="csr")
    else:
        X = random.normal(size=(rows, columns))
        X[:, 1:] += 0.7 * X[:, :-1]
    z = X @ random.normal(size=columns) / np.sqrt(columns * density)
    noisy = z + random.logistic(size=rows)
    y = {
        "logistic": noisy > 0,
        "squared-hinge": noisy > 0,
        "softmax": np.digitize(noisy, [-1, 1]),
        "poisson": random.poisson(np.exp(z / 2)),
        "tweedie": random.poisson(np.exp(z / 2)) * random.gamma(2, size=rows),
        "gamma": random.gamma(2, np.exp(z / 2)),
    }.get(loss, noisy)
    order = np.argsort(y, kind="stable")
    return X[order], y[order].astype(float)


LOSSES = ["squared", "logistic", "softmax", "poisson", "gamma", "tweedie", "huber", "squared-hinge"]
PENALTIES = [{}, {"l2": 1e-2}, {"l1": 1e-2}, {"l1": 1e-3, "l2": 1e-2, "standardize": True}]


@pytest.mark.parametrize("loss", [*LOSSES, "log(1 + (y - pred)^2) + (y - pred)^2"])
@pytest.mark.parametrize("penalty", PENALTIES, ids=str)
@pytest.mark.parametrize("density", [1.0, 0.2])
def test_every_smooth_loss_and_penalty(loss, penalty, density):
    X, y = problem(loss, 900, 8, density)
    weights = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
    assert_same_as_alone(X, y, loss=loss, weights=weights, **penalty)


@pytest.mark.parametrize(
    ("loss", "shape", "options"),
    [
        ("logistic", (60000, 10), {}),
        ("logistic", (120000, 3), {"holdout": 0.9}),
        ("squared", (20000, 20), {"se": "robust"}),
        ("softmax", (3000, 200), {"l2": 1e-2}),
        ("logistic", (300, 1500), {"l1": 2e-2}),
        ("squared", (300, 1500), {"l1": 5e-2, "l2": 1e-2}),
        ("logistic", (3000, 20000, 0.002), {"l2": 1e-4}),
        ("logistic", (3000, 20000, 0.002), {"l1": 1e-4, "l2": 1e-5}),
        ("softmax", (2000, 5000, 0.005), {"l1": 2e-4, "l2": 1e-5}),
        ("poisson", (500, 5), {"lower": 0.0}),
        ("logistic", (500, 5), {"method": "newton", "class_weight": "balanced"}),
        ("logistic", (500, 5), {"method": "lbfgs", "no_intercept": True}),
        ("squared", (500, 5), {"method": "gd"}),
        ("absolute", (500, 5), {"method": "gd", "lr": 0.01, "epochs": 20}),
        ("logistic", (500, 5), {"method": "adam", "lr": 0.1, "holdout": 0.2, "patience": 3}),
        ("logistic", (500, 5), {"cv": 3}),
        ("logistic", (500, 5), {"l1": "cv", "path_length": 8, "cv": 3}),
        ("squared", (100, 400), {"path": True, "path_length": 8}),
    ],
    ids=str,
)
def test_each_solver_and_validation(loss, shape, options):
    assert_same_as_alone(*problem(loss, *shape), loss=loss, tolerance=1e-5, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "claims", "exposure": "exposure"},
        {"target": "lapsed", "l2": 1e-3},
        {"target": "lapsed", "missing": "drop", "holdout": 0.25},
        {"target": "region", "features": ["age", "cover"]},
        {"target": "claims", "features": "region*cover,log(age):cover", "loss": "poisson"},
    ],
    ids=str,
)
def test_a_raw_table_sorted_so_that_ranks_see_different_levels(options):
    table = pd.read_csv(POLICIES, keep_default_na=False, na_values=["", "?"]).sort_values(
        ["region", "cover"]
    )
    options = dict(options)
    together, alone = assert_same_as_alone(table, options.pop("target"), **options)
    np.testing.assert_allclose(
        together.predict(table, quiet=True), alone.predict(table, quiet=True), 1e-6
    )
    counts = [sorted(n.message.split(" (first")[0] for n in m.notes) for m in (together, alone)]
    assert counts[0] == counts[1]


def test_collinear_columns_and_ill_conditioning():
    X, y = problem("squared", 400, 3)
    x = np.linspace(1, 2, 400)
    together, _ = assert_same_as_alone(
        np.c_[X, X[:, 0] - X[:, 1], np.vander(x, 8)], y, tolerance=1e-4
    )
    assert [note.code for note in together.notes] == ["collinear", "constant"]


def test_separation_that_no_rank_sees_by_itself():
    x = np.linspace(-1, 1, 200)
    together, _ = assert_same_as_alone(x[:, None], x > 0, cuts=[0.5])
    assert "separation" in [note.code for note in together.notes]


def test_a_factor_with_many_levels_and_one_that_only_looks_like_an_identifier():
    random = np.random.default_rng(0)
    shops = np.tile(np.arange(2500), 4)
    table = pd.DataFrame(
        {"shop": [f"s{shop}" for shop in shops], "order_id": np.arange(10000), "x": shops % 7}
    ).assign(x=random.normal(size=10000), y=np.sin(shops) + random.normal(size=10000))
    together, _ = assert_same_as_alone(table, "y", cuts=[0.25, 0.5, 0.75])
    assert len(together.feature_names) == 2500


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from([5, 40, 20000]),
    st.sampled_from([0, 1, 12]),
    st.lists(st.floats(0, 1), min_size=1, max_size=4).map(sorted),
    st.booleans(),
    st.integers(0, 100),
)
def test_gaps_are_filled_with_the_median_of_all_ranks(rows, digits, cuts, ordered, seed):
    random = np.random.default_rng(seed)
    x = random.standard_cauchy(rows).round(digits)
    x = np.sort(x) if ordered else x
    weights = random.integers(1, 4, rows)
    median = np.median(np.repeat(x[1:], weights[1:]))
    x[0] = np.nan

    options = {"weights": weights * 1.0, "loss": "squared", "l2": 1.0}
    model, *_ = fit_shards(x[:, None], random.normal(size=rows), cuts, **options)
    filled, at_median = model.predict(np.array([[np.nan], [median]]), quiet=True)
    assert filled == at_median
    assert f"median, {median + 0.0:.10g}" in str(model)


def test_one_ranks_bad_row_is_every_ranks_error():
    X, y = problem("poisson", 300, 3)
    y[250] = -1
    errors = fit_shards(X, y, [0.3, 0.6], loss="poisson")
    assert {type(error) for error in errors} == {ValueError}
    assert len(set(map(str, errors))) == 1
    assert "-1 is negative" in str(errors[0])


def test_an_exception_in_one_ranks_callback_ends_the_others():
    X, y = problem("logistic", 300, 3)

    def work(link):
        def loss(y, pred):
            if link.rank == 1 and pred.std() > 0.1 and len(y) > 100:
                raise KeyError("mine")
            return (y - pred) ** 2, 2 * (pred - y)

        return thalweg.fit(X, y, loss=loss, communicator=link)

    assert [type(error) for error in on_ranks(2, work)] == [ValueError, KeyError]


def test_ranks_with_different_columns_are_refused():
    X, y = problem("squared", 50, 3)
    errors = on_ranks(2, lambda link: thalweg.fit(X[:, link.rank :], y, communicator=link))
    assert all("unlike another rank's" in str(error) for error in errors)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"loss": "quantile"}, "has a kink"),
        ({"loss": "abs(y - pred)"}, "has a kink"),
        ({"method": "sgd"}, "after every batch"),
        ({"model": "a*x0", "init": "a=1"}, "only linear models"),
    ],
    ids=str,
)
def test_what_needs_all_rows_in_one_place_is_refused(options, reason):
    errors = fit_shards(*problem("squared", 50, 2), [0, 0.5], **options)
    assert all(isinstance(error, ValueError) and reason in str(error) for error in errors)


def test_texts_that_outgrow_the_memory_of_one_rank_are_judged_alike_by_all():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((200_000, 2)), columns=["x", "y"])
    frame["code"] = "c" + frame.index.astype(str)
    for model in fit_shards(frame, "y", [0.01], memory="16M"):
        assert list(model.feature_names) == ["x"]
        assert "identifier, with about" in model.notes[0].message
    for error in fit_shards(frame, "y", [0.01], memory="16M", features=["x", "code"]):
        assert "too many to keep" in str(error)
