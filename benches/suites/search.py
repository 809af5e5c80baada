"""A grid search over SAMME.R, beside scikit-learn 1.5.2, the last series that has it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from benches.bench import Bench
from benches.measurement import Measurement, Unavailable
from benches.table import Row
from benches.targets import Target

SCRIPT = Path(__file__).parents[1] / "grid_search.py"
OLD_VERSION = "1.5.2"
PEER = f"sklearn, {OLD_VERSION}"
SPLITS = 5

type Grid = dict[str, list[float]]
GRID: Grid = {
    "learning_rate": [tenths / 10 for tenths in range(6, 15)],
    "n_estimators": [600, 700, 800, 900, 1000],
}
SAMPLE: Grid = {"learning_rate": [0.8, 1.2], "n_estimators": [200]}


def run(bench: Bench) -> None:
    """Time rboost's whole search, and a sample of scikit-learn's."""
    options = bench.options

    def measure(name: str) -> Measurement:
        if name == "rboost":
            seconds, score, _ = _search(sys.executable, "rboost", options.threads, GRID)
            return Measurement(float(seconds), scores=(float(score),))
        if not options.old_sklearn:
            raise Unavailable("absent")
        seconds, _, version = _search(options.old_sklearn, "sklearn", options.threads, SAMPLE)
        if version != OLD_VERSION:
            raise Unavailable(f"absent (found {version})")
        scaled = float(seconds) * _rounds(GRID) / _rounds(SAMPLE)
        return Measurement(scaled, scaled_from=_rounds(SAMPLE))

    note = (
        f"Depth 2; 9 learning rates, 5 sizes and {SPLITS} splits make {_rounds(GRID):,} rounds. "
        "The score is the best cross-validated one."
    )
    rows, target = [Row("spheres", "", measure)], Target(each=50, against=(PEER,))
    bench.compare("Grid search over SAMME.R", rows, [PEER], [target], note)


def _rounds(grid: Grid) -> int:
    return SPLITS * len(grid["learning_rate"]) * int(sum(grid["n_estimators"]))


def _search(python: str, library: str, threads: int, grid: Grid) -> list[str]:
    # joblib shares the cores among its workers only if this is unset.
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    environment["PYTHONWARNINGS"] = "ignore::FutureWarning"
    command = [python, "-P", str(SCRIPT), library, str(threads), json.dumps(grid)]
    return subprocess.check_output(command, env=environment, text=True).split()
