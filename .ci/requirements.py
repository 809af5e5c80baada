"""Prints the requirements of the package and of one of its extras."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]


def requirements(extra: str) -> Iterator[str]:
    for requirement in PROJECT["optional-dependencies"][extra]:
        if own := re.fullmatch(r"rboost\[(.*)\]", requirement):
            for other in own[1].split(","):
                yield from requirements(other.strip())
        else:
            yield requirement


if __name__ == "__main__":
    listed = [*PROJECT["dependencies"], *requirements(sys.argv[1])]
    print("\n".join(listed))
