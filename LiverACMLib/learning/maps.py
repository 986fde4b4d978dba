"""The named images that probes read, each at any spacing and blur, made when first asked for."""

from collections.abc import Callable

from ..scan.filters import blur, roughness
from ..scan.oriented import Scan
from ..scan.resample import at_spacing
from ..scan.volume import Volume

TISSUE = 38  # bytes above this are denser than fat


class Maps:
    """Sources are volumes of bytes, or functions that make one from the other maps."""

    def __init__(self, parent: "Maps | None" = None, **sources: "Volume | Callable[[Maps], Volume]") -> None:
        self._parent = parent
        self._sources = sources
        self._made: dict[tuple[str, float | None, int], Volume] = {}

    def get(self, name: str, spacing_mm: float | None = None, blurs: int = 0) -> Volume:
        """The source `name`, resampled if a spacing is given and then blurred that many times."""
        if name not in self._sources and self._parent:
            return self._parent.get(name, spacing_mm, blurs)
        key = name, spacing_mm, blurs
        if key not in self._made:
            if blurs:
                self._made[key] = blur(self.get(name, spacing_mm, blurs - 1))
            elif spacing_mm:
                self._made[key] = at_spacing(self.get(name), spacing_mm)
            else:
                source = self._sources[name]
                self._made[key] = source if isinstance(source, Volume) else source(self)
        return self._made[key]

    def forget(self) -> None:
        """Free what can be made again. Training holds hundreds of scans at once."""
        self._made.clear()
        if self._parent:
            self._parent.forget()


def whole_scan_maps(scan: Scan) -> Maps:
    return maps_of_body(scan.sample(scan.grid.with_spacing(3.0)))


def maps_of_body(ct: Volume) -> Maps:
    return Maps(body=ct, body_texture=at_spacing(roughness(ct), 6.0))
