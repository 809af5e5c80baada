"""Chooses how a model is fitted on a cluster."""

from typing import Any

from dask import is_dask_collection
from distributed import Client, get_client

from .._bagging import Bag, BagFit
from .._parameters import NONE, has_methods, integer
from ._by_members import fit_by_members
from ._by_shards import fit_by_shards
from ._on_one_worker import fit_on_one_worker
from ._partitions import Partitions
from ._run import Run


def fit[Model](
    model: Model,
    X: Any,
    y: Any,
    client: Any = None,
    *,
    sample_weight: Any = None,
    n_shares: int | None = None,
    **fit_params: Any,
) -> Model:
    """Fit `model` on a Dask cluster, and return it as an ordinary fitted model.

    Parameters
    ----------
    model : estimator
        Forests, extra trees and bagging are spread over the workers. Any other model is fitted on
        one worker, and needs its data in memory.
    X, y, sample_weight
        Whatever `model.fit` takes, or Dask arrays or data frames with matching partitions.
    client : distributed.Client, optional
        By default, the current one.
    n_shares : int, optional
        For partitioned data: into how many random shards the rows are dealt. Each tree sees one.
        By default, the fewest that fit in the workers' memory. One shard gives the model of a
        local fit.
    **fit_params
        Further arguments of `model.fit`. A fit that has any runs on one worker.
    """
    if not has_methods("fit").allows(model):
        raise TypeError(f"model must be an estimator with a fit method; got {model!r}.")
    if not (NONE | integer(1)).allows(n_shares):
        raise ValueError(f"n_shares must be None or an integer from 1 up; got {n_shares!r}.")
    bag_fit = BagFit(model) if isinstance(model, Bag) else None

    if is_dask_collection(X):
        bag_fit = _of_trees(model, bag_fit, fit_params)
        partitions = Partitions(X, y, sample_weight)
        with Run(_usable(client), model) as run:
            fit_by_shards(run, bag_fit, partitions, n_shares)
        return model

    if n_shares is not None:
        raise ValueError("n_shares applies only to a Dask array or data frame; X is in memory.")
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    for name, value in {"y": y, **weights, **fit_params}.items():
        if is_dask_collection(value):
            raise TypeError(f"X is in memory, but {name} is partitioned; pass {name}.compute().")
    with Run(_usable(client), model) as run:
        if bag_fit is not None and not fit_params:
            fit_by_members(run, bag_fit, X, y, sample_weight)
        else:
            fit_on_one_worker(run, model, X, y, weights | fit_params)
    return model


def _usable(client: Client | None) -> Client:
    if client is None:
        try:
            client = get_client()
        except ValueError as error:
            raise ValueError(
                "There is no Dask client. Pass client=, or start one first: "
                "distributed.Client() runs a cluster on this machine."
            ) from error
    if not isinstance(client, Client):
        raise TypeError(f"client must be a distributed.Client; got {type(client).__name__}.")
    if client.asynchronous:
        raise ValueError("fit waits for its result, so it cannot use an asynchronous client.")
    return client


def _of_trees(model: Any, bag_fit: BagFit | None, fit_params: dict[str, Any]) -> BagFit:
    name = type(model).__name__
    if bag_fit is None:
        reason = (
            "it needs all the rows in one place (each round of a booster, for one, depends on "
            "every row's result in the round before)"
        )
    elif bag_fit.spec is None:
        reason = "its members are not decision trees, and only trees are merged across shares"
    elif fit_params:
        raise TypeError(f"A fit on partitioned data does not take {', '.join(fit_params)}.")
    else:
        return bag_fit
    raise ValueError(
        f"{name} cannot be fitted on partitioned data: {reason}. Pass X.compute() and "
        "y.compute() if they fit in memory, or use a forest."
    )
