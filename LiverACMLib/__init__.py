"""LiverACM: fast, offline liver and organ segmentation in CT. Research software, not a medical device."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import InputError

if TYPE_CHECKING:
    from .cohort.running import batch
    from .cohort.worklist import Worklist
    from .drawn import from_labels
    from .result import Result
    from .review.evaluation import evaluate
    from .segmentation import segment

__all__ = ["InputError", "Result", "Worklist", "__version__", "batch", "evaluate", "from_labels", "segment"]
__version__ = "0.6.0"

# Each is loaded on first use, so that `liveracm --help` and Slicer's start-up do not wait for numba.
_HOMES = {
    "Result": "result",
    "Worklist": "cohort.worklist",
    "batch": "cohort.running",
    "evaluate": "review.evaluation",
    "from_labels": "drawn",
    "segment": "segmentation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
