"""The version of the content that model files and pickles share."""

from .._core import __version__

# Raise this whenever an older release would misread the content or the engine's arrays. The files
# in tests/saved must still load afterwards.
FORMAT_VERSION = 2


def check_format_version(version: object, written_by: object) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"The model was saved by rboost {written_by} in format {version}, which is newer than "
            f"the format {FORMAT_VERSION} that rboost {__version__} reads. Upgrade rboost."
        )
