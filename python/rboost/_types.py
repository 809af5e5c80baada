"""Type aliases that the whole package uses."""

import os
from typing import IO, Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type File = str | os.PathLike[str] | IO[bytes]
