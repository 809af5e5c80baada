"""What holds for every plot."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import rboost
from rboost import datasets, plot

# As math, the first two would not even parse; matplotlib's legends drop a leading underscore.
FEATURE, CLASS, MODEL = '$\\oops_$ "<Größe Ж>"', "_$x^^2$ 'λ'", "_cost in $ & $"
ROWS, CODES = datasets.make_two_clouds(70)
X, y = pd.DataFrame(ROWS, columns=[FEATURE, "b"]), np.array([CLASS, "a"])[CODES]
TARGET = pd.Series(ROWS[:, 0], name=CLASS)


def booster():
    return rboost.AdaBoostClassifier(n_estimators=4, random_state=0).fit(X, y)


def tree():
    return rboost.DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y)


def regressor():
    return rboost.DecisionTreeRegressor(max_depth=2).fit(X, TARGET)


ON_AXES = {
    "tree": (lambda **ax: plot.tree(tree(), **ax), [FEATURE, CLASS]),
    "partition": (lambda **ax: plot.partition(regressor(), X, TARGET, **ax), [FEATURE, CLASS]),
    "decision_boundary": (
        lambda **ax: plot.decision_boundary(tree(), X, y, **ax),
        [FEATURE, CLASS],
    ),
    "staged_scores": (
        lambda **ax: plot.staged_scores({MODEL: booster()}, X, y, X, y, **ax),
        [MODEL],
    ),
    "round_errors": (lambda **ax: plot.round_errors({MODEL: booster()}, **ax), [MODEL]),
    "regression_fit": (
        lambda **ax: plot.regression_fit({MODEL: regressor()}, X, TARGET, **ax),
        [MODEL, CLASS],
    ),
    "confusion": (lambda **ax: plot.confusion(tree(), X, y, **ax), [CLASS]),
    "roc": (lambda **ax: plot.roc({MODEL: tree()}, X, y, **ax), [MODEL]),
    "importances": (lambda **ax: plot.importances(tree(), **ax), [FEATURE]),
    "explanation": (
        lambda **ax: plot.explanation(tree().explain(X), 3, output=CLASS, **ax),
        [FEATURE, CLASS],
    ),
}
ON_FIGURES = {
    "forest": (lambda: plot.forest(booster()), [FEATURE, CLASS]),
    "boosting_rounds": (
        lambda: plot.boosting_rounds(booster(), X, y, rounds=[2]),
        [FEATURE, CLASS],
    ),
}
PLOTS = ON_AXES | ON_FIGURES


@pytest.mark.parametrize("name", sorted(set(plot.__all__) - {"COLOURS"}))
@pytest.mark.filterwarnings("error")
def test_names_stay_plain_text_and_nothing_is_shown_or_restyled(pyplot, monkeypatch, name):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    draw, names = PLOTS[name]
    settings = mpl.rcParams.copy()
    figure, svg = draw().figure, io.StringIO()
    assert mpl.rcParams == settings and pyplot.get_fignums() == [figure.number]
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    texts = [
        text.text or "" for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    ]
    for own in names:
        assert any(own in text for text in texts), own


@pytest.mark.parametrize("name", ON_AXES)
def test_given_axes_are_drawn_on_and_returned(pyplot, name):
    ax = mpl.figure.Figure().add_subplot()
    assert ON_AXES[name][0](ax=ax) is ax
    assert ax.has_data() and not pyplot.get_fignums()


def test_matplotlib_is_imported_only_for_plots_and_its_absence_is_explained():
    script = """
import sys, rboost, rboost.datasets
assert not {"matplotlib", "networkx"} & set(sys.modules)
sys.modules["matplotlib"] = None
rboost.plot
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert errors.endswith(
        """needs matplotlib. In rboost's source folder, run: pip install ".[plot]"\n"""
    )
