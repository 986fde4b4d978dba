"""LiverACM: fast, offline liver and organ segmentation in CT. Research software, not a medical device."""

from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .segmentation import Result, segment

__all__ = ["InputError", "Result", "__version__", "segment"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `liveracm --help` and Slicer's start-up do not wait for numba.
    if name in ("Result", "segment"):
        from . import segmentation

        return getattr(segmentation, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
