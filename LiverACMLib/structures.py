"""Every structure that LiverACM knows, in one table. A new one needs a row here, and labels to learn it from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from .errors import InputError

Code = tuple[str, str]  # in SNOMED CT, and its meaning
OrganChoice = str | Iterable[str]
LAYERS = "segments", "veins", "lesions"  # of the liver, each with labels of its own
MOST_LESIONS = 250
_SIDE_CODES = {"right": ("24028007", "Right"), "left": ("7771000", "Left")}


@dataclass(frozen=True)
class Treatment:
    """How the surface stage treats a structure. A model keeps a copy of the one that it was trained with."""

    in_air: bool = False  # it is darker than fat, and its edges are too thin to smooth
    margin_mm: float = 27.0  # the room that it has to grow beyond its first map
    votes: int = 0  # the first map's weight in the mean of the 3 mm steps; more where its edge says little
    is_fine: bool = True  # whether a step at 1.5 mm can better that mean
    least_piece: float | None = None  # pieces of this share of the largest are kept too
    cut: float = 0.5  # the probability at its edge; for an uncertain outline, the best is half the expected Dice
    # One that has landmarks is hard to see. It is searched for widely, by its position beside these, and is believed
    # only beside one of them.
    landmarks: tuple[str, ...] = ()
    phase_from: tuple[str, ...] = ()  # the organs whose brightness tells it the contrast phase


@dataclass(frozen=True)
class Structure:
    """Organs' colours and codes are those of Slicer's general anatomy list. The two of a pair share a code."""

    name: str
    value: int  # in its layer's label map
    colour: tuple[int, int, int]
    code: Code
    side: Literal["right", "left"] | None = None
    layer: str = "labels"
    category: Code = "123037004", "Anatomical Structure"
    numeral: str = ""  # as surgeons write its value
    precedence: int = 99  # of two that claim a voxel, the lower number wins
    most_ml: float | None = None  # larger ones were rare in training, so their expected Dice is unreliable
    is_elusive: bool = False  # even a true find of it is often doubtful
    holds_gas: bool = False  # so any share of it may be dark
    hugs_liver: bool = False  # most of its surface may touch the liver
    across: tuple[float, float] = (-1, 1)  # where its middle may lie, from the body's right side (-1) to its left (1)
    below_dome_mm: float | None = None  # how far its middle usually lies below the top of the liver
    treatment: Treatment = Treatment()

    @property
    def title(self) -> str:
        return f"Segment {self.numeral}" if self.numeral else self.name.capitalize()

    @property
    def key(self) -> str:
        """For a segment's ID, a column or a file's name."""
        return self.name.replace(" ", "_")

    @property
    def side_code(self) -> Code | None:
        return _SIDE_CODES[self.side] if self.side else None

    @property
    def is_abdominal(self) -> bool:
        return self.below_dome_mm is not None and 0 < self.below_dome_mm < 250

    @property
    def kin(self) -> "tuple[Structure, ...]":
        """Itself, or the two of its pair with the right one first."""
        return tuple(other for other in STRUCTURES if other is self or (self.side and other.code == self.code))

    @property
    def mirrored(self) -> "Structure":
        return next((other for other in self.kin if other is not self), self)

    @property
    def terminology(self) -> str:
        codes = "~".join(
            "^".join(("SCT", *code)) if code else "^^" for code in (self.category, self.code, self.side_code)
        )
        context = "DICOM master list" if self.layer in ("segments", "veins") else "3D Slicer General Anatomy list"
        return f"Segmentation category and type - {context}~{codes}~Anatomic codes - DICOM master list~^^~^^"


_KIDNEY, _LUNG = ("64033007", "Kidney"), ("39607008", "Lung")
_IN_AIR = Treatment(in_air=True, is_fine=False, cut=0.3)  # most of its labels are by a rule, and fall short
_BESIDE_BOWEL = Treatment(votes=1)
_SMALL = Treatment(votes=3, is_fine=False, cut=0.3)
_MIXED = Treatment(votes=3, is_fine=False, least_piece=0.15, cut=0.45)
_ARTERY = Treatment(margin_mm=15.0, least_piece=0.1)
_VEIN = Treatment(margin_mm=15.0, votes=1, least_piece=0.05, cut=0.4)  # it can be pressed flat
_HARD_TO_SEE = Treatment(
    is_fine=False,
    least_piece=0.15,  # its neck is thin
    cut=0.4,
    landmarks=("liver", "spleen", "right kidney", "left kidney", "pancreas"),
    phase_from=("liver", "spleen"),
)

_COUINAUD = {
    "I": ("71133005", (190, 180, 165)),
    "II": ("277956007", (0, 158, 115)),
    "III": ("277957003", (150, 220, 140)),
    "IV": ("277958008", (230, 159, 0)),
    "V": ("277959000", (245, 170, 200)),
    "VI": ("277960005", (150, 110, 220)),
    "VII": ("277961009", (130, 200, 235)),
    "VIII": ("277962002", (213, 94, 60)),
}
SECTIONS = {"left lateral": (2, 3), "left medial": (4,), "right anterior": (5, 8), "right posterior": (6, 7)}
HALVES = {"right": (5, 6, 7, 8), "left": (2, 3, 4)}  # segment I is listed apart

# fmt: off
STRUCTURES = [
    Structure("liver", 1, (221, 130, 101), ("10200004", "Liver"),
              precedence=0, across=(-1, 0.25), below_dome_mm=70),
    Structure("spleen", 2, (157, 108, 162), ("78961009", "Spleen"),
              precedence=2, most_ml=800, across=(0.1, 1), below_dome_mm=70),
    Structure("right kidney", 3, (185, 102, 83), _KIDNEY, "right",
              precedence=1, most_ml=330, across=(-1, 0.05), below_dome_mm=160, treatment=_BESIDE_BOWEL),
    Structure("left kidney", 4, (185, 102, 83), _KIDNEY, "left",
              precedence=1, most_ml=330, across=(-0.05, 1), below_dome_mm=150, treatment=_BESIDE_BOWEL),
    Structure("pancreas", 5, (249, 180, 111), ("15776009", "Pancreas"),
              precedence=3, is_elusive=True, across=(-0.4, 0.6), below_dome_mm=115, treatment=_HARD_TO_SEE),
    Structure("right lung", 6, (197, 165, 145), _LUNG, "right",
              precedence=5, across=(-1, 0), below_dome_mm=-70, treatment=_IN_AIR),
    Structure("left lung", 7, (197, 165, 145), _LUNG, "left",
              precedence=5, across=(0, 1), below_dome_mm=-70, treatment=_IN_AIR),
    Structure("bladder", 8, (222, 154, 132), ("89837001", "Bladder"),
              precedence=4, is_elusive=True, across=(-0.3, 0.3), below_dome_mm=370, treatment=_BESIDE_BOWEL),
    Structure("gallbladder", 9, (139, 150, 98), ("28231008", "Gallbladder"),
              precedence=3, is_elusive=True, hugs_liver=True, across=(-1, 0.2), below_dome_mm=115,
              treatment=_SMALL),
    Structure("stomach", 10, (200, 200, 255), ("69695003", "Stomach"),  # Slicer's colour for it is all but the liver's
              precedence=4, holds_gas=True, across=(-0.3, 1), below_dome_mm=75, treatment=_MIXED),
    Structure("aorta", 11, (224, 97, 76), ("15825003", "Aorta"),
              precedence=1, across=(-0.3, 0.5), treatment=_ARTERY),
    Structure("vena cava", 12, (0, 151, 206), ("64131007", "Inferior vena cava"),
              precedence=2, is_elusive=True, hugs_liver=True, across=(-0.6, 0.2), below_dome_mm=115, treatment=_VEIN),
    *(Structure(f"segment {value}", value, colour, (code, f"Couinaud hepatic segment {numeral}"),
                layer="segments", numeral=numeral)
      for value, (numeral, (code, colour)) in enumerate(_COUINAUD.items(), 1)),
    Structure("portal vein", 1, (200, 70, 200), ("32764006", "Portal vein"), layer="veins"),
    Structure("hepatic vein", 2, (40, 120, 255), ("8993003", "Hepatic vein"), layer="veins"),
    Structure("lesions", 1, (255, 225, 40), ("4147007", "Mass"), layer="lesions",
              category=("49755003", "Morphologically Altered Structure")),
    Structure("remnant", 1, (90, 200, 130), ("10200004", "Liver"), layer="plan"),
    Structure("resection", 2, (235, 110, 90), ("10200004", "Liver"), layer="plan"),
]
# fmt: on


def all_organs() -> list[Structure]:
    return in_layer("labels")


def in_layer(layer: str) -> list[Structure]:
    return [structure for structure in STRUCTURES if structure.layer == layer]


def numbered_lesion(number: int) -> Structure:
    return replace(named("lesions"), name=f"lesion {number}", value=number)


def named(name: str) -> Structure:
    found = next((structure for structure in STRUCTURES if structure.name == name), None)
    if found is None:
        raise InputError(f"This LiverACM does not know the structure {name!r}; upgrade it.")
    return found


LIVER, SPLEEN, VENA_CAVA = named("liver"), named("spleen"), named("vena cava")


def organs_named(choice: OrganChoice) -> list[Structure] | None:
    """In the table's order; None for "all", which leaves the choice to the model. A plural names both of a pair."""
    names = words_in(choice)
    spellings = {organ: {organ.name, *([f"{organ.code[1].lower()}s"] if organ.side else [])} for organ in all_organs()}
    unknown = names.difference(["all"], *spellings.values())
    if unknown or not names:
        fault = f"There is no organ called {min(unknown)!r}" if unknown else "No organ is named"
        raise InputError(f"{fault}; give all, or any of {', '.join(organ.key for organ in spellings)}.")
    return None if "all" in names else [organ for organ, own in spellings.items() if own & names]


def layers_named(choice: OrganChoice | None) -> list[str] | None:
    """As `organs_named`, but the choice may be of none."""
    names = words_in(choice or ())
    if unknown := names - {"all", *LAYERS}:
        raise InputError(f"There is no layer called {min(unknown)!r}; give all, or any of {', '.join(LAYERS)}.")
    return None if "all" in names else [layer for layer in LAYERS if layer in names]


def part_named(name: str) -> tuple[str, int | None] | None:
    """The layer that a name is of, and the value in it if the name is not the layer's own; None for no such name."""
    names = words_in(name)
    for one in (one for layer in LAYERS for one in in_layer(layer)):
        if names in ({one.layer}, {one.layer[:-1]}):
            return one.layer, None
        if names in ({one.name}, {one.title.lower()}):
            return one.layer, one.value
    return None


def words_in(choice: str | Iterable[object]) -> set[str]:
    words = choice.split(",") if isinstance(choice, str) else choice if isinstance(choice, Iterable) else [choice]
    return {re.sub(r"[\s_-]+", " ", str(word).strip().lower()) for word in words} - {""}
