"""The command line: choose suites, run them, and sum up their targets."""

import argparse
import importlib
import os
import pkgutil
import sys
import time
from pathlib import Path

from benches import suites
from benches.bench import Bench, Options
from benches.contestants import CONTESTANTS
from benches.environment import describe_environment
from benches.report import Report

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
LIBRARIES = [name for name in CONTESTANTS if "," not in name]
QUICK_SUITES = ["forest", "adaboost"]


def parse_arguments() -> argparse.Namespace:
    """Read and check the command line."""
    parser = argparse.ArgumentParser(
        prog="python -m benches", description="Measure rboost beside its peers, as Markdown."
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
    add("--quick", action="store_true", help=f"fastest peers only; {', '.join(QUICK_SUITES)}")
    add("--exhaustive", action="store_true", help="sweep every interface over every shape")
    add("--only", nargs="+", default=[], metavar="NAME", help=f"of {', '.join(LIBRARIES)}")
    add("--without", nargs="+", default=[], metavar="NAME", help="leave these contestants out")
    add("-w", "--workloads", nargs="+", default=[], metavar="NAME", help="as the tables name them")
    add("-k", "--match", default="", metavar="REGEX", help="keep rows whose 'title: label' matches")
    add("--threads", type=int, default=2, help="for every contestant (default: 2)")
    add("--timeout", type=float, default=600, help="seconds per process (default: 600)")
    add("-o", "--output", type=Path, help="also write the tables to this file")
    add(
        "--old-sklearn",
        default=os.environ.get("RBOOST_OLD_SKLEARN"),
        metavar="PYTHON",
        help="an interpreter with scikit-learn 1.5.2 (default: $RBOOST_OLD_SKLEARN)",
    )
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.suites) - set(SUITES)):
        parser.error(f"no suite named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    return arguments


def main() -> None:
    """Run the chosen suites."""
    arguments = vars(parse_arguments())
    headline_first = QUICK_SUITES + [name for name in SUITES if name not in QUICK_SUITES]
    chosen = arguments.pop("suites") or (QUICK_SUITES if arguments["quick"] else headline_first)
    report = Report(arguments.pop("output"))
    bench = Bench(Options(**arguments), report)
    os.environ["OMP_NUM_THREADS"] = str(bench.options.threads)
    # No contestant needs BLAS, whose idle threads would spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    report.paragraph(describe_environment(bench.options.threads))
    for name in chosen:
        start = time.perf_counter()
        importlib.import_module(f"benches.suites.{name}").run(bench)
        print(f"[{name}: {time.perf_counter() - start:.0f} s]", file=sys.stderr)
    report.summary()


if __name__ == "__main__":
    main()
