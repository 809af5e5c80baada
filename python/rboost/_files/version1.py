"""Opens the files and pickles of rboost 0.1.0, which hold its estimators' private attributes.

No other module knows those names. Old records are read as bare namespaces, whatever has become of
their classes, and leave here as today's content.
"""

import functools
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from .content import content_of, state_of
from .values import Kind
from .version import check_format_version

# The records that old pickles name, by their module in the package.
_RECORDS = {
    "Schema": "_input.schema",
    "Column": "_input.schema",
    "TreeSpec": "_tree.spec",
    "Batch": "_bagging.plan",
    "Draws": "_bagging.plan",
    "ForeignModel": "_boosting.foreign_model",
    "Member": "_boosting.foreign_model",
    "Layout": "_combine.layout",
}
_ESTIMATORS = {
    "_tree.estimators": ("DecisionTree", "ExtraTree"),
    "_bagging.forests": ("RandomForest", "ExtraTrees"),
    "_bagging.bagging": ("Bagging",),
    "_boosting.adaboost": ("AdaBoost",),
    "_boosting.gradient": ("GradientBoosting",),
    "_combine.voting": ("Voting",),
    "_combine.stacking": ("Stacking",),
}


class _OldRecord:
    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


class _Stamp:
    """What an old pickle's `_format` becomes."""

    def __init__(self, version: int, written_by: str) -> None:
        check_format_version(version, written_by)


def keep_old_names(exported: Mapping[str, Any]) -> None:
    """Lets `pickle` find whatever has since been moved or renamed."""
    found: list[tuple[str, str, Any]] = [("_files.version", "check_version", _Stamp)]
    found += [(module, name, _OldRecord) for name, module in _RECORDS.items()]
    for module, families in _ESTIMATORS.items():
        names = [family + task for family in families for task in ("Classifier", "Regressor")]
        found += [(module, name, exported[name]) for name in names]
    for module, name, value in found:
        path = f"rboost.{module}"
        vars(sys.modules.setdefault(path, ModuleType(path))).setdefault(name, value)


def upgraded_state(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """A pickle's state as it is today. One that is not of version 1 comes back as it is."""
    is_old = isinstance(state.get("_format"), _Stamp) or "_numbered_columns" in state
    if "_fitted" in state or not (is_old or hasattr(state.get("_schema"), "special")):
        return state
    return state_of(kind, _content(kind, state))


def file_kinds(estimators: Mapping[str, type], build: Callable[..., Any]) -> dict[str, Kind]:
    """The types of an old file that differ. `build(kind, **content)` makes an estimator."""

    def estimator(kind: type, parameters: Any, attributes: Any, **core: Any) -> Any:
        state = attributes | {f"_{name}": value for name, value in core.items()}
        return build(kind, **_content(kind, state) | {"parameters": parameters})

    kinds = {f"rboost.{name}": Kind(vars, _OldRecord) for name in _RECORDS}
    return kinds | {
        name: Kind(vars, functools.partial(estimator, kind)) for name, kind in estimators.items()
    }


def _content(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """Each private attribute moves to its place in the content."""
    state, fit = dict(state), {}
    for name in ("_format", "_cache"):
        state.pop(name, None)
    for name in ("_numbered_columns", "_schema"):
        if name in state:
            fit["schema"] = _schema(state.pop(name))
            break
    if "_layouts" in state:
        fit["inputs"] = [dict(vars(layout)) for layout in state.pop("_layouts")]
        fit["input_names"] = state.pop("_answer_names")
    if "_classes" in state:
        fit |= {"model": state.pop("_model"), "classes": state.pop("_classes")}
    if "_batches" in state:
        fit["batches"] = [_batch(batch) for batch in state.pop("_batches")]
        fit |= {"members": state.pop("_members", None), "template": state.pop("_template", None)}
    if "_recipe" in state:
        fit |= {
            "booster_params": state.pop("_recipe"),
            "history": state.pop("_history"),
            "phases": [
                {"first_round": first, "tree_params": _tree_params(spec)}
                for first, spec in state.pop("_specs")
            ],
            "init": state.pop("_init", None),
            "validation_fraction": state.pop("_set_aside", None),
            "foreign_model": _foreign_model(state.pop("_foreign", None)),
        }
    return content_of(kind, state) | fit


def _schema(old: Any) -> Any:
    if old is None:
        return None
    added = {"types": None, "by_order": False, "ordered": False}
    return {
        **_fields(old, "n_features", "labels", "labels_optional"),
        "special": [
            _fields(column, "index", "kind", "categories") | added for column in old.special
        ],
        "used": None,
    }


def _tree_params(old: Any) -> Any:
    return None if old is None else dict(vars(old))


def _batch(old: Any) -> dict[str, Any]:
    sampling = dict(vars(old.draws))
    sampling["row_fraction"] = sampling.pop("row_share")
    return {
        **_fields(old, "start", "stop", "seed"),
        "sampling": sampling,
        "tree_params": _tree_params(old.spec),
        "sharded": vars(old).get("in_shares", False),
        # Without a checksum, a batch keeps its rows' weights, as it did.
        "weights_checksum": None,
        "drew_by_weight": False,
    }


def _foreign_model(old: Any) -> Any:
    if old is None:
        return None
    return {
        **_fields(old, "template", "rule", "n_training_rows", "base", "temperatures"),
        "rounds": [[dict(vars(member)) for member in members] for members in old.rounds],
        "combine": "median" if old.rule.startswith("r2_") else "sum",
        "link": {"kind": old.link.kind, "smoothing": old.link.smoothing},
    }


def _fields(old: Any, *names: str) -> dict[str, Any]:
    return {name: vars(old)[name] for name in names}
