from functools import partial

import numpy as np
import pandas as pd
import pytest
import rboost
from numpy.testing import assert_allclose, assert_array_equal
from rboost import datasets, plot
from scipy import sparse
from sklearn import ensemble, metrics
from sklearn.datasets import load_diabetes, load_iris
from sklearn.svm import SVC

pytestmark = pytest.mark.usefixtures("pyplot")
X, y = datasets.make_two_clouds(210)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bar_names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def test_staged_scores_are_those_of_the_shorter_models():
    train, test = (X[::2], y[::2]), (X[1::2], y[1::2])
    models = {
        name: rboost.AdaBoostClassifier(n_estimators=8, algorithm=name).fit(*train)
        for name in ("SAMME", "gentle")
    }
    ax = plot.staged_scores(models, *train, *test)
    curves = {line.get_label(): line.get_xydata() for line in ax.lines}
    for name, model in models.items():
        for part, rows in {"training": train, "test": test}.items():
            expected = [(n, model.truncated(n).score(*rows)) for n in range(1, 9)]
            assert_allclose(curves[f"{name}, {part}"], expected)
    assert legend(ax) == ["SAMME", "gentle", "training", "test"] and ax.get_ylabel() == "accuracy"

    errors = plot.staged_scores(models["SAMME"], *train, metric=metrics.zero_one_loss)
    assert_allclose(errors.lines[0].get_ydata(), 1 - curves["SAMME, training"][:, 1])
    assert_allclose(
        plot.round_errors(models).lines[1].get_ydata(), models["gentle"].estimator_errors_
    )


def auc(model, labels):
    return metrics.roc_auc_score(labels, model.predict_proba(X)[:, 1])


def log_loss(model, labels):
    return metrics.log_loss(labels, model.predict_proba(X))


def error_rate(model, labels):
    return 1 - model.score(X, labels)


@pytest.mark.parametrize("classes", [[0, 1], [1, 2], ["no", "yes"]], ids=str)
@pytest.mark.parametrize(
    ("metric", "oracle", "name"),
    [
        (metrics.roc_auc_score, auc, "ROC AUC"),
        (partial(metrics.roc_auc_score, sample_weight=np.ones(210)), auc, "ROC AUC"),
        (lambda y_true, y_pred: metrics.roc_auc_score(y_true, y_pred), auc, "score"),
        ("roc_auc", auc, "ROC AUC"),
        (lambda model, _, labels: auc(model, labels), auc, "score"),
        (metrics.log_loss, log_loss, "log loss"),
        (lambda *arguments: metrics.log_loss(*arguments), log_loss, "score"),
        ("neg_log_loss", lambda *given: -log_loss(*given), "neg log loss"),
        (metrics.get_scorer("neg_log_loss"), lambda *given: -log_loss(*given), "neg log loss"),
        (lambda truth, labels: np.mean(truth != labels), error_rate, "score"),
        (lambda truth, labels: metrics.zero_one_loss(truth, labels), error_rate, "score"),
    ],
)
def test_a_metric_gets_what_it_measures(metric, oracle, name, classes):
    labels = np.take(classes, y)
    model = rboost.GradientBoostingClassifier(n_estimators=3, random_state=0).fit(X, labels)
    ax = plot.staged_scores(model, X, labels, metric=metric)
    assert_allclose(
        ax.lines[0].get_ydata(), [oracle(model.truncated(n), labels) for n in (1, 2, 3)]
    )
    assert ax.get_ylabel() == name


def test_arithmetic_on_labels_still_gets_labels():
    model = rboost.AdaBoostClassifier(n_estimators=3).fit(X, y)
    for metric in metrics.mean_squared_error, lambda truth, labels: np.abs(truth - labels).mean():
        curve = plot.staged_scores(model, X, y, metric=metric).lines[0].get_ydata()
        assert_allclose(curve[-1], error_rate(model, y))


@pytest.mark.parametrize("library", [rboost, ensemble], ids=["rboost", "sklearn"])
def test_staged_scores_of_several_classes_margins_and_regressors(library):
    def last(model, rows, target, metric):
        return plot.staged_scores(model, rows, target, metric=metric).lines[0].get_ydata()[-1]

    rows, truth = load_iris(return_X_y=True)
    model = library.GradientBoostingClassifier(n_estimators=3).fit(rows, truth)
    for metric in metrics.log_loss, lambda *arguments: metrics.log_loss(*arguments):
        expected = -np.log(model.predict_proba(rows)[np.arange(150), truth]).mean()
        assert_allclose(last(model, rows, truth, metric), expected)
    margins = (2 * y - 1) * model.fit(X, y).decision_function(X)
    assert_allclose(last(model, X, y, metrics.hinge_loss), np.maximum(1 - margins, 0).mean())
    model = library.GradientBoostingRegressor(n_estimators=3).fit(X, y)
    expected = -np.abs(model.predict(X) - y).mean()
    assert_allclose(last(model, X, y, "neg_mean_absolute_error"), expected)


@pytest.mark.parametrize("width", [1, 2])
def test_regression_fit_leaves_out_a_far_target(width):
    target = np.append(1e6, X[1:, 0])
    model = rboost.DecisionTreeRegressor(max_depth=4).fit(X[1:, :width], target[1:])
    ax = plot.regression_fit(model, X[:, :width], target)
    assert_allclose(ax.get_ylim(), [target[1:].min(), target[1:].max()], atol=0.5)
    assert ax.texts[-1].get_text() == "Not drawn: 1 row far outside the axes."


def test_regression_fit_draws_a_curve_for_one_feature():
    x, curve = datasets.make_sine_mix()
    model = rboost.DecisionTreeRegressor(max_depth=3).fit(x, curve)
    ax = plot.regression_fit({"tree": model}, x, curve)
    steps, heights = ax.lines[0].get_data()
    assert_array_equal(heights, model.predict(steps[:, np.newaxis]))
    assert legend(ax) == [f"tree (R² {model.score(x, curve):.3f})"]


def test_regression_fit_draws_true_against_predicted_for_several():
    rows, target = load_diabetes(return_X_y=True)
    models = {d: rboost.DecisionTreeRegressor(max_depth=d).fit(rows, target) for d in (8, 1)}
    ax = plot.regression_fit(models, rows, target)
    for dots, model in zip(ax.collections, models.values(), strict=True):
        assert_allclose(dots.get_offsets(), np.column_stack([model.predict(rows), target]))
    assert ax.get_xlim()[0] < target.min() and ax.get_xlim()[1] > target.max()


def test_confusion_counts_a_class_that_training_never_saw():
    model = rboost.DecisionTreeClassifier().fit([[0], [1]], ["b", "c"])
    rows, truth = [[0], [0], [1], [1], [1]], pd.Series(["a", "b", "b", "c", "c"])
    ax = plot.confusion(model, rows, truth)
    assert_array_equal(ax.images[0].get_array(), [[0, 1, 0], [0, 1, 1], [0, 0, 2]])
    assert bar_names(ax) == ["a", "b", "c"]
    shares = plot.confusion(model, rows, truth, normalize="true").images[0].get_array()
    assert_array_equal(shares[1], [0, 0.5, 0.5])


def test_roc_takes_probabilities_or_scores():
    models = {"boost": rboost.AdaBoostClassifier().fit(X, y), "svm": SVC().fit(X, y)}
    areas = {name: metrics.roc_auc_score(y, m.decision_function(X)) for name, m in models.items()}
    assert legend(plot.roc(models, X, y)) == [f"{n} (AUC {a:.3f})" for n, a in areas.items()]


def test_roc_draws_each_class_against_the_rest():
    rows, truth = load_iris(return_X_y=True)
    model = rboost.DecisionTreeClassifier(max_depth=1).fit(rows, truth)
    assert legend(plot.roc(model, rows, truth)) == [
        "0 (AUC 1.000)",
        "1 (AUC 0.750)",
        "2 (AUC 0.750)",
    ]


def test_importances_are_sorted_and_cut():
    rows, target = load_diabetes(return_X_y=True, as_frame=True)
    model = rboost.RandomForestRegressor(5, random_state=0).fit(rows, target)
    largest = pd.Series(model.feature_importances_, rows.columns).nlargest(4)
    ax = plot.importances(model, max_features=4)
    assert bar_names(ax) == list(largest.index) and ax.yaxis_inverted()
    assert_allclose([bar.get_width() for bar in ax.patches], largest)
    assert ax.texts[-1].get_text() == "The largest 4 of 10 features."
    assert bar_names(plot.importances(model, values=np.arange(10)))[0] == "s6"


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("output", "column"), [(None, 2), (1, 1)])
def test_an_explanation_leads_from_the_average_to_the_prediction(container, output, column):
    rows, truth = load_iris(return_X_y=True)
    model = rboost.RandomForestClassifier(10, random_state=0).fit(rows, truth)
    why = model.explain(container(rows))
    ax = plot.explanation(why, 120, output=output, max_features=2)
    starts, widths = np.array([(bar.get_x(), bar.get_width()) for bar in ax.patches]).T
    assert_allclose(starts[-1], why.base_values[120, column])
    assert_allclose(starts[:-1], (starts + widths)[1:])
    assert_allclose(starts[0] + widths[0], model.predict_proba(rows)[120, column], atol=1e-12)
    strongest = np.abs(why.values[120, :, column]).argmax()
    assert bar_names(ax)[::2] == [f"x{strongest} = {rows[120, strongest]}", "2 other features"]


@pytest.mark.parametrize(
    ("model", "unit", "scale"),
    [
        (rboost.GradientBoostingClassifier(n_estimators=5), "log-odds", 1),
        (rboost.GradientBoostingClassifier(n_estimators=5, loss="exponential"), "half log-odds", 2),
        (rboost.AdaBoostClassifier(n_estimators=5), "mean vote", None),
        (rboost.AdaBoostClassifier(n_estimators=5, algorithm="gentle"), "summed score", None),
    ],
)
def test_a_boosters_explanation_names_its_class_and_unit(model, unit, scale):
    why = model.fit(X, np.take(["stays", "quits"], y)).explain(X[:1])
    for output, name, column in (None, "stays", 1), ("quits", "quits", 0):
        ax = plot.explanation(why, output=output)
        assert ax.get_xlabel() == f"{unit} of class {name}"
        end = ax.patches[0].get_x() + ax.patches[0].get_width()
        assert_allclose(end, (2 * column - 1) * model.decision_function(X)[0])
        if scale:
            assert_allclose(1 / (1 + np.exp(-scale * end)), model.predict_proba(X)[0, column])


def test_other_explanations_name_their_unit():
    for model, target, label in [
        (rboost.DecisionTreeClassifier(), y, "probability of class 1"),
        (rboost.GradientBoostingClassifier(n_estimators=2), y + (X[:, 0] > 3), "softmax score of"),
        (rboost.DecisionTreeRegressor(), y, "prediction"),
        (rboost.DecisionTreeRegressor(), X, "prediction of output 0"),
    ]:
        assert plot.explanation(model.fit(X, target).explain(X[:1])).get_xlabel().startswith(label)


def test_an_explanation_shows_categories_and_missing_values():
    rows = pd.DataFrame({"plan": ["a", "b", "a", "b"], "age": [np.nan, 1, 2, 3]})
    why = rboost.DecisionTreeRegressor().fit(rows, [9, 0, 7, 1]).explain(rows)
    assert bar_names(plot.explanation(why, 0)) == ["plan = a", "age = missing"]
    with pytest.raises(ValueError, match="4 explained rows"):
        plot.explanation(why, 4)


def test_the_wrong_kind_of_model_is_named():
    forest, regressor = rboost.RandomForestClassifier(2), rboost.DecisionTreeRegressor()
    for draw, model, cause in [
        (plot.staged_scores, forest, "needs a booster"),
        (plot.boosting_rounds, forest, "needs an rboost AdaBoost"),
        (plot.regression_fit, forest, "needs regressors"),
        (plot.confusion, regressor, "needs a classifier"),
        (plot.roc, regressor, "needs a classifier"),
    ]:
        with pytest.raises(TypeError, match=cause):
            draw(model.fit(X, y), X, y)


def test_roc_refuses_scores_of_pairs_of_classes():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="pairs of classes"):
        plot.roc(SVC(decision_function_shape="ovo").fit(X, y), X, y)
