"""Single trees, and trees as the members of ensembles."""

from .estimators import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from .members import (
    TREES,
    Ensemble,
    LazyMembers,
    fitted_member,
    native_spec,
    seeded_clone,
    unfitted_tree,
)
from .spec import (
    CLASS_CRITERIA,
    TREE_CONSTRAINTS,
    TREE_PARAMS,
    VALUE_CRITERIA,
    TreeSpec,
    current_criterion,
)
from .view import Tree

__all__ = [
    "CLASS_CRITERIA",
    "TREES",
    "TREE_CONSTRAINTS",
    "TREE_PARAMS",
    "VALUE_CRITERIA",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Ensemble",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "LazyMembers",
    "Tree",
    "TreeSpec",
    "current_criterion",
    "fitted_member",
    "native_spec",
    "seeded_clone",
    "unfitted_tree",
]
