"""The Rust engine. Private: the estimators are the public interface.

Long calls release the GIL, call `progress(units_done)` about every 50 ms on the calling thread,
and stop on Ctrl-C or when `progress` raises. Bad values raise ValueError and impossible
allocations MemoryError. Arrays other than a dense `Matrix` must be C-contiguous.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "LIMITS",
    "Booster",
    "Dataset",
    "HistogramBooster",
    "HistogramSettings",
    "Link",
    "Model",
    "Objective",
    "RunningMedian",
    "Sampling",
    "Target",
    "TreeSettings",
    "__version__",
    "calibrated",
    "contributions",
    "grow_forest",
    "log",
    "member_seed",
    "needs_groups",
    "order_categories",
    "out_of_bag",
    "permutation_importance",
    "scores_of",
    "weighted_median",
]

type _Floats = NDArray[np.float64]
type _Indices = NDArray[np.uint32]
type _Progress = Callable[[int], object] | None

# CSR without duplicate entries: (data, indices, indptr, number of columns).
type _Csr = tuple[NDArray[np.float32] | _Floats, NDArray[np.int32], NDArray[np.int64], int]
# Dense: two-dimensional, aligned, native byte order, any strides. NaN is missing.
# A categorical column holds the codes 0, 1, 2...
type _Matrix = NDArray[np.float32] | _Floats | _Csr

__version__: str
# The largest supported "rows", "columns", "classes", "categories" (per column) and "nodes".
LIMITS: dict[str, int]

@final
class Dataset:
    """Ranked columns, which own their memory. `rows` selects and orders the rows of `x`.

    With `random_splits`, it serves only settings that have them, and serves those faster.
    """

    def __new__(
        cls,
        x: _Matrix,
        categorical: Sequence[int],
        n_threads: int,
        rows: _Indices | None = None,
        *,
        random_splits: bool = False,
    ) -> Self: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_features(self) -> int: ...

@final
class Target:
    """What the trees learn, as (rows, outputs) arrays.

    A model of classes has a column for each class of each output, outputs side by side.
    """

    @staticmethod
    def classes(codes: _Indices, n_classes: Sequence[int]) -> Target: ...
    @staticmethod
    def values(y: _Floats) -> Target: ...

@final
class TreeSettings:
    """scikit-learn's tree parameters, with fractions and names resolved to counts.

    `max_features` counts among the member's own features. `monotonic` has one of -1, 0 and 1 per
    column of the data set, and for two classes constrains the second class's share.
    """

    def __new__(
        cls,
        *,
        criterion: Literal["gini", "entropy", "squared_error", "poisson", "absolute_error"],
        random_splits: bool = False,
        max_depth: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic: Sequence[int] | None = None,
    ) -> Self: ...

@final
class Sampling:
    """How each member of a bag gets its rows and features; the defaults take them all.

    Rows of weight 0 are never drawn. `row_share` scales the number of draws (rounded down, at
    least 1). With `bootstrap`, light rows are drawn less often and heavy rows count more.
    `balance` then gives every class of the drawn rows the same total weight.
    """

    def __new__(
        cls,
        n_rows: int,
        n_features: int,
        *,
        weights: _Floats | None = None,
        bootstrap: bool = False,
        row_share: float = 1.0,
        features_drawn: int | None = None,
        bootstrap_features: bool = False,
        balance: bool = False,
    ) -> Self: ...
    @property
    def n_draws(self) -> int: ...
    def rows(self, seed: int, member: int) -> tuple[_Indices, _Floats]:
        """The member's draws, with repeats, and the weight of each draw."""
    def features(self, seed: int, member: int) -> _Indices: ...

@final
class Link:
    """Turns scores into predictions. `logistic` makes two columns of one.

    Probabilities are `(1 - smoothing) * link(scores / temperature) + smoothing / K`.
    """

    def __new__(
        cls, kind: Literal["identity", "logistic", "softmax", "log"], smoothing: float = 0.0
    ) -> Self: ...
    @property
    def kind(self) -> Literal["identity", "logistic", "softmax", "log"]: ...
    @property
    def smoothing(self) -> float: ...
    def apply(self, scores: _Floats, temperature: float) -> _Floats: ...

@final
class Model:
    """Trees, a rule that combines their leaves, and a link. Immutable; parts share their trees.

    Trees come in rounds: one tree each in a bag, one or one per class in a booster.
    Nodes are numbered depth first, left before right.
    """

    @property
    def n_features(self) -> int: ...
    @property
    def n_outputs(self) -> int: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def n_rounds(self) -> int: ...
    @property
    def combine(self) -> Literal["sum", "mean", "median"]: ...
    @property
    def link(self) -> Link: ...
    @property
    def link_kind(self) -> Literal["identity", "logistic", "softmax", "log"]: ...
    @property
    def smoothing(self) -> float: ...
    @property
    def base(self) -> _Floats: ...
    @property
    def temperatures(self) -> _Floats:
        """Per round: the link's temperature for the model that ends there."""
    @property
    def tree_weights(self) -> _Floats: ...
    @property
    def node_counts(self) -> NDArray[np.int64]: ...
    def used_features(self) -> list[int]:
        """The features that some split reads, in rising order."""
    def scores(self, x: _Matrix, n_threads: int) -> _Floats:
        """(rows, outputs): the base plus the combined leaves."""
    def predict(self, x: _Matrix, n_threads: int) -> _Floats:
        """The scores through the link."""
    def predict_class(self, x: _Matrix, n_threads: int) -> NDArray[np.int64]:
        """The first largest column of `predict`."""
    def round_scores(self, x: _Matrix, start: int, stop: int, n_threads: int) -> _Floats:
        """(rounds, rows, outputs): what each round adds; unweighted for a median or a mean."""
    def apply(self, x: _Matrix, n_threads: int) -> NDArray[np.int64]:
        """(rows, trees): the node number of each row's leaf."""
    def decision_path(
        self, x: _Matrix, n_threads: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """CSR (indices, indptr) of the nodes passed, the trees' nodes side by side."""
    def shap(self, x: _Matrix, n_threads: int) -> tuple[_Floats, _Floats]:
        """SHAP values of `scores`, (rows, features, outputs), and the expected scores."""
    def importances(self, n_threads: int, normalise_trees: bool = True) -> _Floats:
        """Impurity decrease per feature, averaged by tree weight; sums to 1, or is all zero."""
    def truncated(self, n_rounds: int) -> Model: ...
    def with_hard_votes(self, n_classes: Sequence[int] | None) -> Model:
        """Each tree votes for its likeliest class of each output; `None` gives soft votes."""
    def member(self, index: int, features: Sequence[int] | None = None) -> Model:
        """One tree, unweighted, as a model of its own; `features` fits it to `x[:, features]`.

        Its leaves hold class proportions if it was fitted to classes, else the values it adds.
        """
    @staticmethod
    def concatenate(models: Sequence[Model]) -> Model: ...
    def tree_arrays(self, index: int) -> dict[str, NDArray[Any]]:
        """One tree's nodes as scikit-learn names them, and what it adds to the scores.

        Per node: `children_left`, `children_right`, `feature`, `threshold` (NaN at a categorical
        split), `missing_go_to_left`, `impurity`, `n_node_samples`, `weighted_n_node_samples`,
        `depth`. From `output_starts[node]` up to the next node's start, `outputs` are what a leaf
        adds to the scores `output_columns`, before its tree's weight; zeros are left out.
        `categories[category_starts[node]:category_starts[node + 1]]` are the codes that go the
        other way than missing values do; every other code goes with the missing values.
        """
    def node_values(self, index: int, nodes: _Indices) -> _Floats:
        """(nodes, columns): what the model `member(index)` holds at these rising nodes."""
    def pruning_path(self) -> tuple[_Floats, _Floats]:
        """The first tree's cost-complexity alphas, and its leaves' total impurity at each."""
    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """The whole model as flat arrays, each of the narrowest type that loses nothing."""
    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]]) -> Model:
        """The reverse of `to_arrays`; raises ValueError unless the arrays are a sound model."""

@final
class Booster:
    """A boosting rule with its training state. Rust drives it for trees, Python for others.

    `learning_rate` is part of the members' weights or outputs. `base` is the score before the
    first round: one output for a regressor or two classes (log-odds of the second), else one
    per class. Gradient rules start from `initial_scores`, (rows, outputs), if given, else from
    `base`; the AdaBoost rules take a `base` of zeros. `exponential` scores are
    half the log-odds, as in scikit-learn. `alpha` is the quantile of `huber` and `quantile`.
    """

    def __new__(
        cls,
        rule: Literal[
            "SAMME", "SAMME.R", "real", "gentle", "modest", "logit",
            "r2_linear", "r2_square", "r2_exponential",
            "squared_error", "absolute_error", "huber", "quantile", "log_loss", "exponential",
        ],
        target: Target,
        *,
        learning_rate: float,
        seed: int,
        weights: _Floats | None = None,
        base: Sequence[float] | None = None,
        initial_scores: _Floats | None = None,
        alpha: float = 0.9,
        subsample: float = 1.0,
    ) -> Self: ...  # fmt: skip
    @property
    def n_rounds(self) -> int: ...
    @property
    def members_per_round(self) -> int: ...
    @property
    def task_columns(self) -> int:
        """How many columns a member predicts: the classes of its task, or 1 for values."""
    @property
    def combine(self) -> Literal["sum", "median"]: ...
    @property
    def stop_reason(self) -> Literal["perfect_fit", "no_better_than_chance", "diverged"] | None:
        """Why no further round can be added. A round no better than chance is not kept."""
    @property
    def link(self) -> Link: ...
    @property
    def has_diverged(self) -> bool:
        """Whether the steps were so long that the rounds did harm, or nothing, in training."""
    def readings(self, start: int) -> list[tuple[float, float, float | None]]:
        """For an AdaBoost classifier, from round `start` on: the temperature for the training rows,
        the best class's mean lead, and in the rounds where the temperature was fitted, the loss.
        """
    def count_splits(self, n_rounds: int) -> int:
        """In the trees of the first `n_rounds` rounds."""
    def history(self) -> dict[str, _Floats]:
        """Per round added here (replayed ones are left out): `weight`, `temperature`, `error`
        (AdaBoost: the weighted error; gradient rules: the mean loss on the drawn rows) and, for
        gradient rules with `subsample`, `held_out_before` and `held_out_after`: the mean loss on
        the other rows. Losses are on the scale of scikit-learn's `train_score_`.
        """
    def grow(
        self,
        dataset: Dataset,
        settings: TreeSettings,
        n_rounds: int,
        n_threads: int,
        progress: _Progress = None,
    ) -> None:
        """Add up to `n_rounds` rounds of trees; repeated calls equal one longer call.

        Rules that fit values (logit, R2, gradient rules) need a regression criterion, the others
        a classification one. Rows ordered by class train fastest.
        """
    def replay(self, model: Model, x: _Matrix, n_rounds: int, n_threads: int) -> None:
        """Take over the next `n_rounds` rounds of `model`, as if grown here on the rows `x`."""
    def model(self, n_features: int) -> Model:
        """The grown and replayed rounds so far."""
    def sample_weights(self) -> _Floats:
        """The rows' weights for the next round, summing to 1; the mean over a round's members."""
    def task(self) -> tuple[_Floats, _Indices | _Floats]:
        """The next member's row weights, summing to 1, and its class codes or values.

        For R2 the weights are those of a weighted resample, zero for the rows not drawn.
        """
    def absorb(
        self, outputs: _Floats, groups: _Indices | None = None, monotonic: bool = False
    ) -> tuple[float, _Floats]:
        """Take a foreign member, fitted to `task()`, and return its weight and its table.

        Row i's prediction is `outputs[groups[i]]`, or `outputs[i]`: class probabilities or one
        value. The member adds `weight * table[group]` to the scores: to all of them, or where
        a round has several members, to the score of its place in the round. For a member with
        only hard predictions, pass the identity matrix with the predicted classes as groups and
        keep the table; see `needs_groups`. Without groups, the table of new rows is
        `contributions(rule, outputs, n_rows)`. With `monotonic`, the groups' scores keep the order
        of their outputs.
        """

@final
class Objective:
    """One of the gradient rules' losses, on fixed rows. Scores are (rows, outputs).

    `smoothing` is that of the link, for the log loss.
    """

    def __new__(
        cls,
        name: str,
        target: Target,
        weights: _Floats | None = None,
        *,
        alpha: float = 0.9,
        smoothing: float = 0.0,
    ) -> Self: ...
    def initial_scores(self) -> _Floats:
        """The best scores that are the same for every row."""
    def mean_loss(self, scores: _Floats) -> float:
        """In units that keep it finite for any y; `unscaled` gives it in those of y."""
    def unscaled(self, loss: float) -> float: ...
    def best_sharpness(self, scores: _Floats, offsets: _Floats) -> tuple[float, float]:
        """The s of at most 1 for which `s * scores + offsets` has the least loss, and that loss."""

@final
class RunningMedian:
    """Each row's weighted median over a growing list of members."""

    def __new__(cls, n_rows: int) -> Self: ...
    def add(self, values: _Floats, weight: float) -> _Floats: ...

def order_categories(
    codes: NDArray[np.float32], n_categories: int, target: Target, weights: _Floats | None
) -> tuple[_Indices, NDArray[np.float32]]:
    """The codes in the order of their target means, and the code that each row trains as."""

@final
class HistogramSettings:
    """`interactions` is the most features on a path, or the groups whose features may share one."""

    def __new__(
        cls,
        *,
        learning_rate: float,
        max_bins: int,
        max_leaf_nodes: int | None,
        max_depth: int | None,
        min_samples_leaf: int,
        l1_regularization: float,
        l2_regularization: float,
        max_features: float,
        subsample: float,
        seed: int,
        monotonic: Sequence[int] | None = None,
        interactions: int | Sequence[Sequence[int]] | None = None,
    ) -> Self: ...

# X and its chosen rows (None: all); then for each of those its target, its weight, and as
# (rows, outputs) its scores before the first round where they are not the base.
type _Examples = tuple[_Matrix, _Indices | None, Target, _Floats | None, _Floats | None]

@final
class HistogramBooster:
    """Second-order boosting on binned features. It keeps none of the arrays that it is given.

    `loss` names an `Objective`, and `parameter` is its quantile or power. A `categorical` column
    holds codes below 254. `first_round` numbers the first new round of a warm start.
    """

    def __new__(
        cls,
        loss: str,
        settings: HistogramSettings,
        training: _Examples,
        validation: _Examples | None = None,
        *,
        categorical: Sequence[int],
        base: Sequence[float],
        n_threads: int,
        parameter: float = 0.5,
        first_round: int = 0,
    ) -> Self: ...
    @property
    def n_rounds(self) -> int: ...
    def grow(self, n_rounds: int, progress: _Progress = None) -> None: ...
    def set_gradients(self, gradients: _Floats, hessians: _Floats) -> None:
        """Replaces the next round's unweighted derivatives, each (rows, outputs)."""

    def scores(self, *, validation: bool = False) -> _Floats:
        """The rows' current scores, as (rows, outputs)."""

    def losses(self, *, validation: bool = False) -> _Floats:
        """The mean loss before the first new round and after each, as (rounds + 1, 2).

        The first column is in a unit that cannot overflow, and the second in the caller's.
        """

    def model(self) -> Model:
        """The base and the new rounds."""

def member_seed(seed: int, member: int) -> int:
    """A seed below 2**31 for one member of an ensemble."""

def grow_forest(
    dataset: Dataset,
    target: Target,
    settings: TreeSettings,
    sampling: Sampling,
    seed: int,
    start: int,
    stop: int,
    n_threads: int,
    progress: _Progress = None,
) -> Model:
    """The mean of members `start` to `stop`; each depends only on `seed` and its number."""

def out_of_bag(
    model: Model, x: _Matrix, sampling: Sampling, seed: int, start: int, n_threads: int
) -> tuple[_Floats, _Indices]:
    """Per row, the summed leaves of the trees that did not draw it, and their count.

    The model's first tree is member `start`. Rows of weight 0 get a count of 0.
    """

def permutation_importance(
    model: Model, x: _Matrix, target: Target, sampling: Sampling, seed: int, n_threads: int
) -> _Floats:
    """(trees, features): the rise in each tree's weighted out-of-bag error (misclassification
    rate, or mean squared error) when a feature is shuffled; NaN if no row is out of its bag.
    """

def calibrated(model: Model, base: Sequence[float], temperatures: Sequence[float]) -> Model:
    """The same trees with another base and other temperatures."""

def scores_of(loss: str, probabilities: _Floats) -> _Floats:
    """The reverse of a classification loss's link."""

def log(values: Sequence[float] | _Floats) -> _Floats:
    """Natural logarithms with the same bits on every CPU; about -709 at 0."""

def needs_groups(rule: str) -> bool:
    """Whether a member's answers must fall into a few groups, as a tree's fall into leaves."""

def contributions(rule: str, outputs: _Floats, n_training_rows: int) -> _Floats:
    """The table that `Booster.absorb` makes of ungrouped outputs."""

def weighted_median(values: _Floats, weights: _Floats) -> _Floats:
    """Per row of (rows, members): the lowest value at which half the weight is reached."""
