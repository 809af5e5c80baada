"""Writes models of every kind in the current format, with their predictions on generated rows.

Run as `python tests/saved/make.py` when the format version rises or a kind is added. The files
of released versions must never change: they stand for the files and pickles that users have.
"""

import json
import pickle
import sys
from pathlib import Path

HERE = Path(__file__).parent


def write_json(path, content):
    path.write_text(json.dumps(content) + "\n")


def write_every_kind(folder):
    from model_kinds import KINDS, fitted, new_rows, outputs

    rows = new_rows(16, on_frame=True)
    write_json(folder / "rows.json", rows.to_dict("list"))
    for kind in KINDS:
        if (folder / f"{kind}.rboost").exists():
            continue
        model = fitted(kind, on_frame=True, n_rows=80)
        model.save(folder / f"{kind}.rboost")
        expected = {
            "class": type(model).__name__,
            "predict": model.predict(rows).tolist(),
            "outputs": outputs(model, rows).tolist(),
        }
        write_json(folder / f"{kind}.json", expected)


def write_category_kinds(folder):
    from category_kinds import PICKLED, SAVED_AS_FILES, describe, fit

    for kind, estimator in PICKLED.items():
        model = fit(estimator)
        (folder / f"{kind}.pickle").write_bytes(pickle.dumps(model))
        if kind in SAVED_AS_FILES:
            model.save(folder / f"{kind}.rboost")
        expected = describe(model)
        if getattr(model, "class_weight", None) is not None and not model.oob_score:
            # These follow from the rows' weights, which are not stored.
            del expected["estimators_samples_"]
        write_json(folder / f"{kind}.json", expected)


def write_pickled_kinds(folder):
    from pickled_kinds import KINDS, fit, outputs

    for kind in KINDS:
        model = fit(kind)
        (folder / f"{kind}.pickle").write_bytes(pickle.dumps(model))
        write_json(folder / f"{kind}.json", outputs(model))


def main():
    sys.path.insert(0, str(HERE.parent))
    from rboost._files.version import FORMAT_VERSION

    for name, write in (
        ("v{}", write_every_kind),
        ("v{}-categories", write_category_kinds),
        ("pickles-v{}", write_pickled_kinds),
    ):
        folder = HERE / name.format(FORMAT_VERSION)
        if not folder.exists() or write is write_every_kind:
            folder.mkdir(exist_ok=True)
            write(folder)


if __name__ == "__main__":
    main()
