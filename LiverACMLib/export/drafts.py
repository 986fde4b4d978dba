"""Hidden folders for outputs that are not yet whole. A run locks its own, so that a killed run's can be cleared."""

import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_NAME = re.compile(r"\.liveracm-[0-9a-f]{8}")
_LONGEST_RUN_SECONDS = 24 * 3600


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    # Not a TemporaryDirectory: on Windows, a file moved out of one stays closed to the user's colleagues.
    folder = parent / f".liveracm-{secrets.token_hex(4)}"
    folder.mkdir()
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        lock = _lock_of(folder)
        if sys.platform == "win32":
            stack.enter_context(lock.open("wb"))  # an open file cannot be deleted there
        else:
            # The lock gets its name only once it is held, or another run could take this one for dead.
            unheld = lock.with_suffix(".new")
            file = stack.enter_context(unheld.open("wb"))
            with suppress(OSError):  # some cluster file systems have no locks
                fcntl.flock(file, fcntl.LOCK_EX)
                unheld.rename(lock)
        yield folder


def clear_abandoned(parent: Path) -> None:
    """Remove the draft folders in `parent` whose run has ended. One without a lock can be judged only by its age."""
    for folder in parent.glob(".liveracm-*"):
        with suppress(OSError):  # it is held, or another user's
            if _NAME.fullmatch(folder.name) and not folder.is_symlink() and _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    """Raises OSError while the lock is held."""
    lock = _lock_of(folder)
    if not lock.exists():
        return time.time() - folder.stat().st_mtime > _LONGEST_RUN_SECONDS
    if sys.platform == "win32":
        lock.unlink()
    else:
        with lock.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return True


def _lock_of(folder: Path) -> Path:
    return folder / f"{folder.name}.lock"
