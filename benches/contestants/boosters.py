"""The boosting libraries."""

from typing import Any

import numpy as np

from benches.contestants.base import Contestant

# The share of distinct rows in a bootstrap sample.
BOOTSTRAP_SHARE = 0.632


class _Binned(Contestant):
    """A gradient booster with as many trees as the task has, of the same depth.

    It stands in for any booster, and through its own forest mode for a random forest.
    """

    @property
    def trees_at_once(self) -> int:
        return 1

    def rounds(self, size: int) -> int:
        """Rounds that give `size` trees, or `size` rounds of gradient boosting."""
        if self.task.kind == "GradientBoosting" or self.data.n_classes <= 2:
            return size
        # Many classes take a tree each in every round, and those trees do not make a forest.
        self.require(self.task.boosted)
        return max(1, size // self.data.n_classes)

    def train(self, classifier: Any, regressor: Any, seed: int, **params: object) -> None:
        """Fit the library's scikit-learn wrapper."""
        estimator = (classifier if self.data.n_classes else regressor)(
            n_jobs=self.task.threads, random_state=seed, **params
        )
        self.model = estimator.fit(self.X, self.data.y, sample_weight=self.data.weights)


class LightGBM(_Binned):
    """LightGBM, with its default 255 bins."""

    def fit(self, size: int, seed: int) -> None:
        import lightgbm

        depth = self.task.depth
        params: dict[str, object] = {"max_depth": depth or -1, "min_child_samples": 1}
        params["num_leaves"] = 2**depth if depth else len(self.data.y) // 2
        if not self.task.boosted:
            params |= {
                "boosting_type": "rf",
                "subsample": BOOTSTRAP_SHARE,
                "subsample_freq": 1,
                "feature_fraction_bynode": self.max_features / self.data.X.shape[1],
                # Megabytes; a histogram for every leaf would take gigabytes.
                "histogram_pool_size": 512,
            }
        classes = lightgbm.LGBMClassifier, lightgbm.LGBMRegressor
        self.train(*classes, seed, n_estimators=self.rounds(size), verbose=-1, **params)

    def predict_proba(self, X: Any) -> Any:
        return self.model.booster_.predict(X, num_threads=self.task.threads)

    def predict(self, X: Any) -> Any:
        return self.classes_from(self.predict_proba(X))


class XGBoost(_Binned):
    """XGBoost's `hist` method, with its default 256 bins."""

    def fit(self, size: int, seed: int) -> None:
        import xgboost

        params: dict[str, object] = {
            "n_estimators": self.rounds(size),
            "max_depth": self.task.depth or 0,
            "learning_rate": 0.1,
        }
        if not self.task.boosted:
            # A forest is one round of many trees.
            params |= {
                "n_estimators": 1,
                "num_parallel_tree": size,
                "learning_rate": 1,
                "reg_lambda": 1e-5,
                "subsample": BOOTSTRAP_SHARE,
                "colsample_bynode": self.max_features / self.data.X.shape[1],
                "min_child_weight": 0,
            }
        self.train(xgboost.XGBClassifier, xgboost.XGBRegressor, seed, **params)

    def predict_proba(self, X: Any) -> Any:
        self.require(self.task.interface != "CSC")
        return self.model.get_booster().inplace_predict(X)

    def predict(self, X: Any) -> Any:
        return self.classes_from(self.predict_proba(X))


class CatBoost(Contestant):
    """CatBoost's symmetric trees on all the rows, with its default 254 bins."""

    preferred_interface = "float32 F"

    def fit(self, size: int, seed: int) -> None:
        import catboost

        self.require(self.task.boosted)
        estimator = (
            catboost.CatBoostClassifier if self.data.n_classes else catboost.CatBoostRegressor
        )
        self.model = estimator(
            # One tree serves all the classes.
            iterations=size,
            depth=self.task.depth,
            learning_rate=0.1,
            bootstrap_type="No",
            leaf_estimation_iterations=1,
            thread_count=self.task.threads,
            random_state=seed,
            verbose=False,
            allow_writing_files=False,
        ).fit(self.X, self.data.y, sample_weight=self.data.weights)

    def predict_proba(self, X: Any) -> Any:
        return self.model.predict_proba(X, thread_count=self.task.threads)

    def predict(self, X: Any) -> Any:
        return self.model.predict(X, thread_count=self.task.threads).ravel()


class OpenCV(Contestant):
    """OpenCV's discrete AdaBoost, for two classes, with weight trimming off."""

    def fit(self, size: int, seed: int) -> None:
        import cv2

        self.require(self.data.n_classes == 2)
        cv2.setNumThreads(self.task.threads)
        self.model = cv2.ml.Boost.create()
        self.model.setBoostType(cv2.ml.BOOST_DISCRETE)
        self.model.setWeakCount(size)
        self.model.setMaxDepth(self.task.depth)
        self.model.setMinSampleCount(1)
        self.model.setWeightTrimRate(0)
        self.model.train(self.X, cv2.ml.ROW_SAMPLE, self.data.y.astype(np.int32))

    def predict(self, X: Any) -> Any:
        return self.model.predict(X)[1].ravel()
