"""scikit-learn's own conformance checks, on every estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import thalweg.sklearn

pytestmark = pytest.mark.filterwarnings("ignore")

QUICKER = {
    "LassoCV": {"alphas": 5},
    "ElasticNetCV": {"alphas": 5},
    "LogisticRegressionCV": {"Cs": 3, "cv": 3},
}
ESTIMATORS = [
    getattr(thalweg.sklearn, name)(**QUICKER.get(name, {})) for name in thalweg.sklearn.__all__
]


def exemptions(estimator):
    if not type(estimator).__name__.startswith("SGD"):
        return {}
    reason = "one step of twice the length is not two steps; the namesakes are exempt too"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_conforms(estimator, check):
    check(estimator)
