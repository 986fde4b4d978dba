"""The `liveracm` command and its exit status. `arguments` has its options, and `commands` does the work."""

import gc
import io
import sys
from collections.abc import Sequence

from ..errors import InputError
from ..scan import memory
from .arguments import command_line

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run() -> int:
    """`main`, in a process of its own. Searching the libraries' objects for garbage would add a fifth to its time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        return main()
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 2 input refused, 1 anything else."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may hold letters that the console's encoding lacks
    try:
        options = vars(command_line().parse_args(arguments))
        memory.require_room_to_start()
        from . import commands  # only now, so that --help and a wrong argument answer at once

        return getattr(commands, options.pop("command"))(**options) or 0
    except (Exception, KeyboardInterrupt) as error:
        if memory.is_lack_of_memory(error):
            print("liveracm:", memory.TOO_LITTLE, file=sys.stderr)
            return 1
        if not isinstance(error, InputError | OSError | KeyboardInterrupt):
            raise
        print("liveracm:", " ".join(str(error).splitlines()) or type(error).__name__, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
