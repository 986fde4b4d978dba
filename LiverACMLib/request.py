"""What was asked for, and the parts of a model that it needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .errors import InputError
from .model import ModelChoice, bundled, chosen_model
from .stages.anatomy import AnatomyModel
from .stages.liver.liver_model import LiverModel
from .structures import LIVER, OrganChoice, Structure, layers_named, organs_named

if TYPE_CHECKING:
    from .stages.layers.layer_model import LayerModel
    from .stages.organs.organ_model import OrganModel


@dataclass(frozen=True, eq=False)
class Request:
    """The liver's part is there even if the liver is not wanted, as it tells which way round the patient lies."""

    wanted: tuple[Structure, ...]
    anatomy: AnatomyModel
    liver: LiverModel
    organs: "OrganModel | None"
    layers: tuple[str, ...] = ()
    layer_model: "LayerModel | None" = None

    @property
    def model_name(self) -> str:
        return " and ".join(part.name for part in (self.liver, self.organs, self.layer_model) if part)


def request_for(organs: OrganChoice, model: ModelChoice = None, layers: OrganChoice | None = None) -> Request:
    wanted, own = organs_named(organs), chosen_model(model)
    if wanted == [LIVER] and own.organs and not (own.liver or own.layers):
        raise InputError("This model knows only the other organs; ask for those too, or choose a liver model.")
    anatomy, liver = own.anatomy or bundled("anatomy").anatomy, own.liver or bundled("liver").liver
    assert anatomy
    assert liver
    others = None if wanted == [LIVER] else own.organs or bundled("organs").organs
    offered = [LIVER, *(others.scores if others else ())]
    if lacking := [organ for organ in wanted or () if organ not in offered]:
        knows = ", ".join(organ.key for organ in offered)
        raise InputError(f"This model was not trained on the {lacking[0].name}; it knows {knows}.")
    names, layer_model = layers_for(layers, own)
    if names and wanted and LIVER not in wanted:
        raise InputError("The layers lie in the liver; ask for that organ too.")
    return Request(tuple(wanted or offered), anatomy, liver, others, names, layer_model)


def layers_for(choice: OrganChoice | None, model: ModelChoice = None) -> "tuple[tuple[str, ...], LayerModel | None]":
    """The names of the chosen layers and, if there are any, their model."""
    if (names := layers_named(choice)) == []:
        return (), None
    own = chosen_model(model).layers or bundled("layers").layers
    assert own
    if lacking := [name for name in names or () if name not in own.scores]:
        raise InputError(f"This model was not trained on {lacking[0]}; it knows {', '.join(own.scores)}.")
    return tuple(names or own.scores), own
