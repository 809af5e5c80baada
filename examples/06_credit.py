"""Credit risk, with missing values and a rare class: compare, calibrate, explain, save and load."""

import tempfile
from pathlib import Path

import _stand_ins
import numpy as np
import rboost
from _command_line import run
from matplotlib import pyplot as plt
from rboost import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    RandomForestClassifier,
    datasets,
    plot,
)
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import brier_score_loss, precision_score, recall_score, roc_auc_score
from sklearn.model_selection import train_test_split


def main(file: Path | None) -> None:
    X, y = datasets.load_credit(file) if file else _stand_ins.credit()
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.2, stratify=y, random_state=0
    )
    n_incomplete = X.isna().any(axis=1).sum()
    print(f"{len(y):,} borrowers, {n_incomplete:,} with missing values; {y.mean():.1%} default.")
    print(
        f"Refusing nobody is right {1 - y_test.mean():.1%} of the time, so accuracy says little.\n"
    )

    forest = RandomForestClassifier(min_samples_leaf=20, random_state=0)
    models = {
        "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=50, random_state=0),
        "forest": forest,
        "AdaBoost": AdaBoostClassifier(n_estimators=100, random_state=0),
        "balanced forest": RandomForestClassifier(
            min_samples_leaf=20, class_weight="balanced", random_state=0
        ),
    }
    _, (left, right) = plt.subplots(
        1, 2, num="credit-curves", figsize=(9.5, 4.4), layout="constrained"
    )
    print(f"{'':16}{'AUC':>7}{'Brier':>8}{'Recall':>8}{'Precision':>11}")
    for (name, model), colour in zip(models.items(), plot.COLOURS, strict=False):
        risk = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
        refused = model.predict(X_test)
        print(
            f"{name:16}{roc_auc_score(y_test, risk):7.3f}{brier_score_loss(y_test, risk):8.3f}"
            f"{recall_score(y_test, refused):8.2f}{precision_score(y_test, refused):11.2f}"
        )
        CalibrationDisplay.from_predictions(
            y_test,
            risk,
            n_bins=20,
            strategy="quantile",
            name=name,
            ax=right,
            curve_kwargs={"color": colour, "ms": 3},
        )
    right.set(xlabel="predicted risk", ylabel="share who defaulted")
    right.spines[["top", "right"]].set_visible(False)
    right.legend(loc="upper left", fontsize="small")
    plot.roc(models, X_test, y_test, ax=left)

    applicant = X_test[forest.predict(X_test) == 1].head(1)
    why = forest.explain(applicant)
    effects = why.values[0, :, 1]
    print(
        f"\nThe forest's first refusal has a risk of {forest.predict_proba(applicant)[0, 1]:.1%}, "
        f"against {why.base_values[0, 1]:.1%} on average, mostly for:"
    )
    for feature in np.argsort(-effects)[:3]:
        print(f"  {effects[feature]:+6.1%}  {X.columns[feature]} = {why.data[0, feature]:.3g}")
    ax = plot.explanation(why, 0)
    ax.set_xlabel("risk of default")
    ax.figure.set_label("credit-explanation")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "credit.rboost"
        forest.save(path)
        same = np.array_equal(rboost.load(path).predict_proba(X_test), forest.predict_proba(X_test))
        print(
            f"\nSaved in {path.stat().st_size / 1e6:.1f} MB. Same predictions once loaded: {same}"
        )


if __name__ == "__main__":
    run(main, file="Kaggle's cs-training.csv")
