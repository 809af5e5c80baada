import numpy as np
import pandas as pd
import polars as pl
import pytest
import rboost
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from rboost.labels import CoTrainingClassifier, SelfTrainingClassifier
from sklearn import semi_supervised
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

X, y = make_blobs([150, 100, 50], n_features=4, cluster_std=5, shuffle=False, random_state=0)
PARTIAL = np.where(np.arange(300) % 10 == 0, y, -1)
HALVES = [[0, 1], [2, 3]]
UNCHECKED = {"validation_folds": None}
BOTH = pytest.mark.parametrize(
    "build",
    [
        SelfTrainingClassifier,
        lambda *args, **options: CoTrainingClassifier(*args, HALVES, **options),
    ],
    ids=["self", "co"],
)


class Recording(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y, sample_weight)


def expected_failures(estimator):
    failures = {"check_non_transformer_estimators_n_iter": "with every label given, no round runs"}
    if isinstance(estimator, CoTrainingClassifier):
        # scikit-learn spares only its own semi-supervised classes this, by their names.
        failures["check_classifiers_classes"] = "it uses -1 as a class"
    return failures


@estimator_checks.parametrize_with_checks(
    [
        SelfTrainingClassifier(LogisticRegression()),
        CoTrainingClassifier(LogisticRegression(), [slice(None), slice(-1, None)]),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def gain(model, baseline, X, y, seed):
    """Test accuracy over that of `baseline` on the labelled rows, a twentieth, alone."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    known, _ = train_test_split(np.arange(len(y)), train_size=0.05, stratify=y, random_state=seed)
    partial = np.full(len(y), -1)
    partial[known] = y[known]
    alone = clone(baseline).fit(X[known], y[known]).score(X_test, y_test)
    return model.fit(X, partial).score(X_test, y_test) - alone


def test_the_default_helps_on_digits():
    forest, digits = rboost.RandomForestClassifier(random_state=0), load_digits(return_X_y=True)
    gains = [gain(SelfTrainingClassifier(forest), forest, *digits, seed) for seed in range(4)]
    assert min(gains) >= 0
    assert np.mean(gains) > 0.027


def test_the_default_does_no_harm_on_letter(real_data):
    table = real_data("letter")
    labels, forest = (
        pd.factorize(table.pop("letter"))[0],
        rboost.RandomForestClassifier(random_state=0),
    )
    assert gain(SelfTrainingClassifier(forest), forest, table.to_numpy(), labels, 0) >= 0


def test_co_training_helps_where_the_views_are_independent():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=1200)
    rows = rng.normal(size=(1200, 80)) + 0.4 * labels[:, None]
    model = CoTrainingClassifier(GaussianNB(), [slice(40), slice(40, 80)])
    assert np.mean([gain(model, GaussianNB(), rows, labels, seed) for seed in range(3)]) > 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "threshold"},
        {"criterion": "threshold", "threshold": 0.95, "max_iter": None},
        {"criterion": "k_best", "k_best": 7},
        {"criterion": "k_best", "k_best": 100},
    ],
    ids=str,
)
def test_scikit_learns_rules_give_its_results(options):
    ours = SelfTrainingClassifier(GaussianNB(), guess_weight=None, **UNCHECKED, **options)
    theirs = semi_supervised.SelfTrainingClassifier(GaussianNB(), **options).fit(X, PARTIAL)
    ours.fit(X, PARTIAL)
    assert_array_equal(ours.transduction_, theirs.transduction_)
    assert_array_equal(ours.labeled_iter_, theirs.labeled_iter_)
    assert ours.termination_condition_ == theirs.termination_condition_
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@BOTH
def test_quotas_follow_the_shares_of_the_labels(build):
    model = build(GaussianNB(), max_iter=9, **UNCHECKED).fit(X, PARTIAL)
    assert np.bincount(model.transduction_[model.labeled_iter_ == 1]).tolist() == [15, 10, 5]
    assert_array_equal(model.transduction_[::10], y[::10])
    assert_array_equal(model.labeled_iter_ == 0, PARTIAL != -1)


def test_a_threshold_also_limits_quotas():
    model = SelfTrainingClassifier(GaussianNB(), 0.99, max_iter=1, **UNCHECKED).fit(X, PARTIAL)
    sureness = GaussianNB().fit(X[::10], y[::10]).predict_proba(X).max(axis=1)
    assert sureness[model.labeled_iter_ == 1].min() > 0.99
    assert (model.transduction_ == -1).any()


def test_a_small_pool_waits_for_its_quotas():
    rows = [[0], [1], [10], [11], [0.5], [2], [10.5], [9]]
    model = SelfTrainingClassifier(GaussianNB(), **UNCHECKED).fit(rows, [0, 0, 1, 1] + [-1] * 4)
    assert sorted(model.labeled_iter_[4:]) == [1, 1, 6, 6]
    assert model.termination_condition_ == "all_labeled"


@pytest.mark.parametrize(("guess_weight", "total"), [("auto", 6), (2.0, 60)])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_guesses_share_their_weight(guess_weight, total, in_pipeline):
    base = make_pipeline(StandardScaler(), Recording()) if in_pipeline else Recording()
    model = SelfTrainingClassifier(base, guess_weight=guess_weight, **UNCHECKED).fit(X, PARTIAL)
    weights = (model.estimator_[-1] if in_pipeline else model.estimator_).weights_
    is_guess = model.labeled_iter_[model.labeled_iter_ >= 0] > 0
    assert_array_equal(weights[~is_guess], 1)
    assert_allclose(weights[is_guess].sum(), total)


@pytest.mark.parametrize("routing", [False, True])
def test_row_weights_reach_the_estimator(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        base = Recording().set_fit_request(sample_weight=True) if routing else Recording()
        model = SelfTrainingClassifier(base, max_iter=0)
        model.fit(X, PARTIAL, sample_weight=np.arange(300) + 1)
    assert_array_equal(model.estimator_.weights_, np.arange(0, 300, 10) + 1)


@BOTH
def test_harmful_rounds_are_undone(build):
    # The unlabelled rows are one far cloud, which drags a class's mean away from its own rows.
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, -1], [60, 60, 600])
    rows = rng.normal(size=(720, 4)) + np.array([0, 3, 40])[labels, None]
    base = LinearDiscriminantAnalysis()
    model = build(base, criterion="threshold").fit(rows, labels)
    assert (model.termination_condition_, model.n_iter_) == ("accuracy_fell", 0)
    assert model.validation_scores_[0] > 0.95 > model.validation_scores_[1]
    assert_array_equal(model.transduction_, labels)
    assert model.score(rows, labels) > 0.95
    assert (
        build(base, criterion="threshold", **UNCHECKED).fit(rows, labels).score(rows, labels) < 0.8
    )


@BOTH
def test_one_label_per_class_is_enough(build):
    partial = np.where(np.isin(np.arange(300), [0, 150, 250]), y, -1)
    model = build(KNeighborsClassifier(1)).fit(X, partial)
    assert model.n_iter_ > 0
    assert len(model.validation_scores_) == 0


@BOTH
@pytest.mark.parametrize(
    "column",
    [
        lambda names: [name or -1 for name in names],
        lambda names: np.array([name or -1 for name in names]),
        list,
        pd.Series,
        pl.Series,
    ],
    ids=["-1", "'-1'", "None", "pandas", "polars"],
)
def test_text_labels_with_gaps(build, column):
    names = np.array(["a", "b", "c", None])
    model = build(GaussianNB()).fit(X, column(names[PARTIAL].tolist()))
    expected = build(GaussianNB()).fit(X, PARTIAL).predict(X)
    assert_array_equal(model.predict(X), names[expected])


@BOTH
@pytest.mark.parametrize(
    "column",
    [
        lambda labels: np.array(labels, dtype=float),
        list,
        lambda labels: pd.Series(labels, dtype="Int64"),
        pl.Series,
        lambda labels: [None if label is None else str(label) for label in labels],
    ],
    ids=["NaN", "None", "pandas", "polars", "text"],
)
def test_minus_one_is_a_class_where_missing_values_mark_the_gaps(build, column):
    names = np.array([-1, 0, 1, None])
    model = build(GaussianNB()).fit(X, column(names[PARTIAL].tolist()))
    expected = build(GaussianNB()).fit(X, PARTIAL)
    assert_array_equal(model.predict(X).astype(int), expected.predict(X) - 1)
    assert model.score(X, column((y - 1).tolist())) == np.mean(expected.predict(X) == y)
    assert_array_equal(pd.isna(model.transduction_), expected.transduction_ == -1)


def test_minus_one_among_words_is_never_a_class():
    labels = np.array(["a", "b", "c", -1], dtype=object)[PARTIAL]
    labels[1] = None
    assert SelfTrainingClassifier(GaussianNB()).fit(X, labels).classes_.tolist() == list("abc")


def test_the_estimator_sees_the_users_labels_and_frame():
    table = pd.DataFrame({"colour": ["red"] * 8})
    model = SelfTrainingClassifier(rboost.DecisionTreeClassifier(class_weight={1: 9}), 0.95)
    model.fit(table, [1, 1, 1, 2, 2, 2, -1, -1])
    assert_allclose(model.predict_proba(table[:1]), [[0.9, 0.1]])


def test_documents_reach_the_estimator_untouched():
    texts = ["good", "bad", "good fine", "bad poor"]
    model = SelfTrainingClassifier(make_pipeline(CountVectorizer(), MultinomialNB()))
    assert_array_equal(model.fit(texts, [1, 0, -1, -1]).predict(["fine", "poor"]), [1, 0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "views", [[["a", "b"], ["c", "d"]], [slice(2), np.arange(4) > 1], [range(2), (-2, -1)]]
)
def test_views_by_name_position_mask_or_slice(frame, views):
    table = frame(dict(zip("abcd", X.T, strict=True)))
    model = CoTrainingClassifier(GaussianNB(), views, **UNCHECKED).fit(table, PARTIAL)
    first, second = model.estimators_
    mean = (first.predict_proba(table[["a", "b"]]) + second.predict_proba(table[["c", "d"]])) / 2
    assert_allclose(model.predict_proba(table), mean)


@BOTH
@pytest.mark.parametrize("columns", [[0, 1, 2, 3], list("abcd")])
def test_swapped_columns_are_refused(build, columns):
    table = pd.DataFrame(X, columns=columns)
    with pytest.raises(ValueError, match="same order"):
        build(GaussianNB(), max_iter=1).fit(table, PARTIAL).predict(table[columns[::-1]])


@BOTH
@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (GaussianNB(), PARTIAL[1:], "300 rows and 299"),
        (GaussianNB(), np.full(300, -1), "no labelled rows"),
        (GaussianNB(), np.where(y == 0, 1, -1), "cannot be a class"),
        (RidgeClassifier(), PARTIAL, "predict_proba"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_model(build, estimator, labels, message):
    model = build(GaussianNB(), max_iter=1).fit(X, PARTIAL)
    expected = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(estimator=estimator).fit(X, labels)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("views", [[[0]], [[0], []], [[0], [4]], [[0], ["a"]], [0, 1], ["a", "b"]])
def test_bad_views_are_named(views):
    with pytest.raises(ValueError, match="view"):
        CoTrainingClassifier(GaussianNB(), views).fit(X, PARTIAL)


def test_verbose_prints_each_round(capsys):
    SelfTrainingClassifier(GaussianNB(), None, "k_best", 5, 2, True, **UNCHECKED).fit(X, PARTIAL)
    assert capsys.readouterr().out.count("guessed 5 labels") == 2
