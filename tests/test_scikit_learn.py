"""The parameters, attributes and trees of scikit-learn, in this release and the next."""

import inspect
import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import rboost
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

rng = np.random.default_rng(0)
X = rng.normal(size=(120, 3))
CODES = rng.integers(0, 6, 120)
y = (np.isin(CODES, [1, 4]) ^ (X[:, 0] > 1)).astype(int)
CODED = np.column_stack([X, CODES])
FRAME = pd.DataFrame(X, columns=list("abc")).assign(code=pd.Categorical(CODES))

THEIRS = {
    name: kind
    for module in (sklearn.tree, sklearn.ensemble)
    for name in module.__all__
    if isinstance(kind := getattr(module, name), type) and hasattr(rboost, name)
}
WITH_CATEGORIES = [name for name in THEIRS if "Tree" in name or "RandomForest" in name]
ENSEMBLES = [name for name in THEIRS if name.startswith(("AdaBoost", "Bagging"))]


def their_model(name, **parameters):
    if name.startswith(("Voting", "Stacking")):
        member = LogisticRegression() if name.endswith("Classifier") else Ridge()
        parameters["estimators"] = [("linear", member)]
    model = THEIRS[name](**parameters)
    small = {"n_estimators": 3, "random_state": 0}
    return model.set_params(**{key: small[key] for key in small if key in model.get_params()})


def our_model(name, **parameters):
    return getattr(rboost, name)(**their_model(name).get_params(deep=False) | parameters)


def member_of(ensemble, module, shape="Decision"):
    task = "Classifier" if ensemble.endswith("Classifier") else "Regressor"
    return getattr(module, f"{shape}Tree{task}")


def outputs(model, rows):
    return model.predict_proba(rows) if is_classifier(model) else model.predict(rows)


@pytest.mark.parametrize("name", THEIRS)
def test_their_parameters_fit_a_model_with_their_attributes(name):
    theirs, ours = their_model(name).fit(X, y), our_model(name).fit(X, y)
    assert type(clone(ours)) is type(ours)
    # What their constructors leave on every subclass, whether or not it has that parameter.
    leftovers = {"estimator_params", "class_weight", "alpha"} - set(theirs.get_params())
    public = [key for key in dir(theirs) if key[0] != "_" and hasattr(theirs, key)]
    assert [key for key in public if not hasattr(ours, key) and key not in leftovers] == []
    for key in public:
        if inspect.isroutine(method := getattr(theirs, key)):
            accepted = inspect.signature(getattr(ours, key)).parameters
            assert set(inspect.signature(method).parameters) <= set(accepted), key
    if hasattr(theirs, "estimators_samples_"):
        assert ours.estimators_samples_[0].dtype == theirs.estimators_samples_[0].dtype
    if hasattr(theirs, "estimator"):
        assert repr(ours.estimator) == repr(theirs.estimator)


@pytest.mark.parametrize("name", [name for name in WITH_CATEGORIES if "Regressor" in name])
def test_friedman_mse_is_squared_error_with_a_warning(name):
    with pytest.warns(FutureWarning, match="friedman_mse") as caught:
        model = our_model(name, criterion="friedman_mse")
    assert [warning.filename for warning in caught] == [__file__]
    assert clone(model).criterion == "squared_error"
    assert_array_equal(model.fit(X, y).predict(-X), our_model(name).fit(X, y).predict(-X))


@pytest.mark.parametrize("name", ["GradientBoostingClassifier", "GradientBoostingRegressor"])
@pytest.mark.parametrize("criterion", ["friedman_mse", "squared_error"])
def test_a_boosters_criterion_warns_in_fit(name, criterion):
    model = our_model(name, criterion=criterion)
    with pytest.warns(FutureWarning, match="`criterion` is deprecated"):
        model.fit(X, y)
    assert_array_equal(outputs(model, X), outputs(our_model(name).fit(X, y), X))
    with pytest.raises(ValueError, match="'criterion' parameter"):
        our_model(name, criterion="absolute_error").fit(X, y)


@pytest.mark.parametrize("name", WITH_CATEGORIES)
@pytest.mark.parametrize("chosen", [None, "from_dtype", ["code"], [3], [False] * 3 + [True]])
def test_the_same_features_are_categorical(name, chosen):
    theirs = their_model(name, categorical_features=chosen).fit(FRAME, y)
    ours = our_model(name, categorical_features=chosen)
    assert not hasattr(ours, "is_categorical_")
    assert_array_equal(ours.fit(FRAME, y).is_categorical_, theirs.is_categorical_, strict=True)


def test_an_ordered_category_counts_as_categorical():
    rows = FRAME.assign(code=pd.Categorical(CODES, ordered=True))
    theirs, ours = (
        make("DecisionTreeClassifier", categorical_features="from_dtype").fit(rows, y)
        for make in (their_model, our_model)
    )
    assert_array_equal(ours.is_categorical_, theirs.is_categorical_)


def test_split_kinds_are_numbered_alike():
    name, parameters = "DecisionTreeClassifier", {"categorical_features": [3], "max_depth": 2}
    theirs, ours = (make(name, **parameters).fit(CODED, y) for make in (their_model, our_model))
    assert set(ours.tree_.split_kind) == {-1, 0, 1}
    assert ours.tree_.split_kind.dtype == theirs.tree_.split_kind.dtype
    assert sorted(ours.tree_.split_kind) == sorted(theirs.tree_.split_kind)


@pytest.mark.parametrize("name", [*WITH_CATEGORIES, *ENSEMBLES, "GradientBoostingRegressor"])
def test_none_reads_numeric_categories_as_numbers_and_still_takes_text(name):
    model = our_model(name, categorical_features=None)
    expected = outputs(clone(model).fit(CODED, y), CODED)
    assert_array_equal(outputs(model.fit(FRAME, y), FRAME), expected)
    text = FRAME.assign(code=[f"c{code}" for code in CODES])
    assert model.fit(text, y).is_categorical_.tolist() == [False, False, False, True]


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize("shape", ["Decision", "Extra"])
@pytest.mark.parametrize(
    ("rows", "parameters"),
    [
        (FRAME, {}),
        (FRAME, {"categorical_features": "from_dtype"}),
        (CODED, {"categorical_features": np.array([3])}),
    ],
)
def test_their_tree_is_grown_by_the_engine(name, shape, rows, parameters):
    theirs, ours = (
        our_model(name, estimator=member_of(name, module, shape)(max_depth=3, **parameters))
        for module in (sklearn.tree, rboost)
    )
    assert_array_equal(outputs(theirs.fit(rows, y), rows), outputs(ours.fit(rows, y), rows))
    assert type(theirs[0]) is member_of(name, rboost, shape)
    assert theirs.is_categorical_.tolist() == [False, False, False, True]
    theirs.save(file := io.BytesIO())
    file.seek(0)
    assert_array_equal(outputs(clone(rboost.load(file)).fit(rows, y), rows), outputs(ours, rows))


def test_the_tutorial_line_on_real_data(real_data):
    rows = real_data("credit").head(20_000)
    labels = rows.pop("SeriousDlqin2yrs")
    theirs, ours = (
        rboost.AdaBoostClassifier(module.DecisionTreeClassifier(max_depth=2), random_state=0)
        for module in (sklearn.tree, rboost)
    )
    expected = ours.fit(rows, labels).predict_proba(rows)
    assert_array_equal(theirs.fit(rows, labels).predict_proba(rows), expected)


def next_release_of(tree, monkeypatch, **defaults):
    """Puts a tree with other parameters or defaults in the place of scikit-learn's."""
    known = tree().get_params()

    def construct(self, **given):
        vars(self).update(known | defaults | given)

    construct.__signature__ = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
        + [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in (known | defaults).items()
        ]
    )
    monkeypatch.setattr(tree, "__init__", construct)
    return tree


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize(
    "defaults",
    [{"shrinkage": 0.0}, {"shrinkage": np.nan}, {"shrinkage": None}, {"monotonic_cst": "warn"}],
)
def test_a_new_parameter_or_default_is_harmless(name, defaults, monkeypatch):
    tree = next_release_of(member_of(name, sklearn.tree), monkeypatch, **defaults)
    model = our_model(name, estimator=tree(max_depth=2)).fit(X, y)
    expected = our_model(name, estimator=member_of(name, rboost)(max_depth=2)).fit(X, y)
    assert_array_equal(outputs(model, X), outputs(expected, X))


@pytest.mark.parametrize("name", ENSEMBLES)
@pytest.mark.parametrize("shrinkage", [0.5, np.array([0.0, 0.0])])
def test_a_new_parameter_in_use_leaves_the_tree_to_its_own_code(name, shrinkage, monkeypatch):
    tree = next_release_of(member_of(name, sklearn.tree), monkeypatch, shrinkage=0.0)
    model = our_model(name, estimator=tree(max_depth=2, shrinkage=shrinkage)).fit(X, y)
    assert type(model[0]) is tree
    assert_array_equal(model[0].shrinkage, shrinkage)


def test_a_new_value_leaves_the_tree_to_its_own_code(monkeypatch):
    tree, criteria = sklearn.tree.DecisionTreeClassifier, sklearn.tree._classes.CRITERIA_CLF
    monkeypatch.setitem(criteria, "twoing", criteria["gini"])
    monkeypatch.setitem(tree._parameter_constraints, "criterion", [str])
    assert type(rboost.BaggingClassifier(tree(criterion="twoing"), 2).fit(X, y)[0]) is tree


WITHOUT_EXTRA_TREES = """
import sys, sklearn.ensemble, sklearn.tree
del sklearn.tree.ExtraTreeClassifier, sklearn.tree.ExtraTreeRegressor
import rboost
bag = rboost.load(sys.argv[1])
print(type(bag.estimator).__module__.partition(".")[0], bag.estimator.max_depth)
print(bag.fit([[0], [1]] * 9, [0, 1] * 9).predict([[0], [1]]))
"""


def test_the_loss_of_a_class_breaks_neither_the_import_nor_a_file(tmp_path):
    member = sklearn.tree.ExtraTreeClassifier(max_depth=2)
    rboost.BaggingClassifier(member, 3).fit(X, y).save(tmp_path / "bag")
    command = [sys.executable, "-c", WITHOUT_EXTRA_TREES, tmp_path / "bag"]
    assert subprocess.check_output(command, text=True).splitlines() == ["rboost 2", "[0 1]"]


@pytest.mark.parametrize("name", ["GradientBoostingClassifier", "GradientBoostingRegressor"])
def test_a_pickle_from_before_a_parameter_gets_its_default(name):
    model = our_model(name).fit(X, y)
    expected = model.get_params()
    del model.criterion
    again = pickle.loads(pickle.dumps(model))
    assert again.get_params() == clone(again).get_params() == expected
    assert repr(again) == repr(our_model(name))
