"""The line that says where the figures were measured."""

import importlib.metadata
import platform
import re
import shutil
import subprocess
from pathlib import Path

import psutil

PACKAGES = (
    "rboost", "numpy", "scikit-learn", "scikit-learn-intelex", "biosphere", "ydf", "lightgbm",
    "xgboost", "xgboost-cpu", "catboost", "opencv-contrib-python-headless", "onnxruntime",
    "treelite", "shap", "crowd-kit", "cleanlab",
)  # fmt: skip


def describe_environment(threads: int) -> str:
    """Hardware, threads and the versions of the installed contestants."""
    installed = {found.name.lower().replace("_", "-"): found.version for found in _distributions()}
    versions = [f"{name} {installed[name]}" for name in PACKAGES if name in installed]
    if ranger := ranger_version():
        versions.append(f"ranger {ranger}")
    return (
        f"{_processor()}, {psutil.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; {threads} threads. "
        f"Python {platform.python_version()}, {', '.join(versions)}."
    )


def ranger_version() -> str:
    """The version of the R package, or an empty string if it is not installed."""
    if not shutil.which("Rscript"):
        return ""
    command = ["Rscript", "--default-packages=utils", "-e", 'cat(format(packageVersion("ranger")))']
    return subprocess.run(command, capture_output=True, text=True).stdout


def _distributions() -> list[importlib.metadata.Distribution]:
    return [found for name in PACKAGES for found in importlib.metadata.distributions(name=name)]


def _processor() -> str:
    if platform.system() != "Linux":
        return platform.processor()
    details = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", details)
    vectors = "AVX-512" if "avx512f" in details else "AVX2" if "avx2" in details else "no AVX2"
    return f"{name[1]} ({vectors})" if name else platform.machine()
