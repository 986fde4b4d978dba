"""The label maps of a batch's layers, beside each mask. One that a person has changed is used, and never lost."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..export.files import staged
from ..export.label_maps import write_label_map
from ..export.sheets import sheet_of_layer
from ..result import Result
from ..review.layer_files import layers_beside
from ..review.stamps import digest_of
from ..scan.names import beside
from .records import FOLDER, Row, digest

if TYPE_CHECKING:
    from ..layers.inside import Inside


def are_as_measured(out: Path, row: Row) -> bool:
    return all(digest(beside(out / row.labels, name)) == own for name, own in row.layer_files.items())


def written_beside(
    out: Path, labels: str, result: Result, replacing: bool = False
) -> tuple[Result, dict[str, str | None]]:
    """The result with any layers that were edited on disk, and the digest of each file. `labels` names the mask.

    With `replacing`, the result's own edits take the place of those on disk, of which a copy is kept.
    """
    if not result.inside:
        return result, {}
    paths = {name: beside(out / labels, name) for name in result.layer_status}
    drawn = {
        name: own for name, own in layers_beside(result.layout, out / labels).items() if own.edited and name in paths
    }
    unseen = [
        name for name, own in drawn.items() if not _is_same(result.inside.taking({name: own}), result.inside, name)
    ]
    for name in set(unseen) & set(result.edited_layers if replacing else ()):
        shutil.copyfile(paths[name], out / FOLDER / f"replaced-{name}-{digest(paths[name])}.nii.gz")
        del drawn[name]
    if drawn:
        unsigned = *result.unsigned, *(name for name in unseen if name in drawn)
        result = replace(result, inside=result.inside.taking(drawn), unsigned=unsigned)
    stale = {name: path for name, path in paths.items() if name not in drawn}
    with staged(list(stale.values()), overwrite=True) as drafts:
        for name, path in stale.items():
            write_label_map(result, sheet_of_layer(result, name), drafts[path])
    return result, {name: digest(path) for name, path in paths.items()}


def _is_same(first: "Inside", second: "Inside", name: str) -> bool:
    return digest_of(first.layers[name].labels) == digest_of(second.layers[name].labels)
