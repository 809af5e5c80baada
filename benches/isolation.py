"""A fresh process for each measurement.

It gives a clean peak of memory, and no contestant's idle threads live on to spin beside the next.
"""

import contextlib
import gc
import multiprocessing
import os
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection

import psutil

from benches.measurement import Measurement, Unavailable

# The server has imported what every job needs, and has never started a thread pool.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["benches.jobs", "sklearn.ensemble"])


def isolated[Result](job: Callable[[], Result], timeout: float) -> Result | Measurement:
    """Run a picklable job in a new process; if it gives no result, a measurement says why."""
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    scratch = tempfile.TemporaryDirectory()
    process = _CONTEXT.Process(target=_serve, args=(job, sender, scratch.name))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(timeout) else Measurement(remark="timed out")
    except EOFError:
        return Measurement(remark="failed")
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                # Resource trackers ignore this signal, and clean up once the job has gone.
                child.terminate()
        process.kill()
        process.join()
        scratch.cleanup()


def attempt[Result](job: Callable[[], Result]) -> Result | Measurement:
    """Run a job here, turning its exception into the remark of an empty measurement."""
    try:
        return job()
    except Unavailable as reason:
        return Measurement(remark=str(reason))
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith("rboost"):
            return Measurement(remark="absent")
        traceback.print_exc(limit=-3)
        return Measurement(remark="failed")


def _serve(job: Callable[[], object], sender: Connection, scratch: str) -> None:
    tempfile.tempdir = os.environ["JOBLIB_TEMP_FOLDER"] = scratch
    # Whatever a library prints must stay out of the tables.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore", UserWarning)
    # Collecting the inherited objects would copy every page that holds one.
    gc.freeze()
    sender.send(attempt(job))
