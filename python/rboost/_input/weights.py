"""Sample weights and class weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._errors import UnusableError
from .._types import Array
from .columns import rounded_floats
from .targets import Targets


def read_numbers(values: Any, name: str) -> Array:
    """An argument as float64, with NaN for what is missing."""
    try:
        given = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
        if given.dtype.kind in "cmM":
            raise TypeError(f"its type is {given.dtype}")
        return rounded_floats(given)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnusableError(f"{name} must hold real numbers: {error}.") from error


def read_weights(weights: Any, count: int, name: str = "sample_weight") -> Array | None:
    """`count` finite float64 weights, none negative and not all zero; None stays None."""
    if weights is None:
        return None
    floats = read_numbers(weights, name)
    if floats.ndim == 0:
        floats = np.full(count, floats)
    if floats.shape != (count,):
        raise ValueError(f"{name} must have the shape {(count,)}, but has {floats.shape}.")
    lowest, highest = floats.min(), floats.max()
    if not (lowest >= 0 and highest < np.inf):
        position = np.flatnonzero(~np.isfinite(floats) | (floats < 0))[0]
        raise ValueError(
            f"{name} must be finite and not negative, but entry {position} is {floats[position]}."
        )
    if highest == 0:
        raise ValueError(f"Every weight in {name} is zero; at least one must be positive.")
    return floats


def scaled(weights: Array | None) -> Array | None:
    """Huge weights would overflow their sum."""
    return None if weights is None else weights / weights.max()


def class_factors(class_weight: Any, classes: Array, codes: Array, weights: Array | None) -> Array:
    """One output's weight per class, from a mapping of labels or from a "balanced" preset."""
    if isinstance(class_weight, str):
        totals = np.bincount(codes, scaled(weights), len(classes))
        present = totals > 0
        factors = np.ones(len(classes))
        factors[present] = totals.sum() / (present.sum() * totals[present])
        return factors
    if not isinstance(class_weight, Mapping):
        raise UnusableError(f"class_weight must map labels to weights; got {class_weight!r}.")
    weight_of = dict.fromkeys(classes, 1.0)
    for label, weight in class_weight.items():
        if label not in weight_of:
            raise ValueError(
                f"class_weight has the key {label!r}, which is not among the classes of y: "
                f"{np.array2string(classes, separator=', ', threshold=20)}."
            )
        weight_of[label] = weight
    checked = read_weights(list(weight_of.values()), len(classes), "class_weight")
    assert checked is not None
    return checked


def with_class_weight(weights: Array | None, class_weight: Any, targets: Targets) -> Array | None:
    """The rows' weights times the weights of their classes, over all outputs."""
    if class_weight is None:
        return weights
    if isinstance(class_weight, str):
        per_output = [class_weight] * targets.n_outputs
    else:
        per_output = class_weight if isinstance(class_weight, list) else [class_weight]
    if len(per_output) != targets.n_outputs:
        raise ValueError(
            f"y has {targets.n_outputs} outputs, so class_weight must be 'balanced' or a list "
            f"of {targets.n_outputs} dicts."
        )
    product = np.ones(len(targets.values)) if weights is None else weights.copy()
    for output_weight, classes, codes in zip(
        per_output, targets.classes, targets.values.T, strict=True
    ):
        with np.errstate(over="ignore"):
            product *= class_factors(output_weight, classes, codes, weights)[codes]
    return read_weights(product, len(product), "sample_weight times class_weight")
