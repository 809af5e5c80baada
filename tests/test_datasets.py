import gzip
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rboost import datasets
from scipy import sparse
from sklearn.datasets import make_gaussian_quantiles
from sklearn.utils import Bunch

# Invented rows, in the layouts of the published files.
ABALONE = "M,0.5,0.4,0.1,0.6,0.2,0.1,0.2,12\nI,0.3,0.2,0.05,0.2,0.1,0.04,0.06,6\n"
ABALONE_HEADER = (
    "Sex,Length,Diameter,Height,Whole weight,Shucked weight,Viscera weight,Shell weight,Rings\n"
)
CREDIT_HEADER = (
    ",SeriousDlqin2yrs,RevolvingUtilizationOfUnsecuredLines,age,"
    "NumberOfTime30-59DaysPastDueNotWorse,DebtRatio,MonthlyIncome,NumberOfOpenCreditLinesAndLoans,"
    "NumberOfTimes90DaysLate,NumberRealEstateLoansOrLines,NumberOfTime60-89DaysPastDueNotWorse,"
    "NumberOfDependents\n"
)
CREDIT = CREDIT_HEADER + "1,1,0.9,33,2,0.5,4000,7,1,0,0,2\n2,0,0.1,61,0,1200,NA,4,0,1,0,NA\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def test_two_clouds_are_the_published_ones():
    small = make_gaussian_quantiles(mean=(2, 2), cov=1, n_samples=200, n_classes=2, random_state=1)
    large = make_gaussian_quantiles(mean=(3, 3), cov=2, n_samples=500, n_classes=2, random_state=1)
    X, y = datasets.make_two_clouds()
    assert_array_equal(X, np.vstack([small[0], large[0]]))
    assert_array_equal(y, np.r_[small[1], large[1] == 0])


def test_spheres_are_nested_and_of_equal_size():
    X, y = datasets.make_nested_spheres()
    assert_array_equal(
        X, make_gaussian_quantiles(n_samples=10_000, n_features=10, random_state=111)[0]
    )
    assert np.all(np.diff(y[np.argsort(np.linalg.norm(X, axis=1))]) >= 0)
    assert np.bincount(y).tolist() == [3333, 3333, 3334]


def test_sine_mix_is_the_curve_plus_seeded_noise():
    X, curve = datasets.make_sine_mix(noise=0)
    assert X.shape == (300, 1) and X[-1, 0] == 10
    assert_allclose(curve[[0, -1]], [1, np.sin([10, 20, 30]).sum() + np.cos(30)])
    noise = np.random.RandomState(111).normal(0, 0.3, 300)
    assert_allclose(datasets.make_sine_mix()[1], curve + noise)


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: datasets.make_two_clouds(random_state=seed)[0],
        lambda seed: datasets.make_nested_spheres(50, random_state=seed)[0],
        lambda seed: datasets.make_sine_mix(random_state=seed)[1],
        lambda seed: datasets.flip_labels(np.arange(90) % 3, random_state=seed),
        lambda seed: datasets.make_annotations(np.arange(90) % 3, random_state=seed)[2],
        lambda seed: datasets.balanced_sample(np.eye(90), np.arange(90) % 3, random_state=seed)[1],
    ],
)
def test_random_state_decides_the_draw(draw):
    assert_array_equal(draw(3), draw(3))
    assert_array_equal(draw(np.random.default_rng(3)), draw(np.random.default_rng(3)))
    assert not np.array_equal(draw(3), draw(4))


def test_flip_labels_changes_exactly_its_share_and_spreads_it():
    y = np.repeat(["a", "b", "c"], 1000)
    noisy = datasets.flip_labels(y, 0.3, random_state=0)
    assert (noisy != y).sum() == 900
    assert_array_equal(y, np.repeat(["a", "b", "c"], 1000))
    assert_allclose(pd.crosstab(y, noisy) / 1000, 0.15 + 0.55 * np.eye(3), atol=0.04)


def test_annotators_are_as_accurate_and_as_busy_as_asked():
    y = np.tile(["x", "y", "z"], 2000)
    accuracy = [0.4, 0.6, 0.8, 1.0]
    items, annotators, labels = datasets.make_annotations(
        y, 4, votes_per_item=3, accuracy=accuracy, random_state=0
    )
    votes = pd.DataFrame({"item": items, "annotator": annotators, "right": labels == y[items]})
    assert (votes.groupby("item").annotator.nunique() == 3).all()
    assert_allclose(votes.groupby("annotator").right.mean(), accuracy, atol=0.025)
    assert_allclose(np.bincount(annotators), 4500, rtol=0.03)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_balanced_sample_keeps_rows_with_their_labels(container):
    y = np.repeat([0, 1, 2], [50, 7, 20])
    X = container(np.column_stack([np.arange(77), y]))
    X_drawn, y_drawn = datasets.balanced_sample(X, pd.Series(y), random_state=0)
    assert type(X_drawn) is type(X) and isinstance(y_drawn, pd.Series)
    drawn = X_drawn.toarray() if sparse.issparse(X) else np.asarray(X_drawn)
    assert np.bincount(y_drawn).tolist() == [7, 7, 7]
    assert_array_equal(drawn[:, 1], y_drawn)
    assert len(set(drawn[:, 0])) == 21


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: datasets.flip_labels([0, 1], 10), "share must be"),
        (lambda: datasets.flip_labels([1, 1]), "only one class"),
        (lambda: datasets.make_annotations([0, 1], 2, votes_per_item=3), "2 annotators cannot"),
        (lambda: datasets.make_annotations([0, 1], accuracy=[0.5, 0.9]), "each of the 10"),
        (lambda: datasets.balanced_sample([[0]] * 3, ["a", "a", "b"], 2), "class 'b' has 1"),
        (lambda: datasets.make_sine_mix(noise=-1), "noise must be"),
        (lambda: datasets.make_two_clouds(random_state="a"), "random_state must be"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    "text",
    [
        ABALONE,
        ABALONE_HEADER + ABALONE,
        ABALONE.replace("\n", ",\n").replace(",", ", "),
        "\ufeff" + ABALONE.replace("\n", "\r\n") + ",,,,,,,,\r\n",
    ],
)
def test_abalone_is_read_with_or_without_a_header(write, text):
    X, y = datasets.load_abalone(write(text))
    assert X["sex"].tolist() == ["M", "I"] and X["sex"].dtype == "category"
    assert X.iloc[1, 1:].tolist() == [0.3, 0.2, 0.05, 0.2, 0.1, 0.04, 0.06]
    assert y.tolist() == [12, 6] and y.dtype == np.int64


@pytest.mark.parametrize("separator", [";", "\t", "; "])
@pytest.mark.parametrize(
    ("name", "text"),
    [("abalone", ABALONE), ("abalone", ABALONE_HEADER + ABALONE), ("credit", CREDIT)],
    ids=["abalone", "abalone with header", "credit"],
)
def test_another_separator_gives_the_same_data(write, name, text, separator):
    load = getattr(datasets, f"load_{name}")
    (X, y), (X_plain, y_plain) = load(write(text.replace(",", separator))), load(write(text))
    pd.testing.assert_frame_equal(X, X_plain)
    pd.testing.assert_series_equal(y, y_plain)


@pytest.mark.parametrize("title", ["Data", "A title\n", "Export, May 2020", "Title,,,,,,,,", "# x"])
@pytest.mark.parametrize(
    ("name", "text"),
    [("abalone", ABALONE), ("abalone", ABALONE_HEADER + ABALONE), ("credit", CREDIT)],
    ids=["abalone", "abalone with header", "credit"],
)
def test_a_title_is_named_as_the_cause(write, name, text, title):
    with pytest.raises(ValueError, match="Remove any title"):
        getattr(datasets, f"load_{name}")(write(f"{title}\n{text}"))


def test_a_header_decides_the_order_of_the_columns(write):
    swapped = ABALONE_HEADER.replace("Length,Diameter", "Diameter,Length")
    assert datasets.load_abalone(write(swapped + ABALONE))[0]["length"].tolist() == [0.4, 0.2]


def test_credit_loses_its_row_numbers_and_keeps_its_missing_values(write):
    X, y = datasets.load_credit(write(gzip.compress(CREDIT.encode()), "cs-training.csv.gz"))
    assert list(X) == CREDIT_HEADER.strip().split(",")[2:]
    assert_array_equal(X.iloc[1], [0.1, 61, 0, 1200, np.nan, 4, 0, 1, 0, np.nan])
    assert y.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("abalone", CREDIT, "9 columns, and has 12"),
        ("abalone", ABALONE.replace("I,", "3,"), "sex in data row 2 should be F, I or M"),
        ("abalone", ABALONE.replace(",12", ",13.5"), "rings in data row 1 should be a whole"),
        ("abalone", ABALONE[:-12], "viscera_weight in data row 2 should be a number"),
        ("abalone", "", "first line has no columns"),
        ("abalone", b"\xff\xfe\x00\x01", "utf-8"),
        ("credit", ABALONE, "should name the column 'Revolving"),
        ("credit", CREDIT_HEADER, "no rows"),
        ("credit", CREDIT.replace("4000", "4 000"), "MonthlyIncome in data row 1 .* '4 000'"),
        ("credit", CREDIT.replace("\n2,0,", "\n2,7,"), "should be 0 or 1, and is '7'"),
        ("credit", CREDIT.replace("\n1,1,", "\n1,,").replace("\n2,0,", "\n2,,"), "cs-test.csv"),
    ],
)
def test_another_file_is_refused_with_the_cause(write, name, text, cause):
    with pytest.raises(ValueError, match=rf"data\.csv as the {name} data: .*{cause}"):
        getattr(datasets, f"load_{name}")(write(text))


@pytest.mark.parametrize(("name", "target"), [("abalone", "rings"), ("credit", "SeriousDlqin2yrs")])
def test_the_real_files_load(real_data, tmp_path, name, target):
    table = real_data(name)
    table.to_csv(tmp_path / "copy", header=name == "credit", index=name == "credit", na_rep="NA")
    X, y = getattr(datasets, f"load_{name}")(tmp_path / "copy")
    assert_array_equal(y, table.pop(target))
    pd.testing.assert_frame_equal(X, table, check_dtype=False, check_categorical=False)


def test_downloads_come_out_like_the_files(write, monkeypatch):
    """OpenML's copies have other names for the targets, and hold them as categories of text."""
    abalone = pd.read_csv(write(ABALONE_HEADER.replace(" ", "_") + ABALONE))
    abalone["Class_number_of_rings"] = abalone.pop("Rings").astype(str).astype("category")
    abalone["Sex"] = abalone["Sex"].astype("category")
    credit = pd.read_csv(write(CREDIT)).iloc[:, 2:]
    credit["FinancialDistressNextTwoYears"] = pd.Categorical(["Yes", "No"])
    frames = {183: abalone, 46929: credit}
    monkeypatch.setattr(
        "rboost.datasets._public.fetch_openml",
        lambda data_id, as_frame: Bunch(frame=frames[data_id]),
    )
    for load, text in [(datasets.load_abalone, ABALONE), (datasets.load_credit, CREDIT)]:
        (X, y), (X_file, y_file) = load(), load(write(text))
        pd.testing.assert_frame_equal(X, X_file)
        pd.testing.assert_series_equal(y, y_file)


def test_without_pandas_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[datasets\]"'):
        datasets.load_abalone("abalone.data")
