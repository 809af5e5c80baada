"""The parameters' documentation, written once for all the estimators that share them."""

import inspect
import textwrap
from collections.abc import Callable

# Each entry is the accepted values, a newline, and the meaning.
CLASS_CRITERION = """{"gini", "entropy", "log_loss"}
    The impurity that splits lower. "log_loss" is another name for "entropy"."""
VALUE_CRITERION = """{"squared_error", "absolute_error", "poisson"}
    The loss that splits lower. Leaves hold the mean, or the median for "absolute_error"."""
_SHARED = {
    "splitter": """{"best", "random"}
        Whether each candidate feature offers its best threshold or a random one.""",
    "max_depth": """int or None
        The most splits on the way from the root to a leaf. None sets no limit.""",
    "min_samples_split": """int or float
        The fewest rows in a node that may be split. A float is a fraction of the training rows.""",
    "min_samples_leaf": """int or float
        The fewest rows in a leaf. A float is a fraction of the training rows.""",
    "min_weight_fraction_leaf": """float
        The smallest fraction of the total weight in a leaf, at most 0.5.""",
    "max_features": """int, float, {"sqrt", "log2"} or None
        How many features are drawn for each split: a count, a fraction, a function of their number,
        or all. More are drawn if none of them can split the node.""",
    "max_leaf_nodes": """int or None
        The most leaves in a tree, which then grows by its best splits first.""",
    "min_impurity_decrease": """float
        The least gain for a split: the fall in impurity times the node's weight fraction.""",
    "ccp_alpha": """float
        The price of a leaf in cost-complexity pruning. 0 prunes nothing.""",
    "monotonic_cst": """array of -1, 0 and 1, dict by column name, or None
        Per feature, whether the prediction (of two classes, the second's probability) must fall,
        is free or must rise with it. Needs one output, and at most two classes.""",
    "class_weight": """dict, list of dicts, "balanced" or None
        A weight per label, which multiplies `sample_weight`; a list has a dict per output.
        "balanced" gives all classes the same total weight.""",
    "n_estimators": """int
        The number of members.""",
    "bootstrap": """bool
        Whether each member's rows are drawn with replacement.""",
    "oob_score": """bool or function
        Whether to predict each training row by the members that did not draw it, and to score
        that: by accuracy or R², or by the given `metric(y_true, y_pred)`.""",
    "max_samples": """int, float or None
        The rows drawn per member: a count, a fraction, or as many as there are. Unequal weights
        lower the number.""",
    "voting": """{"soft", "hard"}
        Whether to average the members' probabilities or to count their predicted classes.
        It can be changed on a fitted model, whose out-of-bag results stay as they were.""",
    "warm_start": """bool
        Whether `fit` keeps the members it has and adds to them, up to `n_estimators`.""",
    "verbose": """int or None
        1 shows a progress bar and 0 none. None shows one after two seconds, on a terminal or in
        a notebook.""",
    "random_state": """int, RandomState, Generator or None
        The source of every random choice, including that among equally good splits.""",
    "n_jobs": """int or None
        The number of threads, which never changes a result. None and -1 use every core, up to
        `RAYON_NUM_THREADS` or else `OMP_NUM_THREADS`. None yields to `joblib.parallel_config`.""",
    "categorical_features": """"from_dtype", None, or an array of names, indices or booleans
        Columns to split by category, besides those of a string or category type. None reads a
        category column of numbers as numbers.""",
}


def document_parameters[Class: type](**entries: str) -> Callable[[Class], Class]:
    """Fills the line `{parameters}` of a class's docstring from its constructor's signature.

    `own` adds or replaces entries, each as the accepted values, a newline, and the meaning.
    """

    def decorate(cls: Class) -> Class:
        if cls.__doc__ is None:
            return cls
        lines = ["Parameters", "----------"]
        for name, parameter in inspect.signature(cls).parameters.items():
            values, _, meaning = (entries.get(name) or _SHARED[name]).partition("\n")
            lines.append(f"{name} : {values}, default={parameter.default!r}")
            lines.append(textwrap.indent(textwrap.dedent(meaning), "    "))
        cls.__doc__ = inspect.cleandoc(cls.__doc__).replace("{parameters}", "\n".join(lines))
        return cls

    return decorate
