"""Coefficients, standard errors, deviance and AIC of each GLM family, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import thalweg

LOG = sm.families.links.Log()
FAMILIES = {
    "squared": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(LOG),
    "tweedie": sm.families.Tweedie(LOG, var_power=1.5),
}


def table(loss, rows=400):
    random = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "a": random.normal(size=rows),
            "b": random.uniform(1, 5, rows),
            "g": random.choice(["p", "q", "r"], rows),
            "h": random.choice(["u", "v"], rows),
            "w": random.integers(1, 4, rows),
            "o": random.normal(size=rows) / 5,
        }
    )
    z = 0.5 * frame.a - 0.1 * frame.b + 0.4 * (frame.g == "q") + frame.o
    counts = random.poisson(np.exp(z))
    frame["y"] = {
        "squared": z + random.normal(size=rows),
        "logistic": random.binomial(1, 1 / (1 + np.exp(-z))),
        "poisson": counts,
        "gamma": random.gamma(3, np.exp(z) / 3),
        "tweedie": random.gamma(counts, 2.0),
    }[loss]
    return frame


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", FAMILIES)
def test_family_matches_statsmodels(loss, weighted):
    frame = table(loss)
    extra = {"weights": "w", "offset": "o"} if weighted else {}
    model = thalweg.fit(frame, target="y", features="g,a,b", loss=loss, ref="first", **extra)

    rows = frame.loc[frame.index.repeat(frame.w)] if weighted else frame
    offset = rows.o.to_numpy() if weighted else None
    peer = smf.glm("y ~ g + a + b", rows, family=FAMILIES[loss], offset=offset).fit(tol=1e-13)

    assert [model.intercept, *model.coef] == pytest.approx(list(peer.params), rel=1e-6)
    assert [model.intercept_stderr, *model.stderr] == pytest.approx(list(peer.bse), rel=1e-6)
    assert model.deviance == pytest.approx(peer.deviance, rel=1e-9)
    assert model.null_deviance == pytest.approx(peer.null_deviance, rel=1e-7)
    assert model.aic == pytest.approx(peer.aic, rel=1e-7)


def test_tweedie_aic_with_many_amounts_in_each_row():
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    y = random.gamma(random.poisson(120 * np.exp(x / 3)), 1.0)
    peer = sm.GLM(y, sm.add_constant(x), family=FAMILIES["tweedie"]).fit(tol=1e-13)
    assert thalweg.fit(x[:, None], y, loss="tweedie").aic == pytest.approx(peer.aic, rel=1e-7)


def test_softmax_aic_matches_statsmodels():
    frame = table("squared")
    model = thalweg.fit(frame, target="g", features="a,y")
    peer = sm.MNLogit(frame.g, sm.add_constant(frame[["a", "y"]])).fit(disp=False)
    assert model.aic == pytest.approx(peer.aic, rel=1e-9)
    assert model.null_deviance == pytest.approx(-2 * peer.llnull, rel=1e-7)


@pytest.mark.parametrize(
    ("terms", "formula"),
    [
        ("a*g", "a*g"),
        ("g*h", "g*h"),
        ("g,g:a", "g + g:a"),
        ("g,g:h", "g + g:h"),
        ("a*b*h", "a*b*h"),
        ("log(b),poly(a,3)", "np.log(b) + a + I(a**2) + I(a**3)"),
        ("poly(a,2)*h, sqrt(b + 1)", "(a + I(a**2))*h + np.sqrt(b + 1)"),
        ("a,a,a:b,b:a,a^2", "a + a:b + I(a**2)"),
    ],
)
def test_terms_match_patsy(terms, formula):
    frame = table("squared")
    model = thalweg.fit(frame, target="y", features=terms, ref="first")
    peer = smf.ols(f"y ~ {formula}", frame).fit()
    assert sorted([model.intercept, *model.coef]) == pytest.approx(sorted(peer.params), rel=1e-7)
    assert model.predict(frame) == pytest.approx(peer.fittedvalues.to_numpy(), abs=1e-9)


def test_without_an_intercept_the_first_factor_keeps_every_level():
    frame = table("squared")
    model = thalweg.fit(frame, target="y", features="g,h", ref="first", no_intercept=True)
    assert model.feature_names == ["g=p", "g=q", "g=r", "h=v"]
    assert model.coef == pytest.approx(smf.ols("y ~ 0 + g + h", frame).fit().params.to_numpy())
