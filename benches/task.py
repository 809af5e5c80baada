"""What a contestant is asked to train."""

from dataclasses import dataclass, field
from typing import Any, Literal

type Kind = Literal[
    "DecisionTree", "RandomForest", "ExtraTrees", "Bagging", "AdaBoost", "GradientBoosting",
    "HistGradientBoosting", "Voting", "Stacking", "GridSearch",
]  # fmt: skip


@dataclass(frozen=True)
class Task:
    """An estimator on a workload, whose target decides between classifier and regressor.

    Attributes
    ----------
    size : int
        Trees in a bag, or rounds of a booster.
    params : dict
        Further parameters, as scikit-learn names them; `tree_params` are a weak learner's.
    interface : str
        A key of `INTERFACES`; empty lets each contestant have the layout that it prefers.
    max_rows : int or None
        Train on the first rows only.
    threads : int
        0 takes the number from the command line.
    """

    kind: Kind
    workload: str
    size: int = 100
    depth: int | None = None
    params: dict[str, Any] = field(default_factory=dict)
    tree_params: dict[str, Any] = field(default_factory=dict)
    interface: str = ""
    max_rows: int | None = None
    threads: int = 0

    @property
    def boosted(self) -> bool:
        """Whether the trees are grown one after another."""
        return self.kind in ("AdaBoost", "GradientBoosting", "HistGradientBoosting")
