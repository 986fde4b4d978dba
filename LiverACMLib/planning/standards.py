"""The liver that a body of some size is expected to have, and the limits that surgeons have published."""

from dataclasses import dataclass
from numbers import Real

from ..errors import InputError

_HEIGHTS_CM, _WEIGHTS_KG, _BODY_MASS_INDICES = (45, 250), (2, 400), (9, 110)
_LEAST_ADULT_M2 = 1.2  # Vauthey's line is of adults, and falls to nothing at 0.63 m²
FORMULAS = {
    "Vauthey": "1267.28 × area − 794, with Mosteller's area",
    "Urata": "706.2 × area + 2.4, with the area of Du Bois",
}


@dataclass(frozen=True)
class Limit:
    text: str
    source: str


RESECTION_LIMITS = (
    Limit(
        "Published least remnants are 20 to 27 % of a normal liver, and 30 to 50 % of an injured one.",
        "doi:10.1002/jso.25430, table 1",
    ),
)
DONATION_LIMITS = (
    Limit("For a living donor, a remnant of under 30 % counts as small.", "doi:10.1016/j.surg.2006.02.019"),
    Limit(
        "Grafts of under 1 % of the recipient's weight failed more often, and most of all those under 0.8 %.",
        "doi:10.1097/00007890-199901270-00024",
    ),
)


@dataclass(frozen=True)
class Body:
    """As the user gave them. Nothing is read from a scan's header."""

    height_cm: float | None = None
    weight_kg: float | None = None
    recipient_kg: float | None = None

    def __post_init__(self) -> None:
        _require_within(self.height_cm, _HEIGHTS_CM, "A height", "cm")
        _require_within(self.weight_kg, _WEIGHTS_KG, "A weight", "kg")
        _require_within(self.recipient_kg, _WEIGHTS_KG, "A recipient's weight", "kg")
        if self.height_cm and not self.weight_kg:
            raise InputError("A height is of use only with a weight; give both.")
        if self.height_cm and self.weight_kg:
            low, high = _BODY_MASS_INDICES
            if not low <= self.weight_kg / (self.height_cm / 100) ** 2 <= high:
                raise InputError(f"Nobody of {self.height_cm:g} cm weighs {self.weight_kg:g} kg; were the two swapped?")

    @property
    def standard_liver_ml(self) -> dict[str, float]:
        """By the name of each formula that holds for a body of this size."""
        if not (self.height_cm and self.weight_kg):
            return {}
        mosteller_m2 = (self.height_cm * self.weight_kg / 3600) ** 0.5
        du_bois_m2 = 0.007184 * self.height_cm**0.725 * self.weight_kg**0.425
        vauthey = {"Vauthey": 1267.28 * mosteller_m2 - 794} if mosteller_m2 >= _LEAST_ADULT_M2 else {}
        return vauthey | {"Urata": 706.2 * du_bois_m2 + 2.4}

    @property
    def limits(self) -> tuple[Limit, ...]:
        return DONATION_LIMITS if self.recipient_kg else RESECTION_LIMITS


def _require_within(value: object, limits: tuple[float, float], what: str, unit: str) -> None:
    if value is not None and not (isinstance(value, Real) and limits[0] <= float(value) <= limits[1]):
        raise InputError(f"{what} of {value} {unit} is impossible; give {limits[0]} to {limits[1]} {unit}.")
