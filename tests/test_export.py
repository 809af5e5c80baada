import json
import re
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from rboost import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    export_text,
    to_networkx,
)
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError


def stump_text(column, y=(0, 0, 1, 1), **options):
    return export_text(DecisionTreeClassifier().fit(pd.DataFrame({"x": column}), y), **options)


def follow(text, row):
    """The answer that a reader gets by following the printed rules."""
    depth = 0
    for line in text.splitlines():
        indent, rule = line.split("|--- ")
        if len(indent) != 4 * depth:
            continue
        if rule.startswith("value: "):
            return float(rule.removeprefix("value: "))
        name, sign, operand, missing = re.fullmatch(
            r"(\w+) (<=|>|in|not in|is) (.*?)( or missing)?", rule
        ).groups()
        value = row[name]
        if pd.isna(value):
            depth += bool(missing) or operand == "missing"
        elif sign == "is":
            depth += operand == "known"
        elif sign.endswith("in"):
            depth += (value in operand[1:-1].split(", ")) == (sign == "in")
        else:
            depth += (value <= float(operand)) == (sign == "<=")


@pytest.fixture(scope="module")
def mixed():
    random = np.random.RandomState(0)
    X = pd.DataFrame({"a": random.randn(300), "b": random.choice(list("pqrstu"), 300)})
    y = X["a"] * X["b"].isin(list("prt")) + random.randn(300)
    X = X.mask(random.rand(300, 2) < 0.15)
    return X, DecisionTreeRegressor(max_depth=7, random_state=0).fit(X, y)


def test_following_the_text_gives_the_prediction(mixed):
    X, tree = mixed
    X = pd.concat([X, X.head(40).assign(b="unseen")])
    text = export_text(tree, digits=17)
    assert [follow(text, row) for _, row in X.iterrows()] == tree.predict(X).tolist()


def test_the_whole_text_of_a_stump():
    assert stump_text(
        [0.001, 0.003, 0.004, np.nan], ["no", "yes", "yes", "yes"], show_weights=True
    ) == (
        "|--- x <= 0.002\n"
        "|   |--- weights: [1, 0] class: no\n"
        "|--- x > 0.002 or missing\n"
        "|   |--- weights: [0, 3] class: yes\n"
    )


@pytest.mark.parametrize(
    ("column", "rule"),
    [
        (np.arange(1, 5) * 1e-9, "x <= 2.5e-09"),
        (1.8e9 + np.array([0, 10, 20, 30]), "x <= 1800000015"),
        ([1234560, 1234567, 1234568, 1234569], "x <= 1234567.5"),
        ([1, 2, np.nan, np.nan], "x is missing\n"),
        (pd.date_range("2024-03-01", periods=4, freq="2D"), "x <= 2024-03-04"),
        (pd.date_range("2024-03-01", periods=4, tz="Asia/Tokyo"), "x <= 2024-03-02 03:00:00 UTC"),
        (pd.to_timedelta([-9, -4, -2, 4], unit="h"), "x <= -3:00:00"),
    ],
)
def test_thresholds_keep_their_meaning(column, rule):
    assert rule in stump_text(column)


def test_thresholds_on_one_path_never_look_alike():
    text = stump_text(1 + np.arange(4) * 2e-9, [0, 1, 1, 0])
    assert "x <= 1.000000001" in text and "x <= 1.000000005" in text


def test_names_cannot_pass_for_structure():
    text = stump_text(["a, b", "c", "c", None], [0, 1, 1, 1], feature_names=["$größe$\n|--- 値"])
    assert "$größe$\\n|--- 値 in {'a, b'}\n" in text
    assert len(text.splitlines()) == 4


def test_the_layout_is_that_of_scikit_learn():
    X, y = load_iris(return_X_y=True)
    tree = sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y)
    names = {"feature_names": list("abcd"), "class_names": list("xyz"), "spacing": 2}
    theirs = re.sub(r"(\.\d)0", r"\1", sklearn.tree.export_text(tree, **names)).replace(">  ", "> ")
    assert export_text(tree, **names).replace(" or missing", "") == theirs


def test_a_cut_tree_counts_what_it_leaves_out(mixed):
    _, tree = mixed
    text = export_text(tree, max_depth=2)
    hidden = sum(map(int, re.findall(r"\.\.\. (\d+) leaves not shown", text)))
    assert hidden + text.count("value:") == tree.get_n_leaves()


@pytest.mark.parametrize(
    ("missing_class", "rule"), [(0, "x not in {high} or missing"), (1, "x in {low, mid}")]
)
def test_ordered_categories_are_listed(missing_class, rule):
    levels = ["low", "mid", "high"]
    column = pd.Categorical([*levels, None], levels, ordered=True)
    assert stump_text(column, (0, 0, 1, missing_class)).startswith(f"|--- {rule}\n")


def test_a_scikit_learn_tree_that_hides_its_categories_is_refused():
    X = pd.DataFrame({"x": pd.Categorical(list("abcd"))})
    tree = sklearn.tree.DecisionTreeClassifier(categorical_features=["x"]).fit(X, [0, 1, 0, 1])
    with pytest.raises(ValueError, match="splits by category"):
        export_text(tree)


def test_long_sets_are_abbreviated():
    levels = [f"shop{code:03}" for code in range(100)]
    X = pd.DataFrame({"x": pd.Categorical(levels * 40)})
    tree = DecisionTreeClassifier(max_depth=1).fit(X, np.arange(4000) % 100 < 50)
    whole = export_text(tree, max_categories=None)
    listed = re.search(r"{(.*)}", whole)[1].split(", ")
    assert listed in (levels[:50], levels[50:])
    short = f"{{{', '.join(listed[:20])}, +30 more}}"
    graph = to_networkx(tree)
    assert export_text(tree).count(short) == 2
    assert short in graph.nodes[0]["label"]
    assert short in graph.edges[0, 1]["label"]
    assert len(graph.nodes[0]["left_categories"]) == 50
    assert f"{{{listed[0]}, +49 more}}" in export_text(tree, max_categories=1)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_thousands_of_classes_need_no_table_of_nodes_by_classes():
    X = np.arange(2000.0).reshape(-1, 1)
    tree = DecisionTreeClassifier(splitter="random", random_state=0).fit(X, np.arange(2000))
    assert tree.get_depth() == tree.decision_path(X).sum(axis=1).max() - 1
    assert re.findall(r"class: (\d+)", export_text(tree)) == [str(code) for code in range(2000)]
    assert "value" not in vars(tree.tree_)


def test_several_outputs_and_a_single_leaf():
    tree = DecisionTreeClassifier().fit([[0], [0], [0]], [["a", "x"], ["b", "x"], ["b", "x"]])
    assert export_text(tree, show_weights=True) == "|--- weights: [1, 2] [3] class: b, x\n"
    assert to_networkx(tree).nodes[0]["prediction"] == ["b", "x"]


def test_a_chain_3000_levels_deep():
    tree = DecisionTreeClassifier().fit(np.arange(3001.0)[:, np.newaxis], np.arange(3001) % 2)
    assert tree.get_depth() == 3000
    assert export_text(tree, spacing=1).count("class:") == 3001
    assert len(to_networkx(tree)) == 6001


def test_walking_the_graph_gives_the_leaf_and_the_prediction(mixed):
    X, tree = mixed
    graph = to_networkx(tree)
    assert nx.is_arborescence(graph) and len(graph) == tree.tree_.node_count
    for (_, row), leaf, value in zip(X.iterrows(), tree.apply(X), tree.predict(X), strict=True):
        node = 0
        while "feature" in (split := graph.nodes[node]):
            child_on = {edge["side"]: child for child, edge in graph[node].items()}
            own = row[split["feature"]]
            if pd.isna(own):
                left = graph[node][child_on["left"]]["missing"]
            else:
                left = (
                    own <= split["threshold"]
                    if "threshold" in split
                    else own in split["left_categories"]
                )
            node = child_on["left" if left else "right"]
        assert (node, graph.nodes[node]["value"]) == (leaf, value)
    assert json.loads(json.dumps(graph.nodes[0]))["samples"] == 300


@pytest.mark.parametrize("export", [export_text, to_networkx])
def test_wrong_arguments_are_named(export):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(NotFittedError):
        export(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="one of its estimators_"):
        export(RandomForestClassifier(2).fit(X, y))
    with pytest.raises(ValueError, match="feature_names must hold 4 names; got 2"):
        export(DecisionTreeClassifier().fit(X, y), feature_names=["a", "b"])
    with pytest.raises(ValueError, match="class_names must hold 3 names; got one string"):
        export(DecisionTreeClassifier().fit(X, y), class_names="abc")


def test_without_networkx_the_error_gives_the_install_command(mixed, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        to_networkx(mixed[1])
