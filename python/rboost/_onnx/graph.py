"""A small builder of ONNX graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from .._core import __version__
from .._errors import UnusableError

ML = "ai.onnx.ml"
# The oldest versions with TreeEnsemble, the one tree operator with float64 sums and category sets.
_IR_VERSION, _OPSETS = 10, {"": 21, ML: 5}
# Protobuf's limit on a message, and more than a step or a value takes besides its name and data.
_LARGEST_MESSAGE, _OVERHEAD = 2**31 - 1, 512


def integer_size(value: int) -> int:
    """The bytes of an entry in an attribute's list of integers: a tag, then seven bits in each."""
    return 1 + max(1, -(-int(value).bit_length() // 7))


class Graph:
    """Values are known by their names. Inputs, outputs and steps all get different ones."""

    def __init__(self, name: str) -> None:
        self.proto = onnx.ModelProto(
            ir_version=_IR_VERSION,
            opset_import=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            producer_name="rboost",
            producer_version=__version__,
        )
        self.proto.graph.name = name
        self._taken = {""}
        self._size = 0

    def reserve(self, n_bytes: int, advice: str = "Use fewer features or smaller trees.") -> None:
        """Counts bytes that are about to be added, and refuses those that would not fit."""
        self._size += n_bytes
        if self._size > _LARGEST_MESSAGE:
            raise UnusableError(
                f"The model needs {self._size / 2**30:.1f} GiB or more in ONNX, whose limit is "
                f"2 GiB. {advice}"
            )

    def reserve_for(self, values: Any) -> None:
        array = np.asarray(values)
        size = array.nbytes
        if array.dtype == object:
            size += sum(len(text.encode()) for text in array.flat)
        self.reserve(size, "Use fewer or shorter labels and categories.")

    def _claim(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        # The name stands where its value is made, and again where it is used.
        self.reserve(_OVERHEAD + 2 * len(name.encode()))
        return name

    def input(self, name: str, dtype: Any, width: int) -> str:
        return self._declare(self.proto.graph.input, name, dtype, [width])

    def output(self, name: str, dtype: Any, row_shape: Sequence[int]) -> str:
        """Declares an output, which a later step must write `into`."""
        return self._declare(self.proto.graph.output, name, dtype, row_shape)

    def _declare(self, values: Any, name: str, dtype: Any, row_shape: Sequence[int]) -> str:
        name, element = self._claim(name), helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        values.append(helper.make_tensor_value_info(name, element, ["rows", *row_shape]))
        return name

    def constant(self, values: Any) -> str:
        self.reserve_for(values)
        name = self._claim(f"constant/{len(self._taken)}")
        self.proto.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def step(
        self, operator: str, *inputs: str, domain: str = "", into: str = "", **attributes: Any
    ) -> str:
        """Adds an operator, and returns its result. Arrays among the attributes become tensors.

        The caller reserves room for the attributes.
        """
        result = into or self._claim(f"{operator}/{len(self._taken)}")
        node = self.proto.graph.node.add(
            op_type=operator, domain=domain, input=inputs, output=[result]
        )
        for name, value in attributes.items():
            if isinstance(value, list):
                # `make_attribute` would test the type of each of millions of entries.
                node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=value)
            else:
                value = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
                node.attribute.append(helper.make_attribute(name, value))
        return result
