"""What all boosters share: reading their rows, and the conditions of a warm start."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .._base import TreeModel
from .._input import (
    Schema,
    count_rows,
    read_features,
    read_foreign_features,
    read_foreign_training_features,
    read_training_features,
    read_weights,
)
from .._parameters import BOOLEAN, VERBOSE, number
from .._runtime import draw_seed
from .._tree import Ensemble, TreeSpec
from .._types import Array
from .fitted import FittedBooster, Phase
from .rows import Rows

# No fit gets this far, so a greater limit means the same and would overflow the engine's type.
MOST_ROUNDS = 2**31 - 1


class BaseBooster(Ensemble, TreeModel):
    _constraints: ClassVar = {
        **TreeModel._constraints,
        "warm_start": BOOLEAN,
        "verbose": VERBOSE,
        "tol": number(0.0),
    }

    learning_rate: float
    warm_start: bool
    verbose: int | None
    tol: float

    _fitted: FittedBooster

    @property
    def _earlier(self) -> FittedBooster | None:
        """The fit that a warm start adds to."""
        return getattr(self, "_fitted", None) if self.warm_start else None

    def _seed(self, rule: str, limit: str) -> int:
        """A new seed, or that of the earlier fit if `rule` and the parameter `limit` can go on."""
        if (earlier := self._earlier) is None:
            return draw_seed(self.random_state)
        n_rounds, most = earlier.rounds.n_rounds, getattr(self, limit)
        if most < n_rounds:
            raise ValueError(
                f"{limit}={most} must be larger or equal to the {n_rounds} "
                "rounds already fitted, when warm_start=True. Use truncated(n) for fewer."
            )
        if rule != earlier.rule:
            raise ValueError("The algorithm or loss cannot change during a warm start.")
        # The first seed keeps the validation rows the same, and out of every round's training.
        return int(earlier.booster_params["seed"])

    def _without_rounds(
        self,
        schema: Schema,
        classes: Sequence[Array],
        booster_params: dict[str, Any],
        phase: Phase,
        validation_fraction: float | None,
        init: Any = None,
    ) -> FittedBooster:
        """The record of this fit, with its `phase` after any earlier ones, and no rounds yet."""
        earlier = self._earlier
        fitted: FittedBooster = self._fitted_format.build(
            type(self).__name__,
            model=None,
            schema=schema,
            classes=classes,
            booster_params=booster_params,
            history={},
            phases=[*(earlier.phases if earlier else ()), phase],
            init=init,
            validation_fraction=validation_fraction,
            foreign_model=None,
        )
        return fitted

    def _read_training(
        self, X: Any, y: Any, weights: Any, spec: TreeSpec | None
    ) -> tuple[Rows, Schema]:
        earlier = self._earlier
        schema, classes = (earlier.schema, earlier.classes) if earlier else (None, None)
        read = read_foreign_training_features if spec is None else read_training_features
        categorical = self.categorical_features if spec is None else spec.categorical_features
        readable, schema, n_rows = read(X, categorical, type(self).__name__, schema)
        targets = self._read_targets(y, n_rows, known=classes)
        return Rows(X, readable, targets, read_weights(weights, n_rows)), schema

    def _read_validation(
        self,
        X: Any,
        y: Any,
        weights: Any,
        schema: Schema,
        classes: Sequence[Array],
        spec: TreeSpec | None,
    ) -> Rows | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise ValueError("Validation needs both X_val and y_val.")
        try:
            return self._read_rows(X, y, weights, schema, classes, spec is None)
        except ValueError as error:
            raise ValueError(f"The validation rows cannot be used. {error}") from error

    def _read_rows(
        self, X: Any, y: Any, weights: Any, schema: Schema, classes: Sequence[Array], foreign: bool
    ) -> Rows:
        read = read_foreign_features if foreign else read_features
        readable = read(X, schema, type(self).__name__)
        n_rows = count_rows(readable)
        targets = self._read_targets(y, n_rows, known=classes)
        return Rows(X, readable, targets, read_weights(weights, n_rows))

    def get_metadata_routing(self) -> Any:
        """What our methods ask of a router: weights and validation rows, unless told otherwise."""
        requests = super().get_metadata_routing()
        requests.fit.add_auto_request("X_val", "y_val", "sample_weight_val")
        return requests
