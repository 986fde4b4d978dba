"""Write outputs whole or not at all, and never over a file unasked."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..scan.names import itk_name

IMAGE_SUFFIXES = ".nii.gz", ".nii", ".nrrd", ".mha"


@contextmanager
def staged(outputs: Sequence[Path], overwrite: bool, inputs: Sequence[Path] = ()) -> Iterator[dict[Path, Path]]:
    """Give a draft path for each output, and move the drafts into place once the block has finished them all.

    Whatever would stop an output from being written is found on entry, before the work is done.
    """
    require_apart(outputs, inputs)
    for index, output in enumerate(outputs):
        _check_free(output, overwrite)
        if any(_same_file(output, other) for other in outputs[:index]):
            raise InputError(f"{output} is named for two outputs; give each its own name.")
    with ExitStack() as stack:
        drafts = {output: _draft(output, stack) for output in outputs}
        yield drafts
        for output in outputs:
            _check_free(output, overwrite)  # someone may have saved there since
            output.parent.mkdir(parents=True, exist_ok=True)
        for output, draft in drafts.items():
            try:
                os.replace(draft, output)
            except PermissionError as error:  # on Windows, while a viewer or a spreadsheet has it open
                raise InputError(f"{output} cannot be replaced; close any program that has it open.") from error


def require_apart(outputs: Sequence[Path], inputs: Collection[Path]) -> None:
    for output in outputs:
        if any(_same_file(output, other) for other in inputs):
            raise InputError(f"{output} is also an input; give the output another name.")


def check_suffix(path: Path, suffixes: tuple[str, ...] = IMAGE_SUFFIXES) -> None:
    if not path.name.lower().endswith(suffixes):
        raise InputError(f"{path} is not a format that can be written; end its name with {', '.join(suffixes)}.")


def write_image(image: sitk.Image, path: Path) -> None:
    sitk.WriteImage(image, itk_name(path), useCompression=not path.name.endswith(".nii"))


def _check_free(output: Path, overwrite: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder; give a file name.")
    if output.exists() and not overwrite:
        raise InputError(f"{output} already exists; choose another name, or replace it with --overwrite.")


def _same_file(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()


def _draft(output: Path, stack: ExitStack) -> Path:
    """A path on the output's own file system. Its name is in lower case, as ITK needs a suffix to be."""
    nearest = next(folder for folder in output.absolute().parents if folder.exists())
    # Not a TemporaryDirectory: on Windows, a file moved out of one stays closed to the user's colleagues.
    folder = nearest / f".liveracm-{secrets.token_hex(4)}"
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(f"{output} cannot be written ({error.strerror}); choose another folder.") from error
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return folder / output.name.lower()
