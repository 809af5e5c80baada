"""Runs a test's body in a process of its own, where a hang or an abort harms no other test."""

import multiprocessing
import sys
import tracemalloc

import pytest

# Far above what any body needs: it only turns a hang into a failure.
_PATIENCE_SECONDS = 120

if sys.platform == "win32":
    _context = multiprocessing.get_context("spawn")
else:
    _context = multiprocessing.get_context("forkserver")
    _context.set_forkserver_preload(["pytest", "rboost"])


def run_isolated(body, *arguments, exit_code=0):
    process = _context.Process(target=body, args=arguments)
    process.start()
    process.join(_PATIENCE_SECONDS)
    if process.is_alive():
        process.kill()
        pytest.fail(f"{body.__name__} did not finish")
    assert process.exitcode == exit_code, "the traceback, if any, is in the captured stderr"


def peak_bytes(action):
    """The most memory that Python and numpy, but not the engine, hold for `action()`."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
