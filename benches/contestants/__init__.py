"""One adapter per library. Each imports its library only in the process that measures it."""

from benches.contestants.base import Contestant
from benches.contestants.boosters import CatBoost, LightGBM, OpenCV, XGBoost
from benches.contestants.estimators import Intelex, Rboost, ScikitLearn
from benches.contestants.forests import Biosphere, Ranger, Yggdrasil
from benches.contestants.histogram import (
    LightGBMHistogram,
    RboostHistogram,
    ScikitLearnHistogram,
    XGBoostHistogram,
)
from benches.contestants.runtimes import Daal, OnnxRuntime, Shap, Treelite

CONTESTANTS: dict[str, type[Contestant]] = {
    "rboost": Rboost,
    "sklearn": ScikitLearn,
    "intelex": Intelex,
    "biosphere": Biosphere,
    "ydf": Yggdrasil,
    "ranger": Ranger,
    "opencv": OpenCV,
    "lightgbm": LightGBM,
    "xgboost": XGBoost,
    "catboost": CatBoost,
    "daal4py": Daal,
    "onnxruntime": OnnxRuntime,
    "treelite": Treelite,
    "shap": Shap,
    "rboost, histogram": RboostHistogram,
    "sklearn, histogram": ScikitLearnHistogram,
    "lightgbm, histogram": LightGBMHistogram,
    "xgboost, histogram": XGBoostHistogram,
}
