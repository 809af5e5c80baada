"""The record of a bag's fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, override

import numpy as np

from .._core import member_seed
from .._files.fields import GIVEN, LIST, list_of, optional
from .._fitted import FITTED, Fitted
from .._tree import LazyMembers, TreeSpec, fitted_member, unfitted_tree
from .._types import Array
from .plan import BATCH, Batch, member_features


@dataclass(frozen=True, eq=False)
class FittedBag(Fitted):
    """`batches` tell how each member came about. Only foreign `members` have a `template`."""

    batches: list[Batch]
    members: list[Any] | None = None
    template: Any = None

    @override
    def for_storage(self, attributes: Mapping[str, Any]) -> Self:
        if "oob_score_" in attributes or all(
            batch.sampling.weights is None for batch in self.batches
        ):
            return self
        return replace(self, batches=[batch.without_weights() for batch in self.batches])

    @property
    def estimator(self) -> Any:
        if self.members is not None:
            return self.template
        return unfitted_tree(_member_spec(self.batches[-1]))

    @cached_property
    def drawn_features(self) -> list[Array | None]:
        """Each member's features; None if it has all of them, in order."""
        return [features for batch in self.batches for features in member_features(batch)]

    @cached_property
    def feature_indices(self) -> list[Array]:
        every_feature = np.arange(self.schema.n_features)
        return [every_feature if drawn is None else drawn for drawn in self.drawn_features]

    @cached_property
    def estimators(self) -> Sequence[Any]:
        if self.members is not None:
            return self.members
        # The closure leaves `self` out, so that no cycle keeps the trees in memory.
        model, schema, classes, drawn = self.trees, self.schema, self.classes, self.drawn_features
        origins = [batch for batch in self.batches for _ in range(batch.start, batch.stop)]

        def build(index: int) -> Any:
            batch, features = origins[index], drawn[index]
            return fitted_member(
                model,
                index,
                _member_spec(batch),
                schema,
                classes,
                features=None if features is None else features.tolist(),
                random_state=member_seed(batch.seed, index),
            )

        return LazyMembers(len(origins), build)


FITTED_BAG = FITTED.extended(
    FittedBag, batches=list_of(BATCH), members=optional(LIST), template=GIVEN
)


def _member_spec(batch: Batch) -> TreeSpec:
    assert batch.spec is not None
    # The class weights went into the draws, so a member has none of its own.
    return replace(batch.spec, class_weight=None)
