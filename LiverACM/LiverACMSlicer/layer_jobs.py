"""The worker's jobs for layers and plans."""

from typing import Any

import numpy as np

from LiverACMLib import InputError, Result
from LiverACMLib.export.sheets import sheet_of_plan
from LiverACMLib.planning.plan import Plan

from .held import Scan
from .layer_records import as_patch
from .packing import Arriving

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])


def add_layers(
    report: Any, scan: dict[str, Any], present: dict[str, Any], layers: list[str] | str, model: str | None,
    threads: int | None, ct: Arriving | None = None,
) -> dict[str, Any]:  # fmt: skip
    report(text="Looking inside the liver")
    now = (held := Scan.of(ct, **scan)).present(present)
    held.layer_model = held.layer_model if now.result.inside else model
    return held.reply(now.result.with_layers(layers, model, threads), now.undrawn)


def plan(
    report: Any, scan: dict[str, Any], present: dict[str, Any], plans: list[dict[str, Any]], drawn: bool,
    ct: Arriving | None = None,
) -> list[dict[str, Any]]:  # fmt: skip
    """Without `drawn` only the figures come back, which is quick enough to follow a plane that is dragged."""
    report(text="Planning")
    result, found = Scan.of(ct, **scan).present(present).result, []
    for settings in plans:
        try:
            own = planned(result, settings)
        except InputError as error:  # as when a plane is dragged out of the liver; the other plans still hold
            found.append(
                {"fault": str(error), **({"labels": as_patch(result, result.layout.grid.nothing())} if drawn else {})}
            )
            continue
        shown = {"labels": as_patch(result, own.labelled), "brief": sheet_of_plan(own).brief} if drawn else {}
        found.append({"summary": own.summary(), **shown})
    return found


def between_halves(report: Any, result: Result) -> list[list[float]]:
    """A plane in RAS."""
    cut = result.plan("right").ground.between_halves()
    return list(np.multiply([cut.point, cut.normal], [-1, -1, 1]).tolist())


def planned(result: Result, settings: dict[str, Any], from_world: np.ndarray | None = None) -> Plan:
    """A plane is in world RAS. `from_world` takes that into the RAS of the result's CT, if the two differ."""
    plane, to_lps = settings["plane"], _RAS_TO_LPS if from_world is None else _RAS_TO_LPS @ from_world
    if plane is not None:
        plane = [(to_lps @ [*plane[0], 1])[:3].tolist(), np.linalg.solve(to_lps[:3, :3].T, plane[1]).tolist()]
    return result.plan(**settings | {"plane": plane})
