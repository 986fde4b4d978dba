"""The recipes that `liveracm train` offers by name."""

from .liver_paper import PaperRecipe
from .liver_recipe import Recipe
from .organ_recipe import OrganRecipe, PaperOrganRecipe

RECIPES = {
    "default": Recipe(),
    "quick": Recipe(copies=130, surface_copies=80, samples=400_000, updates=1500),
    "paper": PaperRecipe(),
}
ORGAN_RECIPES = {
    "default": OrganRecipe(),
    "quick": OrganRecipe(copies=100, samples=300_000, updates=1200),
    "paper": PaperOrganRecipe(),
}
