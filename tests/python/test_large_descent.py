"""Stochastic methods on rows that are spilled, and so are shuffled by blocks."""

import numpy as np
import polars as pl
import pytest

ROWS = 150_000


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Sorted by class, as a table with a factor and weights, and as a wide LIBSVM file."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((ROWS, 8)).round(3)
    y = np.sort(rng.integers(0, 2, ROWS))
    X[:, :4] += 0.5 * y[:, None]
    folder = tmp_path_factory.mktemp("sorted")
    table = pl.from_numpy(X, orient="row").with_columns(
        group=rng.choice(["a", "b", "c"], ROWS), w=rng.permutation(ROWS) % 3, y=y
    )
    table.write_csv(folder / "rows.csv")
    places = 1 + 20 * np.arange(8) + rng.integers(0, 20, X.shape)
    cells = (
        pl.format("{}:{}", pl.Series(j), pl.Series(x)) for j, x in zip(places.T, X.T, strict=True)
    )
    pl.select(pl.Series(y).alias("y"), pl.concat_str(cells, separator=" ")).write_csv(
        folder / "rows.svm", include_header=False, separator=" ", quote_style="never"
    )
    return {"csv": [folder / "rows.csv", "-y", "y", "--weights", "w"], "svm": [folder / "rows.svm"]}


def coefficients(fit):
    return np.array([fit["intercept"], *fit["coef"].values()])


@pytest.mark.parametrize("batch", [1, 50, 25_000])
@pytest.mark.parametrize("kind", ["csv", "svm"])
def test_an_epoch_visits_every_row_once(cli, rows, kind, batch):
    """At a tiny rate the order is nothing, and an epoch adds up the gradients of all rows at 0."""
    flags = ["--method=sgd", "--lr=1e-13", "--schedule=constant", "--epochs=1", "--tol=0"]
    flags += [f"--batch-size={batch}"]
    whole, spilled = (
        cli.json("fit", *rows[kind], *flags, *memory) for memory in ([], ["--memory=16M"])
    )
    assert spilled["iterations"] == whole["iterations"]
    difference = np.linalg.norm(coefficients(spilled) - coefficients(whole))
    assert difference <= 1e-6 * np.linalg.norm(coefficients(whole))


@pytest.mark.parametrize("method", ["sgd:lr=0.002", "adam:lr=0.003:batch-size=32"])
@pytest.mark.parametrize("kind", ["csv", "svm"])
def test_sorted_rows_are_learnt_as_well_as_if_shuffled_whole(cli, rows, kind, method):
    flags = [*rows[kind], "--l2=1e-4"]
    best = cli.json("fit", *flags)["objective"]
    flags += ["--method", method, "--epochs=3"]
    whole, spilled, unshuffled = (
        cli.json("fit", *flags, *more)["objective"] - best
        for more in ([], ["--memory=16M"], ["--no-shuffle"])
    )
    assert spilled != whole
    assert spilled < 3 * whole + 1e-3 < unshuffled / 10
