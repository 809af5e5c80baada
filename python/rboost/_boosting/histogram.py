"""Histogram gradient boosting: Newton steps on trees that split between bins of each feature."""

from collections.abc import Iterator
from typing import Any, ClassVar, override

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from .._docstrings import document_parameters
from .._fitted import log_proba
from .._parameters import CALLABLE, NONE, instance_of, number, one_of
from .._runtime import RandomState
from .._types import Array
from .docstrings import SHARED
from .histogram_base import HistGradientBoosting
from .losses import Loss, LossFunction

_DOCUMENTATION = {
    "learning_rate": SHARED["learning_rate"],
    "max_iter": """int
        The most rounds. `n_iter_` is the number grown, and `stop_reason_` says why.""",
    "min_samples_leaf": """int
        The fewest rows in a leaf.""",
    "l1_regularization": """float
        The penalty on the size of the leaves' values, which sets weak ones to 0.""",
    "l2_regularization": """float
        The penalty on the squares of the leaves' values.""",
    "max_features": """float
        The fraction of the features that is drawn for each split.""",
    "subsample": """float
        Each row's chance to take part in a round.""",
    "max_bins": """int
        The most bins for a feature's values, up to 255. Missing values have one more.""",
    "interaction_cst": """{"pairwise", "no_interactions"}, list of groups, or None
        Which features may share a path from the root: any two, only one, or those of one group.
        A group holds indices or column names. The features in no group form one more.""",
    "warm_start": """bool
        Whether `fit` keeps the rounds it has and adds to them, up to `max_iter`.""",
    "early_stopping": """"auto" or bool
        Whether to stop once the score no longer rises. "auto" does so above 10,000 rows or with
        `X_val`; but if `loss` is a function, only with a `scoring` other than "loss".""",
    "scoring": """"loss", a scorer or its name, or None
        What early stopping watches. None is the accuracy or R². If `loss` is a function, "loss"
        stands for the default loss.""",
    "validation_fraction": """float, int or None
        The fraction or number of rows set aside for early stopping, unless `fit` is given
        `X_val`. None watches the training rows.""",
    "n_iter_no_change": """int
        Early stopping ends the fit after this many rounds in a row without a gain of `tol`.""",
    "tol": """float
        The least rise in the score that counts. For a regressor it is a fraction of the score, so
        that the units of y do not matter.""",
}


@document_parameters(
    **_DOCUMENTATION,
    loss=""""log_loss" or function
        The loss to lower. A function takes each row's index into `classes_` and the scores of
        `decision_function`, and returns unweighted gradients and hessians in the scores' shape.""",
    class_weight="""dict, "balanced" or None
        A weight per label, which multiplies `sample_weight`. "balanced" gives all classes the
        same total weight.""",
)
class HistGradientBoostingClassifier(ClassifierMixin, HistGradientBoosting):
    """A sum of trees on binned features that scores each class.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number.
    estimators_ : ndarray of shape (n_iter_, n_trees_per_iteration_)
    n_iter_, n_trees_per_iteration_ : int
    do_early_stopping_ : bool
    stop_reason_ : str
        "max_iter", "early_stopping" or "truncated".
    train_loss_, validation_loss_ : ndarray of shape (n_iter_,)
        The loss after each round on the training rows, and on the validation rows if there are any.
    train_score_, validation_score_ : ndarray of shape (n_iter_ + 1,)
        What `scoring` gave before the first round and after each; higher is better. Empty without
        early stopping, or without such rows.
    is_categorical_, feature_importances_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _constraints: ClassVar = {
        **HistGradientBoosting._constraints,
        "loss": one_of("log_loss") | CALLABLE,
        "class_weight": NONE | one_of("balanced") | instance_of(dict),
    }

    def __init__(
        self,
        loss: str | LossFunction = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int | None = None,
        random_state: RandomState = None,
        class_weight: Any = None,
        l1_regularization: float = 0.0,
        subsample: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _loss(self) -> Loss:
        return Loss.of(self.loss, "log_loss")

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """The class with the largest `predict_proba`; the first in `classes_` if several tie."""
        fitted = self._fitted
        if offset is None:
            return fitted.predict_labels(X, self.n_jobs)
        return fitted.last_stage(X, self.n_jobs, offset).labels(fitted.classes[0])

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Each class's probability, in the order of `classes_`."""
        if offset is None:
            return self._fitted.predict_proba(X, self.n_jobs)
        return self._fitted.last_stage(X, self.n_jobs, offset).predictions()

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Any:
        """The logarithm of `predict_proba`."""
        return log_proba(self.predict_proba(X, offset=offset))

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """A score per class; for two classes, the log-odds of the second."""
        fitted = self._fitted
        return fitted.decisions(fitted.last_stage(X, self.n_jobs, offset).scores)

    @override
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The accuracy of `predict`."""
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`predict` after each round."""
        fitted = self._fitted
        return (stage.labels(fitted.classes[0]) for stage in fitted.stages(X, self.n_jobs, offset))

    def staged_predict_proba(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return (stage.predictions() for stage in self._fitted.stages(X, self.n_jobs, offset))

    def staged_decision_function(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`decision_function` after each round."""
        fitted = self._fitted
        stages = fitted.stages(X, self.n_jobs, offset)
        return (fitted.decisions(stage.scores.copy()) for stage in stages)


@document_parameters(
    **_DOCUMENTATION,
    loss="""str or function
        The loss to lower: "squared_error", "absolute_error", "huber", "quantile"; or with scores
        that are the logarithm of the prediction, "poisson", "gamma" or "tweedie". A function takes
        y and the predictions, and returns each row's unweighted gradient and hessian.""",
    quantile="""float or None
        The quantile that "quantile" predicts. For "huber", that of the errors beyond which the
        loss is linear, or 0.9.""",
    power="""float
        The power of "tweedie", from 1 (as "poisson") to 2 (as "gamma").""",
)
class HistGradientBoostingRegressor(RegressorMixin, HistGradientBoosting):
    """A sum of trees on binned features, each fitted to what the earlier ones left.

    {parameters}

    Attributes
    ----------
    Those of `HistGradientBoostingClassifier`, less `classes_` and `n_classes_`.
    """

    _constraints: ClassVar = {
        **HistGradientBoosting._constraints,
        "loss": one_of(
            "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
        )
        | CALLABLE,
        "quantile": NONE | number(0.0, 1.0, "[]"),
        "power": number(1.0, 2.0, "[]"),
    }

    quantile: float | None
    power: float

    def __init__(
        self,
        loss: str | LossFunction = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int | None = None,
        random_state: RandomState = None,
        power: float = 1.5,
        l1_regularization: float = 0.0,
        subsample: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @override
    def _loss(self) -> Loss:
        return Loss.of(self.loss, "squared_error", self.quantile, self.power)

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """The predicted value of each row."""
        if offset is None:
            return self._fitted.predict_values(X, self.n_jobs)
        return self._fitted.last_stage(X, self.n_jobs, offset).predictions().ravel()

    @override
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R² of `predict`."""
        return float(r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def staged_predict(self, X: Any, *, offset: Any = None) -> Iterator[Array]:
        """`predict` after each round."""
        stages = self._fitted.stages(X, self.n_jobs, offset)
        return (stage.predictions().ravel() for stage in stages)
