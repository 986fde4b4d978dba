"""The model file: a NumPy .npz of plain arrays, one of which is a JSON tree that says where the others belong."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError

FORMAT_VERSION = 5
MAX_BYTES = 256 << 20

Tree = dict[str, Any]
Model = TypeVar("Model")


def write_model(path: Path, tree: Tree) -> None:
    """Store dicts, lists, numbers, texts and arrays. The same tree always gives the same bytes."""
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> Tree:
        arrays[name := f"array{len(arrays)}"] = array
        return {"$array": name}

    text = json.dumps(tree, default=set_aside, allow_nan=False)
    with path.open("wb") as file:
        np.savez_compressed(
            file, format_version=np.int32(FORMAT_VERSION), tree=np.frombuffer(text.encode(), np.uint8), **arrays
        )


def read_model(path: Path, build: Callable[[Tree, int], Model]) -> tuple[Model, str]:
    """What `build` makes of the stored tree and its format, and the file's SHA-256."""
    if not path.is_file():
        raise InputError(f"The model {path} does not exist; give a file made by `liveracm train`.")
    try:
        with zipfile.ZipFile(path) as archive:
            if max(path.stat().st_size, sum(entry.file_size for entry in archive.infolist())) > MAX_BYTES:
                raise ValueError("larger than any model")
        content = path.read_bytes()
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            version = int(arrays["format_version"])
            if version > FORMAT_VERSION:
                raise InputError(
                    f"The model {path} has format {version}, newer than this LiverACM's {FORMAT_VERSION}; "
                    "upgrade LiverACM."
                )

            def put_back(node: Tree) -> Any:
                return _finite(arrays[node["$array"]]) if "$array" in node else node

            tree = json.loads(arrays["tree"].tobytes(), object_hook=put_back)
        return build(tree, version), hashlib.sha256(content).hexdigest()
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, numpy and json each have their own ways to meet a damaged byte
        raise InputError(f"The model {path} is damaged or not a LiverACM model; copy or train it again.") from error


def _finite(array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise ValueError("an array is not finite")
    return array
