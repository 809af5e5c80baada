"""Decision trees, forests and boosting, as scikit-learn estimators."""

from importlib import import_module
from types import ModuleType

from ._bagging import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ._boosting import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from ._combine import StackingClassifier, StackingRegressor, VotingClassifier, VotingRegressor
from ._core import __version__
from ._describe import export_text, to_networkx
from ._explain import Explanation
from ._files import version1 as _version1
from ._files.content import restore
from ._files.models import load
from ._tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Explanation",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "__version__",
    "export_text",
    "load",
    "restore",
    "to_networkx",
]

_version1.keep_old_names(globals())


def __getattr__(name: str) -> ModuleType:
    """Imports a subpackage on first use, so that `import rboost` needs none of the extras."""
    if name in ("dask", "datasets", "labels", "plot"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
