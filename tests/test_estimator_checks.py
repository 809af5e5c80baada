"""scikit-learn's own conformance checks, for the trees, forests, bags and histogram boosters."""

import rboost
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks

ESTIMATORS = [
    rboost.DecisionTreeClassifier(),
    rboost.DecisionTreeRegressor(),
    rboost.DecisionTreeRegressor(criterion="absolute_error"),
    rboost.ExtraTreeClassifier(),
    rboost.ExtraTreeRegressor(),
    rboost.RandomForestClassifier(5),
    rboost.RandomForestRegressor(5),
    rboost.ExtraTreesClassifier(5),
    rboost.ExtraTreesRegressor(5),
    rboost.BaggingClassifier(n_estimators=5),
    rboost.BaggingRegressor(n_estimators=5),
    rboost.BaggingClassifier(LogisticRegression(), 2, random_state=0),
    rboost.BaggingRegressor(Ridge(alpha=0.01), 2, random_state=0),
    rboost.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5),
    rboost.HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=5),
]


def expected_failures(estimator):
    """scikit-learn declares the same two for its own classes of these kinds."""
    if hasattr(estimator, "max_bins"):
        reason = "min_samples_leaf counts rows, whatever their weights"
    elif getattr(estimator, "bootstrap", False):
        reason = "a bootstrap of weighted rows is not one of repeated rows"
    else:
        return {}
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_does():
    for estimator in ESTIMATORS:
        name = type(estimator).__name__
        estimator_checks.check_dataframe_column_names_consistency(name, estimator)
