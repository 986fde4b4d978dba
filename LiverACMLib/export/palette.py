"""The colours of organs in pictures. Label files keep Slicer's, in which most organs are some shade of brown."""

from ..structures import Structure

Colour = tuple[int, int, int]
ORANGE, GREEN, YELLOW = (255, 140, 70), (60, 230, 90), (255, 255, 0)

# By label value, so that organs that touch differ in both hue and lightness. Yellow is kept for marks.
_COLOURS = (
    ORANGE,
    (190, 110, 255),
    (40, 215, 235),
    (70, 205, 90),
    (255, 105, 180),
    (70, 120, 255),
    (170, 240, 215),
    (235, 205, 120),
    (20, 150, 110),
    (200, 200, 255),
    (235, 45, 45),
    (150, 160, 40),
)


def colour_of(organ: Structure) -> Colour:
    return _COLOURS[(organ.value - 1) % len(_COLOURS)] if organ.layer == "labels" else organ.colour
