"""HTML from templates, in which users' text is always escaped."""

import os
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from kennfeld._files import replacing
from kennfeld._report.figures.theme import Figure
from kennfeld._text import number, percent, setting, titled


def render(template: str, **values: Any) -> Markup:
    """`template` names a file in this package's `templates`, or as in "_web/audit.html" in another's."""
    return Markup(_templates().get_template(template).render(**values))


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Write a template that extends page.html, as one file that needs no network."""
    page = render(template, **values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


@cache
def asset(name: str) -> Markup:
    """A style sheet or script of ours, or plotly.min.js as the plotly package ships it."""
    folder = files("plotly") / "package_data" if name == "plotly.min.js" else files("kennfeld._report") / "static"
    return Markup((folder / name).read_text(encoding="utf-8"))


def _embedded(figure: Figure) -> Markup:
    """JSON that cannot end the script element around it."""
    return Markup(msgspec.json.encode(figure).decode().replace("<", r"\u003c"))


def _load(name: str) -> str:
    package, _, file = name.rpartition("/")
    return (files("kennfeld") / (package or "_report") / "templates" / file).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_load),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["percent"] = lambda share: percent(share).replace(" %", "\N{NO-BREAK SPACE}%")
    templates.filters.update(number=number, setting=setting, titled=titled, embedded=_embedded)
    templates.globals["asset"] = asset
    return templates
