"""Gaps, levels, dates and arrays: each against the same preparation done in NumPy or pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import thalweg


def fit(*data, **options):
    return thalweg.fit(*data, quiet=True, **options)


def codes(model):
    return [note.code for note in model.notes]


def least_squares(X, y):
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), X]), y, rcond=None)[0]


def gappy():
    random = np.random.default_rng(0)
    X = random.lognormal(size=(200, 4)).astype(np.float32).astype(float)
    y = X.sum(axis=1) + random.normal(size=200)
    X[:20, 1] = np.nan
    X[50:69, 2] = np.nan
    return X, y


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "frame": lambda X: pd.DataFrame(X).add_prefix("x"),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_gaps_get_the_median_and_from_twenty_an_indicator(layout):
    X, y = gappy()
    medians = np.nanmedian(X, axis=0)
    expected = least_squares(np.c_[np.where(np.isnan(X), medians, X), np.isnan(X[:, 1])], y)
    model = fit(layout(X), y)
    assert model.feature_names == ["x0", "x1", "x2", "x3", "missing(x1)"]
    assert [model.intercept, *model.coef] == pytest.approx(expected)
    blank = model.predict(layout(np.full((1, 4), np.nan)), quiet=True)
    assert blank == pytest.approx(expected @ [1, *medians, 1])


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), scipy.sparse.csr_array])
def test_missing_drop_and_error(layout):
    X, y = gappy()
    whole = ~np.isnan(X).any(axis=1)
    model = fit(layout(X), y, missing="drop")
    assert model.rows_used == whole.sum()
    assert [model.intercept, *model.coef] == pytest.approx(least_squares(X[whole], y[whole]))
    assert list(np.isnan(model.predict(layout(X), quiet=True))) == list(~whole)
    with pytest.raises(ValueError, match=r"row 0, column 'x1'.*missing"):
        fit(layout(X), y, missing="error")


@pytest.mark.parametrize(
    "layout", [*LAYOUTS.values(), scipy.sparse.csr_array, scipy.sparse.csc_array]
)
def test_an_infinity_is_named(layout):
    X, y = gappy()
    X = np.nan_to_num(X)
    model = fit(layout(X), y)
    X[137, 3] = -np.inf
    for call in (lambda: fit(layout(X), y), lambda: model.predict(layout(X))):
        with pytest.raises(ValueError, match=r"row 137, column 'x3'.*infinite"):
            call()


def test_a_model_of_a_clean_array_refuses_gaps_and_other_widths():
    X, y = gappy()
    model = fit(X[100:], y[100:])
    with pytest.raises(ValueError, match=r"row 0, column 'x1'.*no median"):
        model.predict(X)
    with pytest.raises(ValueError, match=r"row 0, column 'x1'.*no median"):
        model.evaluate(X, y)
    with pytest.raises(ValueError, match="3 columns, but the model takes 4"):
        model.predict(X[100:, :3])


def test_columns_of_an_array_can_be_chosen():
    X, y = gappy()
    X, y = X[100:], y[100:]
    X[:, 1] = np.arange(100) % 2
    model = fit(X, y, drop="x2", categorical="x1", ref="first")
    assert model.feature_names == ["x0", "x1=1", "x3"]
    assert model.coef == pytest.approx(least_squares(X[:, [0, 1, 3]], y)[1:])


def test_a_very_wide_sparse_model_stays_small(tmp_path):
    X = scipy.sparse.csr_array(([1.0, 2.0, 3.0], [5, 999_999, 7], range(4)), (3, 1_000_000))
    model = fit(X, [1.0, 2.0, 4.0], l2=0.1)
    model.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 5000
    assert list(thalweg.load(tmp_path / "model.json").predict(X)) == list(model.predict(X))


def test_an_unseen_level_gets_the_weighted_average_effect():
    frame = pd.DataFrame(
        {
            "g": [*"aabbcc", None, None],
            "y": [1, 2, 4, 5, 9, 8, 0, 1.5],
            "w": [1, 1, 2, 5, 1, 1, 1, 2],
        }
    )
    model = fit(frame, target="y", weights="w")
    assert model.feature_names == ["g=a", "g=c", "g=(missing)"]
    new = pd.DataFrame({"g": ["z", None]})
    assert model.predict(new, quiet=True) == pytest.approx(
        [np.average(frame.y, weights=frame.w), 1]
    )
    with pytest.raises(ValueError, match="did not see 'z'"):
        model.predict(new, unseen="error")


def test_numbered_levels_match_between_a_file_and_a_frame(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("m,y\n10,1\n10.0,3\n9,5\n9,7\n9,6\nNA,0\n,1\n")
    from_file = fit(path, target="y", categorical="m", loss="squared")
    from_frame = fit(pd.read_csv(path), target="y", categorical="m", loss="squared")
    for model in (from_file, from_frame):
        assert model.feature_names == ["m=10", "m=(missing)"]
        for data in (path, pd.read_csv(path)):
            assert model.predict(data) == pytest.approx([2, 2, 6, 6, 6, 0.5, 0.5])


def test_truth_values_match_between_a_file_and_a_frame(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("x,y\n1,True\n2,False\n3,True\n4,True\n2,True\n3,False\n")
    frame = pd.read_csv(path)
    losses = [
        fit(first, target="y").evaluate(second)["log_loss"].value
        for first, second in [(path, path), (path, frame), (frame, path)]
    ]
    assert losses == pytest.approx([losses[0]] * 3)


def test_dates_are_years_since_the_first():
    days = np.array([0, 100, 400, 900, 1461])
    frame = pd.DataFrame({"on": pd.Timestamp("2020-03-01") + pd.to_timedelta(days, "D")})
    model = fit(frame, 5 + 2 * days / 365.25)
    assert [model.intercept, *model.coef] == pytest.approx([5, 2])
    assert "2020-03-01" in model.notes[codes(model).index("date")].message


def test_identifiers_and_empty_columns_are_left_out_unless_named():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "PassengerId": range(50),
            "paid": random.permutation(50),
            "name": [f"n{row}" for row in range(50)],
            "site_id": random.integers(0, 5, 50),
            "blank": np.nan,
            "y": random.normal(size=50),
        }
    )
    model = fit(frame, target="y")
    assert model.feature_names == ["paid", "site_id"]
    assert codes(model) == ["id_column", "id_column", "empty_column"]
    assert fit(frame, target="y", features="PassengerId").feature_names == ["PassengerId"]


def test_near_twin_levels_are_named():
    model = fit(pd.DataFrame({"r": ["EU", "eu", "A-", "A"] * 3}), np.arange(12.0))
    assert [note.message for note in model.notes if note.code == "similar_levels"] == [
        "r: 'EU' and 'eu' are kept apart, but differ only in case or spacing"
    ]


@pytest.mark.parametrize(
    ("labels", "options", "positive"),
    [
        (["Yes", "maybe"], {}, "Yes"),
        (["cat", "dog"], {}, "dog"),
        ([9, 10], {}, 10),
        ([-1, 1], {}, 1),
        ([0, 1], {"positive_class": 0}, 0),
    ],
)
def test_positive_class(labels, options, positive):
    y = np.array(labels)[[0, 0, 0, 1]]
    model = fit(np.zeros((4, 1)), y, features="1", **options)
    assert model.classes[1] == positive
    assert model.predict(np.zeros((1, 1))) == pytest.approx(np.mean(y == positive))


def test_balanced_class_weights():
    X, y = gappy()
    X, y = X[100:], y[100:] > 9
    weights = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    balanced = fit(X, y, class_weight="balanced", l2=0.1)
    assert balanced.coef == pytest.approx(fit(X, y, weights=weights, l2=0.1).coef)


ROWS = st.lists(
    st.tuples(
        st.none() | st.integers(-9, 9).map(float),
        st.sampled_from([None, "a", "b", "c"]),
        st.floats(-5, 5, width=32),
        st.integers(0, 12),
    ),
    min_size=1,
    max_size=12,
).filter(lambda rows: any(row[3] for row in rows))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(ROWS)
def test_weights_are_repeated_rows_and_saving_changes_nothing(rows):
    frame = pd.DataFrame(rows, columns=["x", "g", "y", "w"]).astype({"x": float, "g": "string"})
    options = {"target": "y", "features": "x*g", "loss": "squared", "l2": 0.1}
    weighted = fit(frame, weights="w", **options)
    repeated = fit(frame.loc[frame.index.repeat(frame.w)], **options)
    assert weighted.feature_names == repeated.feature_names

    predictions = weighted.predict(frame, quiet=True)
    assert predictions == pytest.approx(repeated.predict(frame, quiet=True), abs=1e-7)
    assert list(pickle.loads(pickle.dumps(weighted)).predict(frame, quiet=True)) == list(
        predictions
    )


def test_versions_that_are_equal_as_numbers_stay_apart():
    frame = pd.DataFrame({"v": ["1.1", "1.10", "1.2"] * 2, "y": [1.0, 5, 2, 1, 5, 2]})
    assert fit(frame, target="y").predict(frame) == pytest.approx(list(frame.y))


def test_an_array_stands_for_the_frame_that_it_came_from():
    X, y = gappy()
    frame = pd.DataFrame(X[100:, :2], columns=["a", "b"])
    model = fit(frame, y[100:], features="b,a")
    assert list(model.predict(frame.to_numpy())) == pytest.approx(list(model.predict(frame)))
