"""What was asked for, and the parts of a model that it needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .errors import InputError
from .model import ModelChoice, bundled, chosen_model
from .stages.anatomy import AnatomyModel
from .stages.liver.liver_model import LiverModel
from .structures import LIVER, OrganChoice, Structure, organs_named

if TYPE_CHECKING:
    from .stages.organs.organ_model import OrganModel


@dataclass(frozen=True, eq=False)
class Request:
    """The liver's part is there even if the liver is not wanted, as it tells which way round the patient lies."""

    wanted: tuple[Structure, ...]
    anatomy: AnatomyModel
    liver: LiverModel
    organs: "OrganModel | None"

    @property
    def model_name(self) -> str:
        return " and ".join(part.name for part in (self.liver, self.organs) if part)


def request_for(organs: OrganChoice, model: ModelChoice = None) -> Request:
    wanted, own = organs_named(organs), chosen_model(model)
    if wanted == [LIVER] and own.organs and not own.liver:
        raise InputError("This model knows only the other organs; ask for those too, or choose a liver model.")
    anatomy, liver = own.anatomy or bundled("anatomy").anatomy, own.liver or bundled("liver").liver
    assert anatomy
    assert liver
    others = None if wanted == [LIVER] else own.organs or bundled("organs").organs
    offered = [LIVER, *(others.scores if others else ())]
    if lacking := [organ for organ in wanted or () if organ not in offered]:
        knows = ", ".join(organ.key for organ in offered)
        raise InputError(f"This model was not trained on the {lacking[0].name}; it knows {knows}.")
    return Request(tuple(wanted or offered), anatomy, liver, others)
