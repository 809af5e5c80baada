import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rboost
from matplotlib.collections import PathCollection
from matplotlib.colors import rgb_to_hsv, to_rgb
from numpy.testing import assert_allclose
from rboost import DecisionTreeClassifier, datasets, plot
from scipy import sparse
from sklearn.svm import SVC

pytestmark = pytest.mark.usefixtures("pyplot")
X, y = datasets.make_two_clouds(210)


def cuts(ax):
    return next(lines for lines in ax.collections if lines.get_gid() == "cuts").get_segments()


def points(ax):
    """The scatter, and the order of its points that is the order of the rows of X."""
    (dots,) = (dots for dots in ax.collections if isinstance(dots, PathCollection))
    order = np.argsort(dots.get_offsets()[:, 0])[np.argsort(np.argsort(X[:, 0]))]
    assert_allclose(dots.get_offsets()[order], X)
    return dots, order


def shaded_classes(ax, n_classes=2):
    """Some pixels' middles, and the class whose colour each has."""
    image = np.asarray(ax.images[0].get_array())
    left, right, bottom, top = ax.images[0].get_extent()
    rows, columns = np.random.RandomState(0).randint(len(image), size=(2, 500))
    middles = (np.column_stack([columns, rows]) + 0.5) / len(image)
    hues = rgb_to_hsv([to_rgb(colour) for colour in plot.COLOURS[:n_classes]])[:, 0]
    codes = np.abs(rgb_to_hsv(image[rows, columns, :3])[:, :1] - hues).argmin(axis=1)
    return (left, bottom) + middles * (right - left, top - bottom), codes


def test_each_cut_spans_its_own_cell_and_no_more():
    model = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, y)
    ax = plot.partition(model, X, y)
    tree, limits = model.tree_, np.array([ax.get_xlim(), ax.get_ylim()])
    splits = np.flatnonzero(tree.children_left >= 0)
    for node, (start, end) in zip(splits, cuts(ax), strict=True):
        assert start[tree.feature[node]] == end[tree.feature[node]] == tree.threshold[node]
        probes = start + np.array([[1e-6], [1 - 1e-6], [-1e-6], [1 + 1e-6]]) * (end - start)
        in_view = ((probes > limits[:, 0]) & (probes < limits[:, 1])).all(axis=1)
        in_cell = model.decision_path(probes).toarray()[:, node].astype(bool)
        assert (in_view & in_cell).tolist() == [True, True, False, False]


def test_an_ensembles_cuts_are_overlaid_on_the_right_axes():
    bag = rboost.BaggingClassifier(
        DecisionTreeClassifier(max_depth=1), n_estimators=9, max_features=1, random_state=0
    ).fit(X, y)
    ax = plot.partition(bag, X, y, n_trees=8)
    assert len(cuts(ax)) == 8 and "first 8 of 9 trees" in ax.texts[0].get_text()
    for ends, member, (feature,) in zip(cuts(ax), bag, bag.estimators_features_, strict=False):
        assert_allclose(ends[:, feature], member.tree_.threshold[0])


@pytest.mark.parametrize("model", [rboost.AdaBoostClassifier(random_state=0), SVC()])
def test_the_shading_is_the_prediction_and_the_points_are_the_rows(model):
    names = np.array(["in", "out"])
    ax = plot.decision_boundary(model.fit(X, names[y]), X, names[y])
    middles, codes = shaded_classes(ax)
    assert (model.predict(middles) == names[codes]).all()
    dots, order = points(ax)
    assert_allclose(dots.get_facecolors()[order, :3], [to_rgb(plot.COLOURS[code]) for code in y])
    is_square = np.array([len(path) == 5 for path in dots.get_paths()])
    assert (is_square[order] == y).all()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["in", "out"]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.filterwarnings("error")
def test_other_features_are_held_at_typical_values(container):
    random = np.random.RandomState(0)
    columns = {
        "kind": random.choice(["rare", "usual"], 210, p=[0.3, 0.7]).tolist(),
        "a": X[:, 0],
        "count": np.arange(210) % 7,
        "b": np.where(np.arange(210) < 3, np.nan, X[:, 1]),
    }
    labels = np.where(np.equal(columns["kind"], "rare") | (columns["count"] > 4), 1, y)
    model = DecisionTreeClassifier(random_state=0).fit(container(columns), labels)
    ax = plot.partition(model, container(columns), labels, features=("b", 1))
    middles, codes = shaded_classes(ax)
    held = pd.DataFrame({"kind": "usual", "a": middles[:, 1], "count": 3, "b": middles[:, 0]})
    assert (model.predict(held) == codes).all()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert "3 rows with missing values" in ax.texts[0].get_text()
    for ends in cuts(ax):
        sides = ends.mean(axis=0) + np.array([[-1e-9], [1e-9]]) * (ends[0] == ends[1])
        assert len(set(model.apply(held.head(2).assign(b=sides[:, 0], a=sides[:, 1])))) == 2


def test_a_regressor_gets_a_colour_bar():
    target = pd.Series(X[:, 0] * 10, name="price")
    ax = plot.partition(rboost.DecisionTreeRegressor(max_depth=2).fit(X, target), X, target)
    bar = ax.figure.axes[1]
    assert bar.get_ylabel() == "price"
    assert_allclose(bar.get_ylim(), [target.min(), target.max()])


@pytest.mark.parametrize("draw", [plot.decision_boundary, plot.partition])
@pytest.mark.parametrize("far", [[(1e6, 2)], [(2, -999)] * 5, [(1e300, 2), (-100, 100)]], ids=len)
def test_far_rows_do_not_flatten_the_picture(draw, far):
    model = DecisionTreeClassifier(max_depth=3).fit(X, y)
    plain, ax = draw(model, X, y), draw(model, np.vstack([X, far]), np.append(y, y[: len(far)]))
    assert (ax.get_xlim(), ax.get_ylim()) == (plain.get_xlim(), plain.get_ylim())
    assert f"{len(far)} row" in ax.texts[0].get_text() and not plain.texts


@pytest.mark.parametrize(
    ("values", "largest"),
    [([0] * 208 + [1, 1], 1), ([0] * 207 + [1, 1, 1e9], 1), (np.arange(210) ** 3, 209**3)],
    ids=["rare flag", "rare flag and outlier", "skewed"],
)
def test_rare_and_skewed_values_stay_in_view(values, largest):
    rows = np.column_stack([values, X[:, 1]])
    ax = plot.decision_boundary(DecisionTreeClassifier(max_depth=2).fit(rows, y), rows, y)
    assert_allclose(ax.get_xlim(), [-0.05 * largest, 1.05 * largest])


def test_a_far_target_does_not_flatten_the_colours():
    target = np.append(1e6, X[1:, 0])
    ax = plot.decision_boundary(rboost.DecisionTreeRegressor().fit(X, target), X, target)
    assert_allclose(ax.figure.axes[1].get_ylim(), [target[1:].min(), target[1:].max()])


def test_points_are_sized_by_the_weights_of_their_round():
    booster = rboost.AdaBoostClassifier(n_estimators=20, random_state=0).fit(X, y)
    first, second = plot.boosting_rounds(booster, X, y, rounds=[1, 2]).axes
    before, after = (dots.get_sizes()[order] for dots, order in map(points, (first, second)))
    wrong = booster[0].predict(X) != y
    # AdaBoost gives half of the weight to the rows that the last round missed.
    assert_allclose(after / before, np.where(wrong, 0.5 / wrong.mean(), 0.5 / (1 - wrong.mean())))
    middles, codes = shaded_classes(first)
    assert (booster[0].predict(middles) == codes).all()


@pytest.mark.parametrize(("n_rounds", "shown"), [(2, [1, 2]), (32, [1, 2, 4, 8, 16, 32])])
def test_default_rounds_run_from_the_first_to_the_last(n_rounds, shown):
    x, curve = datasets.make_sine_mix(100)
    booster = rboost.AdaBoostRegressor(n_estimators=n_rounds, learning_rate=0.01, random_state=0)
    figure = plot.boosting_rounds(booster.fit(x, curve), x, curve)
    assert [ax.get_title().split(":")[0] for ax in figure.axes] == [f"Round {n}" for n in shown]


def test_what_cannot_be_drawn_is_named():
    wide = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": ["p", "q"] * 105})
    model = rboost.AdaBoostClassifier(n_estimators=3).fit(wide, y)
    for options, cause in [
        ({}, r"X has 3; choose them with features="),
        ({"features": ("a", "kind")}, "'kind' is a category"),
        ({"features": ("a", "c")}, "'c' is neither"),
        ({"features": ("a", 0)}, "2 different columns"),
    ]:
        with pytest.raises(ValueError, match=cause):
            plot.decision_boundary(model, wide, y, **options)
    with pytest.raises(ValueError, match="from 1 to 3"):
        plot.boosting_rounds(model, wide, y, rounds=[4], features=(0, 1))
    with pytest.raises(ValueError, match="one output"):
        plot.decision_boundary(rboost.DecisionTreeRegressor().fit(X, X), X, y)
    with pytest.raises(TypeError, match="dense X"):
        plot.decision_boundary(SVC().fit(X, y), sparse.csr_array(X), y)
    with pytest.raises(TypeError, match="decision tree or an ensemble of them"):
        plot.partition(SVC().fit(X, y), X, y)
