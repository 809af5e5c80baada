import functools
import os
from pathlib import Path

import pandas as pd
import pytest

DATA = Path(os.environ.get("RBOOST_DATA", Path(__file__).parents[2] / "shared" / "data"))
TABLES = Path(os.environ.get("RBOOST_TABLES", DATA.with_name("tables")))


@functools.cache
def _read(name):
    return pd.read_csv(DATA / f"{name}.csv.gz")


@pytest.fixture(scope="session")
def real_data():
    """Reads a public data set by name, or skips the test where the file is absent."""

    def read(name):
        if not (DATA / f"{name}.csv.gz").exists():
            pytest.skip(f"{name}.csv.gz is not in {DATA}; set RBOOST_DATA to its folder")
        return _read(name).copy()

    return read


@pytest.fixture
def pyplot():
    """matplotlib's pyplot, without windows, and with every figure closed afterwards."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")
