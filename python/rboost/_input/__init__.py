"""Turns users' features, targets and weights into what the engine reads."""

from .features import Matrix, as_array_or_csr, count_rows, read_features, read_training_features
from .foreign import copy_input_tags, read_foreign_features, read_foreign_training_features, take
from .schema import SCHEMA, Column, Schema
from .target_order import cross_fitted, recoded
from .targets import Targets, decode_labels, read_labels, read_values
from .weights import class_factors, read_weights, with_class_weight

__all__ = [
    "SCHEMA",
    "Column",
    "Matrix",
    "Schema",
    "Targets",
    "as_array_or_csr",
    "class_factors",
    "copy_input_tags",
    "count_rows",
    "cross_fitted",
    "decode_labels",
    "read_features",
    "read_foreign_features",
    "read_foreign_training_features",
    "read_labels",
    "read_training_features",
    "read_values",
    "read_weights",
    "recoded",
    "take",
    "with_class_weight",
]
