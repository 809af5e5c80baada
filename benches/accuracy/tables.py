"""Real tables as users have them: frames with text columns and gaps."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

from benches import workloads
from benches.data import Data, coded_target, split

FOLDER = Path(os.environ.get("RBOOST_TABLES", workloads.FOLDER.parent / "tables"))
REGRESSION = ("ames", "hotel_rates", "lectures", "flights", "computers", "check_times")
CLASSIFICATION = ("phone_churn", "bank_loans", "taxi", "cells", "crashes", "hpc_jobs")
PUBLIC = ("adult", "credit", "covertype", "california")
NAMES = REGRESSION + CLASSIFICATION + PUBLIC


def path_of(name: str) -> Path:
    """Where a table's file should be."""
    return (workloads.FOLDER if name in PUBLIC else FOLDER) / f"{name}.csv.gz"


@cache
def load(name: str) -> Data:
    """The table's first two thirds to train on, and the rest to test."""
    if name in PUBLIC:
        frame, target = workloads.read_shuffled(name)
    else:
        # These are shuffled already, and "NA" or "None" is a level in some.
        frame = pd.read_csv(path_of(name), keep_default_na=False, na_values=[""])
        target = frame.pop("target")
    y = coded_target(target, classes=name not in REGRESSION + workloads.REGRESSION)
    return split(frame, y, n_test=len(y) - len(y) * 2 // 3)
