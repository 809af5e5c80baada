import numpy as np
import pandas as pd
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost.datasets import flip_labels
from rboost.labels import find_label_issues
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

X, y = load_digits(return_X_y=True)


def uniform_noise(truth):
    rng, n_classes = np.random.default_rng(0), truth.max() + 1
    shifts = rng.integers(1, n_classes, len(truth)) * (rng.random(len(truth)) < 0.1)
    return (truth + shifts) % n_classes


def class_dependent_noise(truth):
    """A quarter of each odd class is taken for the next class."""
    is_wrong = (np.random.default_rng(0).random(len(truth)) < 0.25) & (truth % 2 == 1)
    return (truth + is_wrong) % (truth.max() + 1)


def assert_finds(X, truth, noisy, average_precision, precision, recall):
    issues, is_wrong = find_label_issues(X, noisy), noisy != truth
    assert average_precision_score(is_wrong, issues.score) >= average_precision
    assert precision_score(is_wrong, issues.flagged) >= precision
    assert recall_score(is_wrong, issues.flagged) >= recall
    assert (issues.suggested == truth)[issues.flagged & is_wrong].mean() > 0.9


@pytest.mark.parametrize(
    ("noise", "least"),
    [(uniform_noise, (0.99, 0.9, 0.85)), (class_dependent_noise, (0.9, 0.86, 0.7))],
)
def test_letter(real_data, noise, least):
    table = real_data("letter")
    truth = pd.factorize(table.pop("letter"), sort=True)[0]
    assert_finds(table, truth, noise(truth), *least)


@pytest.mark.parametrize(
    ("noise", "least"),
    [(uniform_noise, (0.98, 0.9, 0.85)), (class_dependent_noise, (0.95, 0.95, 0.7))],
)
def test_digits(noise, least):
    assert_finds(X, y, noise(y), *least)


def test_clean_labels_are_left_alone():
    assert find_label_issues(X, y).flagged.mean() < 0.003


@pytest.mark.parametrize("library", [rboost, ensemble], ids=["rboost", "sklearn"])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_votes_are_out_of_bag_and_rows_without_any_are_not_judged(library):
    forest, noisy = library.RandomForestClassifier(4, random_state=0), uniform_noise(y)
    issues = find_label_issues(X, noisy, estimator=forest)
    forest.fit(X, noisy)
    sums = np.zeros((len(y), 10))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        sums += tree.predict_proba(X) * ~np.isin(np.arange(len(y)), drawn)[:, None]
    unjudged = sums.sum(axis=1) == 0
    assert_array_equal(np.isnan(issues.score), unjudged)
    assert_allclose(issues.probabilities[~unjudged], (s := sums[~unjudged]) / s.sum(1)[:, None])
    assert unjudged.any() and not issues.flagged[unjudged].any()
    assert_array_equal(issues.suggested[unjudged], noisy[unjudged])


@pytest.mark.parametrize("wrong", ["cold", "wram"], ids=["other class", "typing error"])
def test_frames_and_text_labels(wrong):
    table = pd.DataFrame({"colour": ["red", "blue"] * 30, "size": [1.0, 2.0, np.nan] * 20})
    labels = ["warm", "cold"] * 30
    labels[4] = wrong
    report = find_label_issues(table, labels).to_frame()
    assert report.index[report["flagged"]].tolist() == [4] == [report["score"].idxmax()]
    assert report.loc[4, ["given", "suggested"]].tolist() == [wrong, "warm"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_rare", [90, 300])
def test_a_rare_class_that_overlaps_is_flagged_less_than_by_confident_learning(n_rare, seed):
    labels = (np.arange(3000) < n_rare).astype(int)
    rows = np.random.default_rng(seed).normal(size=(3000, 5))
    rows[:, 0] += 1.5 * labels
    issues = find_label_issues(rows, labels)
    # The published rule: a row counts for a class that reaches its mean among its own rows.
    shares = issues.probabilities
    reaches = shares[:n_rare] >= [shares[n_rare:, 0].mean(), shares[:n_rare, 1].mean()]
    published = n_rare * reaches[:, 0].sum() / reaches.any(axis=1).sum()
    assert issues.flagged[:n_rare].sum() < published


def test_wrong_labels_in_a_rare_class_are_still_found():
    truth = (np.arange(3000) < 150).astype(int)
    rows = np.random.default_rng(0).normal(size=(3000, 5)) + 2 * truth[:, None]
    assert_finds(rows, truth, flip_labels(truth, 0.03, random_state=0), 0.8, 0.75, 0.65)


@pytest.mark.parametrize("vectorizer", [TfidfVectorizer, CountVectorizer])
def test_the_default_finds_wrong_labels_in_text(real_data, vectorizer):
    table = real_data("sentiment")
    noisy = flip_labels(table["sentiment"], 0.1, random_state=0)
    score = find_label_issues(vectorizer().fit_transform(table["text"]), noisy).score
    assert (noisy != table["sentiment"]).to_numpy()[np.argsort(-score)[:100]].sum() >= 75


def test_sparse_measurements_keep_the_forest():
    rows, noisy = X[:500], uniform_noise(y[:500])
    issues = find_label_issues(sparse.csr_array(rows), noisy)
    assert average_precision_score(noisy != y[:500], issues.score) > 0.97
    assert (issues.probabilities == 0).any()


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (KNeighborsClassifier(10), X[:400]),
        (RidgeClassifier(), X[:400]),
        (SVC(kernel="precomputed", C=0.001), X[:400] @ X[:400].T),
        (rboost.ExtraTreesClassifier(30, random_state=0), X[:400]),
    ],
    ids=["probabilities", "scores", "kernel", "no bootstrap"],
)
def test_any_classifier_can_judge(estimator, rows):
    noisy = uniform_noise(y[:400])
    score = find_label_issues(rows, noisy, estimator=estimator).score
    assert average_precision_score(noisy != y[:400], score) > 0.85
    assert not hasattr(estimator, "classes_")


def test_no_row_is_judged_by_a_model_that_saw_it():
    labels = np.random.default_rng(0).integers(2, size=400)
    issues = find_label_issues(X[:400], labels, estimator=KNeighborsClassifier(1))
    assert abs(np.mean(issues.suggested == labels) - 0.5) < 0.1


@pytest.mark.parametrize("others", [["bad"] * 10, ["good"] * 10], ids=["three classes", "two"])
def test_a_pipeline_reads_documents_and_meets_a_class_of_one_row(others):
    texts = pd.Series(["fine film"] * 10 + others, index=range(50, 70))
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    report = find_label_issues(texts, ["godo"] + ["good"] * 9 + others, estimator=pipeline)
    assert report.to_frame().query("flagged")["suggested"].to_dict() == {50: "good"}


SHARES = np.array([[0.9, 0.1], [0.8, 0.2], [0.05, 0.95], [0.1, 0.9], [0.2, 0.8], [np.nan] * 2])


@pytest.mark.parametrize(
    "given",
    [SHARES, SHARES.tolist(), SHARES[:, 1], pd.DataFrame(SHARES[:, ::-1], columns=["b", "a"])],
    ids=["array", "list", "second class", "named columns"],
)
def test_own_probabilities(given):
    issues = find_label_issues(y=list("aaabbb"), probabilities=given)
    assert issues.flagged.tolist() == [False, False, True, False, False, False]
    assert issues.suggested.tolist() == list("aabbbb")
    assert_allclose(issues.probabilities, SHARES)
    assert not np.shares_memory(issues.probabilities, SHARES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probabilities": SHARES[1:]}, r"shape is \(5, 2\)"),
        ({"probabilities": SHARES * 100}, "add up to 1; row 0"),
        ({"probabilities": np.arange(6)}, "add up to 1; row 2"),
        ({"probabilities": list("aaabbb")}, "table of numbers"),
        ({"probabilities": SHARES, "estimator": SVC()}, "not both"),
        ({}, "either X or probabilities"),
    ],
)
def test_bad_probabilities_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        find_label_issues(y=list("aaabbb"), **options)


@pytest.mark.parametrize(
    "index",
    [pd.Index([9, 9, *range(38)], name="id"), pd.MultiIndex.from_product([range(20), ["a", "b"]])],
)
def test_the_frame_keeps_the_index(index):
    table, labels = pd.DataFrame(X[:40], index), pd.Series(y[:40] % 2, index)
    for issues in find_label_issues(table, y[:40] % 2), find_label_issues(X[:40], labels):
        pd.testing.assert_series_equal(issues.to_frame()["given"], labels, check_names=False)
        assert issues.to_frame("polars")["given"].to_list() == labels.tolist()


def test_the_default_is_repeatable():
    first, second = (find_label_issues(X[:200], y[:200]).score for _ in range(2))
    assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("labels", "estimator", "message"),
    [
        (y[1:], None, "1797 rows and 1796"),
        (y * 0, None, "only one class"),
        (np.where(y == 3, np.nan, y), None, "missing label, first in row 3"),
        (y, "forest", "classifier"),
        (y, rboost.RandomForestRegressor(), "classifier"),
    ],
)
def test_bad_input_is_named(labels, estimator, message):
    with pytest.raises(ValueError, match=message):
        find_label_issues(X, labels, estimator=estimator)
