"""What the HTML pages share. They are self-contained, run no script, and show no text from a header or a file name."""

import base64
import html
import io
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from .. import __version__
from ..structures import Structure
from .palette import colour_of

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1b1b; max-width: 960px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.6em; margin: 0 0 .3em; overflow-wrap: anywhere }
h2 { font-size: 1.1em; margin: 1.1em 0 .3em }
img { width: 100%; display: block } section { break-inside: avoid } p, ul { margin: .4em 0 }
.status { padding: .1em .6em; border-radius: 4px; background: #ddd; print-color-adjust: exact }
.ok { background: #cfe8cf } .review { background: #ffdf9e } .failed { background: #f6c3c3 }
.legend > span { margin-right: 1.2em; white-space: nowrap }
.swatch { display: inline-block; width: .8em; height: .8em; margin-right: .5em; print-color-adjust: exact }
footer { margin-top: 1.5em; color: #555; font-size: .85em }
@page { size: A4; margin: 12mm 14mm }
@media print { body { margin: 0; padding: 0; font-size: 9pt; line-height: 1.3 } h2 { margin-top: .7em } }
"""


def write_page(path: Path, title: str, body: str, footer: str, style: str) -> None:
    """`body` is HTML already, and `style` the page's own CSS."""
    title = html.escape(title)
    path.write_text(
        f"""<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>{_STYLE}{style}</style>
<h1>{title}</h1>
{body}
<footer>{html.escape(footer)} LiverACM {__version__} is research software, not a medical device.</footer>
</html>
""",
        encoding="utf-8",
    )


def embedded(picture: Image.Image, description: str, quality: int = 85) -> str:
    data = io.BytesIO()
    picture.save(data, "JPEG", quality=quality, subsampling=0)
    source = f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
    return f'<img alt="{html.escape(description)}" src="{source}">'


def section(heading: str, content: str) -> str:
    return f"<section><h2>{html.escape(heading)}</h2>{content}</section>"


def status_badge(status: str) -> str:
    return f'<span class="status {html.escape(status)}">{html.escape(status)}</span>'


def swatch(organ: Structure) -> str:
    return f'<span class="swatch" style="background: rgb{colour_of(organ)}"></span>'


def legend(organs: Iterable[Structure]) -> str:
    entries = (f"<span>{swatch(organ)}{html.escape(organ.title)}</span>" for organ in organs)
    return f'<p class="legend">{" ".join(entries)}</p>'
