"""A model that cannot be split, such as a booster, is fitted whole on one worker."""

import copy
from collections import deque
from typing import Any

from sklearn import config_context, get_config

from .._base import TreeModel
from .._boosting.histogram_base import HistGradientBoosting
from .._parameters import is_integer
from .._runtime import draw_seed
from ._broadcast import Broadcast
from ._run import Call, Run


def fit_on_one_worker(run: Run, model: Any, X: Any, y: Any, params: dict[str, Any]) -> None:
    sent = model
    if isinstance(model, TreeModel):
        model._check_parameters()
        if not (getattr(model, "warm_start", False) and model.__sklearn_is_fitted__()):
            sent = with_seed(model, draw_seed(model.random_state))
    broadcast = run.send((sent, X, y, params, get_config()))
    limit = "max_iter" if isinstance(model, HistGradientBoosting) else "n_estimators"
    n_rounds: Any = getattr(model, limit, None)
    units, unit = (n_rounds, "round") if is_integer(n_rounds) else (1, "model")
    with run.progress(units, unit) as progress:
        [fitted] = run.one_per_worker(deque([Call(_fit, (broadcast,), units)]), progress)
    adopt(model, fitted)


def _fit(broadcast: Broadcast) -> Any:
    model, X, y, params, config = broadcast.open()
    with config_context(**config):
        model.fit(X, y, **params)
    return model


def with_seed(model: Any, seed: int) -> Any:
    """A copy to send. A seed drawn on a worker would ignore the caller's random generator."""
    sent = copy.copy(model)
    sent.random_state = seed
    return sent


def adopt(model: Any, fitted: Any) -> None:
    """Gives the caller's model the state of its fitted copy, all at once."""
    kept = {"random_state": model.random_state} if isinstance(model, TreeModel) else {}
    model.__dict__ = vars(fitted) | kept
