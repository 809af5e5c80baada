import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost.datasets import make_annotations
from rboost.labels import aggregate, borda

EVERY_METHOD = pytest.mark.parametrize("method", ["majority", "weighted", "dawid_skene"])
RESULTS = ("items", "labels", "probabilities", "agreement", "tied", "accuracy", "confusion")


def simulate(confusions, n_items, seed=0, skipped=0.2):
    """The truth and the three columns, from each annotator's confusion matrix."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(confusions.shape[1], size=n_items)
    item, annotator = np.nonzero(rng.random((n_items, len(confusions))) >= skipped)
    limits = confusions[annotator, truth[item]].cumsum(axis=1)
    return truth, (item, annotator, (rng.random((len(item), 1)) > limits).sum(axis=1))


def crowd(frequencies, n_items, n_annotators, n_votes, accuracy, seed):
    """The truth and the three columns, from annotators whose errors name any other class."""
    shares = np.divide(frequencies, np.sum(frequencies))
    truth = np.random.default_rng(seed).choice(len(shares), n_items, p=shares)
    options = {"votes_per_item": n_votes, "accuracy": accuracy, "random_state": seed}
    return truth, make_annotations(truth, n_annotators, **options)


def claim(result):
    return result.probabilities.max(axis=1).mean()


def uniform_errors(*accuracies):
    return np.array([np.where(np.eye(3), right, (1 - right) / 2) for right in accuracies])


def accuracy(result, truth):
    return np.mean(result.labels == truth[result.items])


def assert_same(first, second):
    for name in RESULTS:
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


def test_majority_worked_by_hand():
    result = aggregate(list("xxxyyz"), list("abcabc"), [1, 1, 2, 2, 1, 2], method="majority")
    assert result.items.tolist() == ["x", "y", "z"]
    assert result.labels.tolist() == [1, 1, 2]
    assert result.tied.tolist() == [False, True, False]
    assert result.n_votes.tolist() == [3, 2, 1]
    assert_allclose(result.probabilities, [[2 / 3, 1 / 3], [0.5, 0.5], [0, 1]])
    assert_allclose(result.agreement, [2 / 3, 0.5, 1])
    assert_allclose(result.accuracy, [0.75, 0.75, 0])
    assert result.n_checked.tolist() == [2, 2, 1]
    assert_allclose(result.confusion[0], [[2 / 3, 1 / 3], [0, 1]])
    assert_allclose(result.confusion[2], [[0, 1], [np.nan, np.nan]])


@pytest.mark.parametrize(
    ("name", "crowd_kit"), [("rte", 0.9275), ("bluebird", 0.8889), ("dog", 0.8426), ("web", 0.8292)]
)
def test_as_accurate_as_crowd_kit_on_real_crowds(real_data, name, crowd_kit):
    votes = real_data(f"crowd_{name}")
    truth = votes.groupby("item")["truth"].first().dropna()

    def score(result):
        return (pd.Series(result.labels, result.items)[truth.index] == truth).mean()

    columns = votes["item"], votes["annotator"], votes["label"]
    result = aggregate(*columns)
    assert score(result) >= crowd_kit - 0.003
    assert abs(claim(result) - score(result)) < 0.05
    assert score(aggregate(*columns, "weighted")) > score(aggregate(*columns, "majority"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("frequencies", "n_annotators"), [([95, 5], 300), ([5, 95], 20), ([80, 15, 5], 200)], ids=str
)
def test_a_rare_class_survives_few_votes(frequencies, n_annotators, seed):
    truth, votes = crowd(frequencies, 500, n_annotators, 2, 0.9, seed)
    result, plain = aggregate(*votes), aggregate(*votes, "majority")
    assert accuracy(result, truth) >= accuracy(plain, truth)
    assert_array_equal(result.labels[~plain.tied], plain.labels[~plain.tied])
    assert abs(claim(result) - accuracy(result, truth)) < 0.05


def test_frequencies_alone_never_choose_a_class_that_nobody_named():
    # By Bayes' rule, two such votes for a class of 1 % are wrong six times in seven.
    _, votes = crowd([99, 1], 3000, 30, 2, 0.8, seed=0)
    result, plain = aggregate(*votes), aggregate(*votes, "majority")
    is_rare = plain.labels == 1
    assert_array_equal(result.labels, plain.labels)
    assert_allclose(result.probabilities[is_rare], 0.5, atol=0.01)
    assert not result.tied.any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("order", [1, -1])
def test_a_long_tail_of_classes_is_merged_well_and_claims_no_more(order, seed):
    truth, votes = crowd(1 / np.arange(1, 51)[::order], 2000, 50, 3, None, seed)
    result = aggregate(*votes)
    others = [accuracy(aggregate(*votes, method), truth) for method in ("majority", "weighted")]
    assert accuracy(result, truth) >= max(others) - 0.002
    assert abs(claim(result) - accuracy(result, truth)) < 0.02


def test_probabilities_are_bayes_rule_where_annotators_are_alike():
    truth, votes = crowd([7, 2, 1], 5000, 100, 3, 0.8, seed=0)
    counts = 3 * aggregate(*votes, "majority").probabilities
    posterior = np.bincount(truth) * (0.8 / 0.1) ** counts
    posterior /= posterior.sum(axis=1, keepdims=True)
    assert_allclose(aggregate(*votes).probabilities, posterior, atol=0.04)


def test_items_that_puzzle_everyone_lower_the_claim():
    truth, (items, annotators, labels) = crowd([1, 1, 1], 1500, 40, 7, 0.85, seed=0)
    guesses = np.random.default_rng(1).integers(3, size=len(items))
    result = aggregate(items, annotators, np.where(items % 5 == 0, guesses, labels))
    assert abs(claim(result) - accuracy(result, truth)) < 0.05
    assert_allclose(result.probabilities.sum(axis=1), 1)


def test_a_confusion_that_the_whole_crowd_shares_is_corrected():
    shared = 0.65 * np.eye(12) + 0.35 * np.roll(np.eye(12), 1, axis=1)
    truth, votes = simulate(np.tile(shared, (100, 1, 1)), 1500, skipped=0.96)
    assert (
        accuracy(aggregate(*votes), truth) > accuracy(aggregate(*votes, "majority"), truth) + 0.05
    )


@pytest.mark.filterwarnings("error")
def test_any_small_table_gets_probabilities():
    rng = np.random.default_rng(0)
    for _ in range(200):
        votes = rng.integers(rng.integers(1, [30, 8, 6]), size=(rng.integers(1, 80), 3)).T
        probabilities = aggregate(*votes).probabilities
        assert (probabilities >= 0).all()
        assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("method", ["weighted", "dawid_skene"])
def test_careful_annotators_outweigh_careless_ones(method):
    accuracies = [0.95, 0.9, 0.45, 0.45, 0.45, 0.4, 0.4]
    truth, votes = simulate(uniform_errors(*accuracies), 2000)
    result = aggregate(*votes, method)
    assert accuracy(result, truth) > accuracy(aggregate(*votes, "majority"), truth) + 0.05
    assert_allclose(result.accuracy, accuracies, atol=0.06)


def test_dawid_skene_recovers_a_systematic_confusion():
    confusions = uniform_errors(0.85, 0.85, 0.85, 0.85, 0.9)
    confusions[4] = confusions[4][[1, 0, 2]]
    _, votes = simulate(confusions, 3000)
    assert_allclose(aggregate(*votes).confusion, confusions, atol=0.05)


@EVERY_METHOD
@pytest.mark.parametrize("ids", [np.asarray, lambda codes: [f"id{code}" for code in codes]])
def test_row_order_changes_no_bit(method, ids):
    _, votes = simulate(uniform_errors(0.8, 0.6, 0.5, 0.5), 300)
    rng = np.random.default_rng(1)
    votes = np.hstack([votes, rng.integers(3, size=(3, 50))])
    shuffled = rng.permutation(votes, axis=1)
    assert_same(aggregate(*map(ids, votes), method), aggregate(*map(ids, shuffled), method))


@EVERY_METHOD
def test_a_tie_is_reported_and_goes_to_the_first_class(method):
    result = aggregate([0, 0], ["a", "b"], ["dog", "cat"], method)
    assert (result.labels.tolist(), result.tied.tolist()) == (["cat"], [True])
    assert_allclose(result.accuracy, 0.5)


@EVERY_METHOD
def test_repeating_a_vote_changes_nothing(method):
    _, votes = simulate(uniform_errors(0.8, 0.6, 0.5), 100)
    repeated = np.hstack([votes, np.array(votes)[:, :40]])
    assert_same(aggregate(*votes, method), aggregate(*repeated, method))


def test_conflicting_repeats_share_one_vote():
    result = aggregate([0] * 4, list("aaab"), [1, 1, 2, 2], "majority")
    assert_allclose(result.probabilities, [[1 / 3, 2 / 3]])
    assert result.n_votes.tolist() == [2]


@EVERY_METHOD
@pytest.mark.parametrize(
    "labels",
    [
        [1, None, 2, 1, None],
        np.array([1, np.nan, 2, 1, np.nan]),
        np.ma.masked_equal([1, 0, 2, 1, 0], 0),
        pd.Series([1, pd.NA, 2, 1, pd.NA], dtype="Int64"),
        pd.Series([1, None, 2, 1, None], dtype="category"),
        pl.Series([1, None, 2, 1, None]),
        pa.chunked_array([[1, None, 2, 1, None]]),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_a_missing_label_is_an_absent_row(method, labels):
    result = aggregate([0, 0, 1, 0, 2], list("abacd"), labels, method)
    assert_same(result, aggregate([0, 1, 0], list("aac"), [1, 2, 1], method))


@EVERY_METHOD
@pytest.mark.parametrize("labels", [[2, 0, 1, 1], [0] * 99 + [1], [7]], ids=len)
def test_a_lone_annotator_is_taken_at_their_word_and_not_rated(method, labels):
    result = aggregate(range(len(labels)), ["a"] * len(labels), labels, method)
    assert result.labels.tolist() == labels
    assert not result.tied.any()
    assert np.isnan(result.accuracy).all()


def test_ids_and_labels_of_any_kind():
    items = [("doc", 2), ("doc", 1), 2**70, "1", 1]
    annotators = pd.Series(pd.to_datetime(["2020-01-01"] * 3 + ["2021-01-01"] * 2))
    result = aggregate(items, annotators, ["a", 3, "a", 3, "3"], "majority")
    assert dict(zip(result.items, result.labels, strict=True)) == dict(
        zip(items, ["a", 3, "a", 3, "3"], strict=True)
    )
    assert len(result.annotators) == 2


@pytest.mark.parametrize(
    ("backend", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("pyarrow", pa.Table)]
)
def test_results_become_frames(backend, kind):
    result = aggregate(list("xxy"), list("aba"), ["cat", "cat", "dog"], "majority")
    items, annotators = result.to_frame(backend), result.annotators_frame(backend)
    assert isinstance(items, kind)
    assert pa.table(items).to_pylist()[0] == {
        "item": "x", "label": "cat", "probability": 1, "agreement": 1, "tied": False, "n_votes": 2,
    }  # fmt: skip
    assert pa.table(annotators).to_pylist()[1] == {"annotator": "b", "accuracy": 1, "n_checked": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1], [1, 2]), "lengths are 2, 1 and 2"),
        (([], [], []), "no label"),
        (([1], [1], [None]), "no label"),
        (([1, None], [1, 1], [1, 1]), "items is missing in row 1"),
        (([1], [1], [[1, 2]]), "labels must be a column"),
        ((np.ones((2, 2)), [1, 2], [1, 2]), "items must be a column"),
        (([1], [1], [1], "best"), "method must be"),
        ([np.arange(20_000)] * 3, "20,000 distinct labels"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        aggregate(*arguments)


def test_memory_follows_the_votes_not_items_times_annotators():
    n_votes, rng = 200_000, np.random.default_rng(0)
    items = rng.integers(n_votes // 5, size=n_votes)
    annotators = rng.integers(n_votes // 20, size=n_votes)
    tracemalloc.start()
    aggregate(items, annotators, items % 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150 * n_votes


def test_borda_equals_counting_points():
    rng = np.random.default_rng(0)
    for _ in range(50):
        rankings = [rng.permutation(6)[: rng.integers(1, 7)].tolist() for _ in range(4)]
        weights = rng.integers(1, 4, 4)
        candidates = sorted(set().union(*rankings))
        points = dict.fromkeys(candidates, 0)
        for ranking, weight in zip(rankings, weights, strict=True):
            for candidate in candidates:
                if candidate in ranking:
                    points[candidate] += weight * (len(candidates) - 1 - ranking.index(candidate))
                else:
                    points[candidate] += weight * (len(candidates) - len(ranking) - 1) / 2
        assert borda(rankings, weights) == sorted(candidates, key=points.get, reverse=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "empty"),
        (([["a", "a"]],), "twice"),
        (([["a", None]],), "missing"),
        ((["ab", "ba"],), "in order"),
        (([["a"], ["b"]], [1, -1]), "weights"),
        (([["a"], ["b"]], [1]), "weights"),
    ],
)
def test_bad_rankings_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        borda(*arguments)
