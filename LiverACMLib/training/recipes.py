"""The recipes that `liveracm train` offers by name."""

from dataclasses import replace

from .layer_trainer import LayerRecipe
from .liver_paper import PaperRecipe
from .liver_recipe import Recipe
from .network_trainer import NetworkPlan
from .organ_paper import PaperOrganRecipe
from .organ_recipe import OrganRecipe
from .segment_trainer import SegmentRecipe

RECIPES = {
    "default": Recipe(),
    "quick": Recipe(copies=130, surface_copies=80, samples=400_000, updates=1500, network=None),
    "paper": PaperRecipe(),
}
ORGAN_RECIPES: dict[str, OrganRecipe | PaperOrganRecipe] = {
    "default": OrganRecipe(),
    "quick": OrganRecipe(copies=300, refined_copies=130, network=NetworkPlan(3000), samples=300_000, updates=1500),
    "paper": PaperOrganRecipe(),
}
LAYER_RECIPES = {
    "default": LayerRecipe(),
    "quick": LayerRecipe(replace(LayerRecipe.network, updates=2000), SegmentRecipe(300, 400_000, 2000, 1)),
}
