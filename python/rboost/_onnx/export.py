"""A fitted estimator as an ONNX graph: inputs, trees, link and outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from .._core import Model
from .._errors import UnusableError
from .._fitted import Fitted
from .._types import Array
from .graph import Graph
from .inputs import add_inputs
from .trees import add_scores


def to_onnx(fitted: Fitted, dtype: Any) -> onnx.ModelProto:
    model = fitted.additive_model("exported to ONNX")
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise UnusableError(f"dtype must be float32 or float64; got {dtype!r}.")
    graph, classes = Graph(fitted.owner), fitted.classes
    # Outputs come first, so that they keep their names whatever the columns are called.
    outputs = _class_outputs(graph, classes)
    row_shape = [] if model.n_outputs == 1 else [model.n_outputs]
    prediction = "" if classes else graph.output("prediction", np.float64, row_shape)

    matrix, places = add_inputs(graph, fitted.schema, np.dtype(dtype))
    linked = _add_link(graph, model, add_scores(graph, model, matrix, places))

    if not classes:
        graph.step("Reshape", linked, graph.constant([-1, *row_shape]), into=prediction)
    start = 0
    for labels, label_name, proba_name in outputs:
        bounds = [graph.constant([bound]) for bound in (start, start + len(labels))]
        proba = graph.step("Slice", linked, *bounds, graph.constant([1]), into=proba_name)
        likeliest = graph.step("ArgMax", proba, axis=1, keepdims=0)
        graph.step("Gather", graph.constant(labels), likeliest, into=label_name)
        start += len(labels)
    return graph.proto


def _class_outputs(graph: Graph, classes: Sequence[Array]) -> list[tuple[Array, str, str]]:
    """Per output of a classifier: its labels, and the names of its two results."""
    outputs = []
    for index, output_classes in enumerate(classes):
        labels, suffix = _label_tensor(output_classes), f"_{index}" if len(classes) > 1 else ""
        label_name = graph.output(f"label{suffix}", labels.dtype, [])
        proba_name = graph.output(f"probabilities{suffix}", np.float64, [len(labels)])
        outputs.append((labels, label_name, proba_name))
    return outputs


def _label_tensor(labels: Array) -> Array:
    if labels.dtype.kind in "biuf" and labels.itemsize <= 8:
        return labels.astype(labels.dtype.newbyteorder("="))
    for label in labels:
        if not isinstance(label, str):
            raise UnusableError(
                f"ONNX has no type for labels such as {label!r}. Fit on numbers or on text."
            )
    return np.array([str(label) for label in labels], object)


def _add_link(graph: Graph, model: Model, scores: str) -> str:
    temperature = model.temperatures[-1] if model.n_rounds else 1.0
    if model.link_kind == "identity":
        return scores
    if model.link_kind == "log":
        return graph.step("Exp", scores)
    scores = graph.step("Div", scores, graph.constant(temperature))
    if model.link_kind == "logistic":
        # The softmax of (0, score) keeps tiny probabilities, which onnxruntime's Sigmoid rounds.
        scores = graph.step("Pad", scores, graph.constant([0, 1, 0, 0]))
    proba = graph.step("Softmax", scores, axis=1)
    if not model.smoothing:
        return proba
    proba = graph.step("Mul", proba, graph.constant(1 - model.smoothing))
    return graph.step("Add", proba, graph.constant(model.smoothing / max(2, model.n_outputs)))
