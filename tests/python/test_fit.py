"""thalweg.fit on each kind of input, and what its model holds."""

import copy
import gc
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import scipy.special
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import thalweg

pytestmark = pytest.mark.filterwarnings("error::thalweg.ThalwegWarning")

RNG = np.random.default_rng(0)
X = np.round(RNG.standard_normal((120, 4)) * 8) * (RNG.random((120, 4)) < 0.7)
X.flags.writeable = False
Y = X @ [1.0, -2.0, 0.5, 0.0] + 3 + RNG.standard_normal(120)
LABEL = Y + 15 * RNG.logistic(size=120) > 3
OLS = sm.OLS(Y, sm.add_constant(X)).fit()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


def with_wide_indices(matrix):
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


FORMS = {
    "read-only": lambda x: x,
    "column-major": np.asfortranarray,
    "float32": lambda x: x.astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "integers": lambda x: x.astype(int),
    "objects": lambda x: x.astype(object),
    "big-endian": lambda x: x.astype(">f8"),
    "unaligned": unaligned,
    "padded rows": lambda x: np.hstack([x, x])[:, :4],
    "padded columns": lambda x: np.asfortranarray(np.vstack([x, x]))[:120],
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "lists": lambda x: x.tolist(),
    "csr": scipy.sparse.csr_array,
    "csr64": lambda x: with_wide_indices(scipy.sparse.csr_matrix(x)),
    "csc": lambda x: scipy.sparse.csc_matrix(x.astype(np.float32)),
    "coo": lambda x: scipy.sparse.coo_array(x.astype(int)),
    "pandas": lambda x: pd.DataFrame(x, index=RNG.permutation(120)),
    "polars": lambda x: pl.from_numpy(x),
    "pyarrow": lambda x: pa.table(dict(zip("abcd", x.T, strict=True))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_least_squares(form):
    given = FORMS[form](X)
    model = thalweg.fit(given, Y)
    assert_allclose([model.intercept, *model.coef], OLS.params, rtol=1e-9)
    assert_allclose(model.predict(given), OLS.fittedvalues, rtol=1e-8)


def test_a_model_describes_its_fit():
    model = thalweg.fit(X, Y)
    assert (model.status, model.loss, model.rows_used) == ("converged", "squared", 120)
    assert model.feature_names == ["x0", "x1", "x2", "x3"]
    assert model.objective == pytest.approx(OLS.ssr / 120)
    assert_allclose([model.intercept_stderr, *model.stderr], OLS.bse)
    assert model.metrics["training"]["r2"].value == pytest.approx(OLS.rsquared)
    assert model.evaluate(X, Y)["r2"].value == pytest.approx(OLS.rsquared)
    assert model.to_dict()["coef"]["x1"] == model.coef[1]
    assert model.classes is None
    assert model.path is None
    assert thalweg.fit(X, Y, l2=1).stderr is None


def test_results_are_read_only_and_outlive_their_model():
    model = thalweg.fit(X, Y)
    coef = model.coef
    with pytest.raises(ValueError, match="read-only"):
        coef[0] = 0
    with pytest.raises(AttributeError):
        model.objective = 0
    del model
    gc.collect()
    thalweg.fit(X, -Y)
    assert_allclose(coef, OLS.params[1:])


def test_a_vector_is_one_column_or_one_row():
    line = thalweg.fit(X[:, 0], Y)
    assert_allclose(line.predict([1, 2]), np.polyval(np.polyfit(X[:, 0], Y, 1), [1, 2]))
    assert_allclose(thalweg.fit(X, Y).predict(X[5]), OLS.fittedvalues[[5]])


@pytest.mark.parametrize(
    "labels",
    [
        LABEL,
        LABEL * 4 - 1,
        LABEL + 0.5,
        np.where(LABEL, "yes", "no"),
        np.where(LABEL, "1", "0"),
        np.where(LABEL, "b", "a").tolist(),
        pd.Series(np.where(LABEL, "b", "a"), dtype="category"),
        pl.Series(np.where(LABEL, "b", "a")),
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    expected = sm.Logit(LABEL, sm.add_constant(X)).fit(disp=False).predict()
    model = pickle.loads(pickle.dumps(thalweg.fit(X, labels)))
    assert_allclose(model.predict(X), expected, rtol=1e-6)
    assert_array_equal(model.predict(X, "class") == np.asarray(labels), (expected > 0.5) == LABEL)


def test_softmax_has_a_row_for_each_class():
    model = thalweg.fit(X, np.array(["x", "y", "z"])[np.arange(120) % 3], l2=0.1)
    scores = X @ model.coef.T + model.intercept
    assert model.coef.shape == (3, 4)
    assert_allclose(model.predict(X, "link"), scores, atol=1e-12)
    assert_allclose(model.predict(X), scipy.special.softmax(scores, axis=1))
    assert_array_equal(model.predict(X, "class"), model.classes[scores.argmax(axis=1)])


@pytest.mark.parametrize(
    "y",
    [
        [None, *np.where(LABEL, "b", "a")[1:]],
        pd.array([pd.NA, *LABEL[1:]], "boolean"),
        np.ma.array(LABEL, mask=np.arange(120) == 0),
    ],
)
def test_rows_without_a_target_are_dropped_with_a_warning(y):
    with pytest.warns(thalweg.ThalwegWarning) as caught:
        model = thalweg.fit(X, y)
    assert (model.rows_read, model.rows_used) == (120, 119)
    assert_allclose(model.coef, thalweg.fit(X[1:], LABEL[1:]).coef, rtol=1e-6)
    assert caught[0].filename == __file__
    assert (caught[0].message.code, str(caught[0].message)) == model.notes[0]


def test_weights_and_exposure_may_be_arrays():
    counts, exposure, weights = RNG.poisson(3, 120), RNG.uniform(1, 2, 120), RNG.integers(1, 4, 120)
    design = sm.add_constant(X)
    peer = sm.GLM(
        counts, design, sm.families.Poisson(), exposure=exposure, freq_weights=weights
    ).fit()
    model = thalweg.fit(X, counts, exposure=exposure, weights=weights)
    assert_allclose(model.predict(X, exposure=exposure), peer.fittedvalues, rtol=1e-6)
    with pytest.raises(ValueError, match="exposure"):
        model.predict(X)


def test_files_frames_and_the_command_agree(cli, examples, tmp_path):
    path, new = examples / "policies-synthetic.csv", examples / "policies-new-synthetic.csv"
    features = ["age", "region", "cover"]
    options = {"target": "claims", "features": features, "exposure": "exposure", "quiet": True}
    model = thalweg.fit(path, **options)
    expected = model.predict(new, quiet=True)

    frame = pl.read_csv(path, null_values="?")
    frame.write_parquet(tmp_path / "policies.parquet")
    for source in (frame, frame.to_pandas(), tmp_path / "policies.parquet"):
        assert_allclose(
            thalweg.fit(source, **options).predict(new, quiet=True), expected, rtol=1e-9
        )

    model.save(tmp_path / "model.json")
    assert_array_equal(thalweg.load(tmp_path / "model.json").predict(new, quiet=True), expected)
    assert_array_equal(copy.deepcopy(model).predict(new, quiet=True), expected)
    printed = cli("predict", "model.json", new).stdout.splitlines()[1:]
    assert_array_equal(np.array(printed, float), expected)


def test_lists_and_dicts_spell_options():
    frame = pd.DataFrame({"a, b": X[:, 0], "c": X[:, 1], "d": X[:, 2], "y": Y})
    model = thalweg.fit(frame, "y", features=["a, b", "c"], lower={"c": -1}, no_intercept=True)
    assert model.feature_names == ["a, b", "c"]
    assert (model.intercept, model.coef[1]) == (0, -1)


def test_an_arrays_columns_go_by_position():
    model = thalweg.fit(X, Y, lower=[-np.inf, -1, 0, -np.inf])
    assert model.coef[1] == -1
    assert thalweg.fit(X, Y, features=[0, 2]).feature_names == ["x0", "x2"]


def test_a_target_taken_from_the_frame_is_no_feature():
    for frame in (pd.DataFrame({"x": X[:, 0], "y": Y}), pl.DataFrame({"x": X[:, 0], "y": Y})):
        assert thalweg.fit(frame, frame["y"]).feature_names == ["x"]


def test_numbers_mixed_with_text_are_read_as_in_a_file():
    frame = pd.DataFrame({"x": ["?", *X[1:, 0]]})
    model = thalweg.fit(frame, Y, missing="drop", quiet=True)
    assert_allclose(model.coef, np.polyfit(X[1:, 0], Y[1:], 1)[:1])
    assert frame["x"].dtype == object


def test_pandas_columns_mean_what_arrow_takes_them_for():
    codes = np.arange(120) % 4 - 1
    frame = pd.DataFrame(
        {
            "gaps": np.where(codes < 0, np.nan, X[:, 0]),
            "nullable": pd.array([None, *X[1:, 1].astype(int)], "Int64"),
            "words": pd.Categorical.from_codes(codes, ["c", "a", "b"]),
            "levels": pd.Categorical(np.arange(120) % 3),
            "text": np.where(np.arange(120) % 5, "u", None),
            "day": pd.date_range("2020", periods=120),
        }
    )
    found = thalweg.fit(frame, Y, quiet=True)
    expected = thalweg.fit(pa.Table.from_pandas(frame), Y, quiet=True)
    assert found.to_dict() == expected.to_dict()
    binned = thalweg.fit(pd.DataFrame({"bin": pd.cut(X[:, 0], [-99, 0, 99])}), Y)
    assert abs(binned.coef[0]) == pytest.approx(Y[X[:, 0] > 0].mean() - Y[X[:, 0] <= 0].mean())


def test_keywords_write_the_commands_files(tmp_path):
    files = {name: tmp_path / name for name in ("output", "report", "trace")}
    model = thalweg.fit({"x": X[:, 0], "y": Y}, "y", **files)
    assert thalweg.load(files["output"]).coef == model.coef
    assert files["report"].read_text() == str(model.report())
    assert files["trace"].read_text().startswith("t,objective,")


def test_a_path_has_a_row_for_each_penalty():
    penalties = np.array([30, 3, 0.3])
    fits = thalweg.path(X, Y, l1=penalties)
    assert_array_equal(fits.l1, penalties)
    for l1, intercept, coef in zip(penalties, fits.intercept, fits.coef, strict=True):
        pull = 2 * X.T @ (Y - X @ coef - intercept) / 120
        assert_allclose(pull[coef != 0], l1 * np.sign(coef[coef != 0]), rtol=1e-5)
        assert (abs(pull[coef == 0]) <= l1).all()


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((X, Y), {"los": "huber"}, TypeError, "did you mean 'loss'"),
        ((X, Y), {"alpha": 1}, TypeError, "l1 and l2"),
        ((X, Y), {"kind": "class"}, TypeError, "kind"),
        ((X, Y), {"target": "y"}, TypeError, "not both"),
        ((X, Y), {"l2": -1.0}, ValueError, "l2"),
        ((X, Y), {"loss": "huber\0"}, ValueError, "null"),
        ((X, Y), {"callback": 3}, TypeError, "callable"),
        ((X, Y), {"start": [1, 2]}, ValueError, "2"),
        ((X, Y[1:]), {}, ValueError, "y has 119 values, but 120"),
        ((X, ["a", "b"]), {}, ValueError, "y has 2 values, but 120"),
        ((X, X), {}, ValueError, "y must have 1 dimension"),
        ((X, Y), {"weights": [1]}, ValueError, "weights has 1"),
        ((X,), {}, ValueError, "target"),
        ((X[:0], Y[:0]), {}, ValueError, "rows"),
        ((X + 1j, Y), {}, TypeError, "real numbers"),
        ((X.astype(str), Y), {}, TypeError, "real numbers"),
        ((None, Y), {}, TypeError, "NoneType"),
        ((X[np.newaxis], Y), {}, ValueError, "shape"),
        ((np.where(X.max() == X, np.inf, X), Y), {}, ValueError, "inf"),
        (("no such file.csv", "y"), {}, FileNotFoundError, "no such file.csv"),
    ],
)
def test_bad_input_raises_the_usual_exception(arguments, options, error, words):
    with pytest.raises(error, match=words):
        thalweg.fit(*arguments, **options)


def test_a_damaged_sparse_matrix_is_refused():
    short, beyond = scipy.sparse.csr_array(X), scipy.sparse.csr_array(X)
    short.data = short.data[:-1]
    beyond.indices[3] = 4
    for matrix, words in ((short, "do not fit"), (beyond, "4")):
        with pytest.raises(ValueError, match=words):
            thalweg.fit(matrix, Y)


def test_a_failed_fit_warns_even_when_quiet():
    with pytest.warns(thalweg.ConvergenceWarning):
        assert thalweg.fit(X, Y, method="gd", max_iter=2, quiet=True).status == "max_iter"
    with warnings.catch_warnings(action="ignore"):
        model = thalweg.fit(X, Y, method="gd", lr=10)
    assert model.status == "diverged"
    with pytest.raises(ValueError, match="diverged"):
        model.predict(X)


def test_the_summary_keeps_names_as_text():
    model = thalweg.fit(pd.DataFrame({"<b>size": X[:, 0]}), Y)
    assert "<b>size" in str(model)
    assert "&lt;b&gt;size" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
