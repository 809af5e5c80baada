"""Models under their default settings, and their test loss."""

from functools import partial
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from benches.accuracy.columns import text_columns, with_columns
from benches.data import Data
from benches.jobs import WARM_UP_ROWS
from benches.measurement import Measurement, measure

# Each of rboost's families, with the name of its classes before "Classifier" or "Regressor".
FAMILIES = {
    "rboost, tree": "DecisionTree",
    "rboost, forest": "RandomForest",
    "rboost, extra trees": "ExtraTrees",
    "rboost, AdaBoost": "AdaBoost",
    "rboost, gradient boosting": "GradientBoosting",
    "rboost, histogram boosting": "HistGradientBoosting",
}
PEERS = ("constant", "lightgbm", "catboost")


def evaluate(name: str, data: Data, threads: int, n_seeds: int) -> Measurement:
    """The best fit time over the seeds, with each seed's test loss as a score."""
    data = _as_accepted_by(name, data)
    # A process's first fit pays for late imports, which are nothing beside CatBoost's fit.
    if name != "catboost":
        few = data.head(WARM_UP_ROWS)
        _default_model(name, data, threads, 0).fit(few.X, few.y)
    times, losses = [], []
    for seed in range(n_seeds):
        model = _default_model(name, data, threads, seed)
        times.append(measure(partial(model.fit, data.X, data.y)).seconds or 0)
        losses.append(data.test_loss(model))
    return Measurement(min(times), scores=tuple(losses))


def _as_accepted_by(name: str, data: Data) -> Data:
    match name:
        case "lightgbm":
            return with_columns(data, text_columns(data), lambda text: text.astype("category"))
        case "catboost":
            return with_columns(data, text_columns(data), lambda text: text.fillna(""))
    return data


def _default_model(name: str, data: Data, threads: int, seed: int) -> Any:
    role = "Classifier" if data.n_classes else "Regressor"
    match name:
        case "constant":
            return DummyClassifier() if data.n_classes else DummyRegressor()
        case "lightgbm":
            import lightgbm

            return getattr(lightgbm, f"LGBM{role}")(n_jobs=threads, random_state=seed, verbose=-1)
        case "catboost":
            import catboost

            return getattr(catboost, f"CatBoost{role}")(
                cat_features=text_columns(data),
                thread_count=threads,
                random_state=seed,
                verbose=False,
                allow_writing_files=False,
            )
    import rboost

    return getattr(rboost, FAMILIES[name] + role)(n_jobs=threads, random_state=seed)
