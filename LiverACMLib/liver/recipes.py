"""The recipes that `liveracm train` offers by name."""

from .paper import PaperRecipe
from .recipe import Recipe

RECIPES = {
    "default": Recipe(),
    "quick": Recipe(copies=130, surface_copies=80, samples=400_000, updates=1500),
    "paper": PaperRecipe(),
}
