"""The look that all figures share, and the way that users' text and numbers get into them."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._table import Column
from kennfeld._table.phrases import clip
from kennfeld._text import titled

Figure = dict[str, Any]

INK, MUTED, RULE, GREY = "#17212e", "#566273", "#e4e7ec", "#98a1ae"
BLUE, BAND, ORANGE = "#1b5e94", "rgba(27,94,148,0.15)", "#c8500f"
SERIES = (BLUE, ORANGE, "#1f8a70", "#7d52a8", "#8a6d00", MUTED)
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
FONT = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif"
MOST_DOTS = 1500


def text(words: object) -> str:
    """Users' text, kept from being read as Plotly's tags, its templates or TeX.

    >>> text("<b>%{x}</b>")
    '&#60;b&#62;&#37;{x}&#60;/b&#62;'
    """
    return re.sub(r"[<>&%$]", lambda found: f"&#{ord(found[0])};", str(words))


def title(column: Column) -> str:
    return text(titled(clip(column.name), column.unit))


def numbers(values: ArrayLike) -> list[Any]:
    """Values to five digits of their range, which is all that a picture shows, with None for what is not finite.

    >>> numbers([1e8 + 0.123456789, 1e8 + 1.2, np.nan])
    [100000000.1235, 100000001.2, None]
    """
    values = np.asarray(values, float)
    finite = np.isfinite(values)
    if finite.any() and (span := np.ptp(values[finite])) > 1e-250:
        values = values.round(4 - math.floor(math.log10(span)))
    return (values if finite.all() else np.where(finite, values.astype(object), np.array(None))).tolist()


def digits(span: Any) -> str:
    """A format for hover labels that shows a few hundredths of `span`."""
    decimals = 2 - math.floor(math.log10(span)) if span > 0 else 2
    return f".{max(decimals, 0)}f" if decimals < 9 else ".4g"


def axis(name: str = "", **more: Any) -> dict[str, Any]:
    """`name` must have been through `text`."""
    return {
        "title": {"text": name, "standoff": 8, "font": {"size": 13, "color": INK}},
        "automargin": True,
        "gridcolor": RULE,
        "zeroline": False,
        "showline": True,
        "linecolor": GREY,
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": GREY,
        "exponentformat": "power",
        "minexponent": 9,
    } | more


def axis_of(column: Column, **more: Any) -> dict[str, Any]:
    """Levels sit at their indices, so that one called "01" or "2024-05" is not taken for a number or a date."""
    if column.levels:
        shown = range(0, len(column.levels), math.ceil(len(column.levels) / 25))
        more = {"tickvals": list(shown), "ticktext": [text(_shortened(column.levels[i])) for i in shown]} | more
    return axis(title(column), **more)


def _shortened(level: str) -> str:
    """Long levels often differ only at one end."""
    return level if len(level) <= 18 else f"{level[:9]}…{level[-8:]}"


def line(x: ArrayLike, y: ArrayLike, name: str = "", **style: Any) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "lines", "x": numbers(x), "y": numbers(y), "name": name}
    return trace | {"showlegend": bool(name), "line": {"color": BLUE, "width": 2} | style}


def dots(x: ArrayLike, y: ArrayLike, name: str = "", **style: Any) -> dict[str, Any]:
    trace = {"type": "scatter", "mode": "markers", "x": numbers(x), "y": numbers(y), "name": name}
    return trace | {"showlegend": bool(name), "marker": {"color": BLUE, "size": 5} | style}


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str = "") -> dict[str, Any]:
    outline = line(np.append(x, np.flip(x)), np.append(low, np.flip(high)), name, width=0)
    return outline | {"fill": "toself", "fillcolor": BAND, "hoverinfo": "skip"}


def whiskers(value: ArrayLike, low: ArrayLike, high: ArrayLike) -> dict[str, Any]:
    above, below = numbers(np.subtract(high, value)), numbers(np.subtract(value, low))
    return {"array": above, "arrayminus": below, "color": GREY, "thickness": 1.5, "width": 4}


def figure(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], about: str, **more: Any) -> Figure:
    """`about` says in a sentence what is shown. It is the caption, and what a screen reader reads."""
    layout = {
        "xaxis": x,
        "yaxis": y,
        "meta": {"about": about},
        "height": 320,
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "margin": {"l": 8, "r": 14, "t": 30, "b": 8},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "showlegend": any(trace.get("showlegend") for trace in traces),
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemclick": False},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": GREY, "font": {"color": INK, "family": FONT}},
    }
    return {"data": traces, "layout": layout | more}
