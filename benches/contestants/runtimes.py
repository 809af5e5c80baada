"""The libraries that run or explain a model that another one trained."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benches.contestants.base import Contestant
from benches.contestants.boosters import XGBoost
from benches.contestants.estimators import Rboost, ScikitLearn


class _Runtime(Contestant):
    def trained_by(self, trainer: type[Contestant], size: int, seed: int) -> Any:
        """Another contestant's model for the same task."""
        contestant = trainer(self.task, self.data)
        contestant.fit(size, seed)
        return contestant.model


class OnnxRuntime(_Runtime):
    """Runs rboost's own export, since skl2onnx does not import beside scikit-learn 1.10."""

    def fit(self, size: int, seed: int) -> None:
        import onnxruntime

        graph = self.trained_by(Rboost, size, seed).to_onnx(self.X.dtype)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = self.task.threads
        self.model = onnxruntime.InferenceSession(graph.SerializeToString(), settings)
        self._input = self.model.get_inputs()[0].name
        self._outputs = [output.name for output in self.model.get_outputs()]

    def predict(self, X: Any) -> Any:
        return self.model.run(self._outputs[:1], {self._input: X})[0]

    def predict_proba(self, X: Any) -> Any:
        return self.model.run(self._outputs[-1:], {self._input: X})[0]


class Treelite(_Runtime):
    """Treelite's own predictor, on scikit-learn's forest or XGBoost's booster."""

    def fit(self, size: int, seed: int) -> None:
        import treelite

        if self.task.boosted:
            booster = self.trained_by(XGBoost, size, seed).get_booster()
            model = treelite.frontend.from_xgboost(booster)
        else:
            model = treelite.sklearn.import_model(self.trained_by(ScikitLearn, size, seed))
        self.model = partial(treelite.gtil.predict, model, nthread=self.task.threads)

    def predict_proba(self, X: Any) -> Any:
        return self.model(X)[:, 0]

    def predict(self, X: Any) -> Any:
        return self.classes_from(self.predict_proba(X))


class Daal(_Runtime):
    """oneDAL's predictor, which comes with intelex, on XGBoost's booster."""

    def fit(self, size: int, seed: int) -> None:
        import daal4py

        daal4py.daalinit(self.task.threads)
        self.model = daal4py.mb.convert_model(self.trained_by(XGBoost, size, seed).get_booster())


class Shap(_Runtime):
    """shap's TreeExplainer on scikit-learn's forest, built before the clock starts."""

    def fit(self, size: int, seed: int) -> None:
        import shap

        forest = self.trained_by(ScikitLearn, size, seed)
        self.model = shap.TreeExplainer(forest, feature_perturbation="tree_path_dependent")

    def operation(self, name: str) -> Callable[[], object]:
        self.require(name == "explain")
        return partial(self.model.shap_values, self.X_explained, check_additivity=False)
