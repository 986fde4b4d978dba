"""A digest of the source that a module's kernels may be compiled from."""

import functools
import hashlib
import importlib.util
import re
import sys
from pathlib import Path

# Parsing the files properly would add a twentieth of a second to every start.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def sources_digest(module: str) -> str:
    """Of the module and of all that it imports from its own package or folder, directly or not."""
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {name for importer in waiting for name in _own_imports(importer)} - found
    return hashlib.sha256("".join(map(_source, sorted(found))).encode()).hexdigest()[:8]


@functools.cache
def _own_imports(module: str) -> set[str]:
    names = set()
    for origin, imported in _IMPORT.findall(_source(module)):
        parent = origin and importlib.util.resolve_name(origin, sys.modules[module].__package__)
        names |= {parent, *(f"{parent}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", imported))}
    package, folder = module.split(".")[0], _file(module).parent
    return {
        name for name in names & sys.modules.keys() if name.split(".")[0] == package or _file(name).parent == folder
    }


@functools.cache
def _source(module: str) -> str:
    return _file(module).read_text(encoding="utf-8") if _file(module).suffix == ".py" else ""


def _file(module: str) -> Path:
    return Path(getattr(sys.modules.get(module), "__file__", None) or "")
