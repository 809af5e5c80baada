"""Test loss under default settings on raw tables: a quick part of the accuracy benchmark."""

import functools

import numpy as np
import pandas as pd
import pytest
import rboost
from conftest import TABLES
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, TargetEncoder

# LightGBM 4.7's loss on each table, with default settings and text as categories.
LIGHTGBM = {
    "ames": 0.0165012,
    "lectures": 1.5774,
    "flights": 2132.62,
    "check_times": 0.176643,
    "phone_churn": 0.0823738,
    "crashes": 0.0758894,
}
FAMILIES = {
    "forest": (rboost.RandomForestRegressor(40), rboost.RandomForestClassifier()),
    "gradient": (rboost.GradientBoostingRegressor(), rboost.GradientBoostingClassifier()),
}
each_family = pytest.mark.parametrize("family", FAMILIES)


@functools.cache
def read_table(name):
    path = TABLES / f"{name}.csv.gz"
    if not path.exists():
        pytest.skip(f"{path.name} is not in {TABLES}; set RBOOST_TABLES to its folder")
    X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    y = X.pop("target")
    return X, y, name in ("phone_churn", "crashes")


def loss_of(model, X, y):
    """The mean squared error, or the Brier score summed over the classes."""
    n_training = len(X) * 2 // 3
    model.fit(X[:n_training], y[:n_training])
    X, y = X[n_training:], y[n_training:].to_numpy()
    if is_classifier(model):
        return ((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2).sum(axis=1).mean()
    return np.mean((model.predict(X) - y) ** 2)


def seeded(family, classifies):
    return clone(FAMILIES[family][classifies]).set_params(random_state=0)


def behind(encoder, model, X):
    many = [name for name in X.select_dtypes(exclude="number") if X[name].nunique() > 16]
    columns = make_column_transformer((encoder, many), remainder="passthrough")
    return make_pipeline(columns.set_output(transform="pandas"), clone(model))


@each_family
def test_text_columns_do_as_well_as_behind_an_encoder_and_as_lightgbm(family):
    over_encoder, over_lightgbm = [], []
    for name, lightgbm in LIGHTGBM.items():
        X, y, classifies = read_table(name)
        model = seeded(family, classifies)
        loss = loss_of(model, X, y)
        folds = KFold(5, shuffle=True, random_state=0)
        kind = "binary" if classifies else "continuous"
        encoder = TargetEncoder(smooth=10, target_type=kind, cv=folds)
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        assert loss < loss_of(DummyClassifier() if classifies else DummyRegressor(), X, y), name
        assert loss < 1.05 * loss_of(behind(codes, model, X), X, y), name
        over_encoder.append(loss / loss_of(behind(encoder, model, X), X, y))
        over_lightgbm.append(loss / lightgbm)
    assert np.exp(np.log(over_encoder).mean()) < 1.01
    assert np.exp(np.log(over_lightgbm).mean()) < 1.08


@each_family
def test_noise_as_text_costs_california_little(real_data, family):
    X = real_data("california").sample(frac=1, random_state=0)
    y, n_training = X.pop("median_house_value"), len(X) * 4 // 5

    def fit(X):
        model = seeded(family, False).fit(X[:n_training], y[:n_training])
        return model.score(X[n_training:], y[n_training:]), model.feature_importances_[-1]

    without = fit(X)[0]
    for n_levels in (50, 1000, 5000, 10**9):
        noise = np.random.RandomState(n_levels).randint(n_levels, size=len(X))
        score, importance = fit(X.assign(noise=[f"level {code}" for code in noise]))
        assert score > without - 0.02
        assert importance < 0.02


@pytest.mark.parametrize(
    "model",
    [
        rboost.DecisionTreeClassifier(max_depth=8),
        rboost.AdaBoostClassifier(),
        rboost.GradientBoostingClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_key_costs_adult_nothing(real_data, model):
    X, n_training = real_data("adult"), 32_561
    y = X.pop("income")

    def auc(X):
        fitted = clone(model).set_params(random_state=0).fit(X[:n_training], y[:n_training])
        return roc_auc_score(y[n_training:], fitted.predict_proba(X[n_training:])[:, 1])

    without = auc(X)
    assert without > 0.89
    assert auc(X.assign(key=[f"person {row}" for row in range(len(X))])) > without - 0.002


def test_noise_of_two_rows_a_level_is_seldom_taken_for_signal():
    random = np.random.RandomState(0)
    X = pd.DataFrame({"noise": [f"level {row // 2}" for row in range(1000)]})
    stump = rboost.DecisionTreeRegressor(max_depth=1)
    n_splits = sum(stump.fit(X, random.normal(size=1000)).get_n_leaves() - 1 for _ in range(400))
    # 2.5 standard errors let about one draw in a hundred through.
    assert n_splits <= 9
