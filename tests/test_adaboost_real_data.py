"""AdaBoost's accuracy and probabilities on public data."""

import numpy as np
import pandas as pd
import pytest
from rboost import AdaBoostClassifier, DecisionTreeClassifier
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline

TARGETS = {
    "adult": "income",
    "covertype": "cover_type",
    "credit": "SeriousDlqin2yrs",
    "letter": "letter",
    "mnist": "digit",
    "sentiment": "sentiment",
}


def features_and_labels(real_data, name):
    table = real_data(name)
    y = table.pop(TARGETS[name]).to_numpy()
    return (table.drop(columns="source").iloc[:, 0] if name == "sentiment" else table), y


def boosted_on_letter(real_data, random_state=0, **shape):
    X, y = features_and_labels(real_data, "letter")
    member = DecisionTreeClassifier(**shape)
    model = AdaBoostClassifier(member, n_estimators=100, random_state=random_state)
    training, test = (X[:16000], y[:16000]), (X[16000:], y[16000:])
    return model.fit(*training), training, test


def test_deep_trees_on_letter(real_data):
    model, _, test = boosted_on_letter(real_data, min_samples_leaf=2)
    assert 1 - model.score(*test) <= 0.035


def test_a_perfect_round_on_letter_does_not_outvote_the_others(real_data):
    # Ties decide whether a tree is ever perfect, and how soon.
    fits = (boosted_on_letter(real_data, seed, max_depth=24) for seed in range(10))
    model, training, test = next(fit for fit in fits if fit[0].stop_reason_ == "perfect_fit")
    assert model.score(*training) == 1
    *_, before, after = model.staged_score(*test)
    assert after >= before - 0.002
    assert after > model.estimators_[-1].score(*test) + 0.02


def test_stumps_on_credit_with_its_missing_values(real_data):
    X, y = features_and_labels(real_data, "credit")
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    model = AdaBoostClassifier(n_estimators=100, random_state=0).fit(X, y)
    auc = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
    assert auc == pytest.approx(0.859, abs=0.005)


def test_stumps_on_sentiment(real_data):
    model = AdaBoostClassifier(n_estimators=200, algorithm="SAMME.R", random_state=0)
    pipeline = make_pipeline(TfidfVectorizer(), model)
    # The file is ordered by source.
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    scores = cross_val_score(pipeline, *features_and_labels(real_data, "sentiment"), cv=folds)
    assert scores.mean() == pytest.approx(0.78, abs=0.02)


def scikit_learn_probabilities(decisions):
    """What scikit-learn makes of the same votes, which saves the minutes of its own fit."""
    if decisions.ndim == 1:
        return softmax(np.column_stack([-decisions, decisions]) / 2, axis=1)
    return softmax(decisions / (decisions.shape[1] - 1), axis=1)


@pytest.mark.parametrize("depth", [1, 3, 8])
@pytest.mark.parametrize("name", TARGETS)
def test_probabilities_beat_scikit_learns_and_the_class_frequencies(real_data, name, depth):
    X, y = features_and_labels(real_data, name)
    if name == "sentiment":
        X = TfidfVectorizer().fit_transform(X)
    n_rows = min(len(y) * 4 // 5, 3000 if name == "mnist" else 20_000)
    sizes = {"train_size": n_rows, "test_size": min(len(y) - n_rows, 10_000)}
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=0, **sizes)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), random_state=0).fit(X, y)
    loss = log_loss(y_test, model.predict_proba(X_test))
    theirs = log_loss(y_test, scikit_learn_probabilities(model.decision_function(X_test)))
    baseline = -np.log(pd.Series(y).value_counts(normalize=True)[y_test]).mean()
    # The table in docs/boosting.md.
    print(f"class frequencies {baseline:.3f}, rboost {loss:.3f}, scikit-learn {theirs:.3f}")
    assert loss <= theirs
    assert loss < baseline


@pytest.mark.parametrize(
    ("name", "target", "algorithm", "depth"),
    [
        ("letter", "letter", "SAMME.R", 1),
        ("credit", "SeriousDlqin2yrs", "SAMME.R", 3),
        ("covertype", "cover_type", "SAMME.R", 1),
        ("abalone", "sex", "SAMME", 8),
    ],
)
def test_no_stage_is_much_worse_than_the_frequencies(real_data, name, target, algorithm, depth):
    X = real_data(name)[:25_000]
    X, X_test, y, y_test = train_test_split(X, X.pop(target), test_size=0.2, random_state=0)
    member = DecisionTreeClassifier(max_depth=depth)
    model = AdaBoostClassifier(member, algorithm=algorithm, random_state=0).fit(X, y)
    baseline = -np.log(y.value_counts(normalize=True)[y_test]).mean()
    truth = np.arange(len(y_test)), model.classes_.searchsorted(y_test)
    losses = [-np.log(own[truth]).mean() for own in model.staged_predict_proba(X_test)]
    assert max(losses) < 1.02 * baseline
