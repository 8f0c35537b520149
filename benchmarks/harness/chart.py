"""Draws the main rows as an SVG: a panel a row, a dot a contender, on one logarithmic scale."""

import math
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from harness.results import Row
from harness.tables import quantity

_PANEL_WIDTH = 440
_LABEL_WIDTH = 165
_AXIS_WIDTH = 200
_LINE = 17
_MARGIN = 16
_DECADES = 4
_INK, _OURS, _PEER, _GRID = "#24292f", "#0b62d6", "#6e7781", "#e1e4e8"


def _add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    named = {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    element = ElementTree.SubElement(parent, tag, named)
    element.text = text
    return element


def _draw_panel(panel: Element, row: Row) -> int:
    """Gives the height that it used."""
    ranking = row.ranking()
    fastest = row.median(ranking[0])
    bottom = _LINE * (len(ranking) + 1)

    def position(cost: float) -> float:
        decades = min(max(math.log10(cost / fastest), -0.1), _DECADES)
        return _LABEL_WIDTH + _AXIS_WIDTH * decades / _DECADES

    _add(panel, "text", row.work, y=_LINE - 6, font_weight="bold", font_size=13)
    for decade in range(_DECADES + 1):
        x = position(fastest * 10**decade)
        _add(panel, "line", x1=x, x2=x, y1=_LINE, y2=bottom, stroke=_GRID)
        tick = f"{10**decade:,}x" + ("+" if decade == _DECADES else "")
        _add(panel, "text", tick, x=x, y=bottom + 11, text_anchor="middle", font_size=9, fill=_PEER)
    for index, name in enumerate(ranking):
        y = _LINE * (index + 1.5)
        colour = _OURS if name.startswith("packcall") else _PEER
        ink = _OURS if name.startswith("packcall") else _INK
        low, high = map(position, row.quartiles(name))
        _add(panel, "text", name, x=_LABEL_WIDTH - 12, y=y + 4, text_anchor="end", fill=ink)
        _add(panel, "line", x1=low, x2=high, y1=y, y2=y, stroke=colour, stroke_width=2)
        fill = "white" if name == "floor" else colour
        _add(panel, "circle", cx=position(row.median(name)), cy=y, r=4, fill=fill, stroke=colour)
        _add(panel, "text", quantity(row.median(name), row.unit), x=high + 9, y=y + 4, fill=ink)
    return bottom + 2 * _LINE


def render(rows: list[Row]) -> str:
    """Gives the chart of the rows that are marked for it."""
    charted = [row for row in rows if row.charted and row.samples]
    caption = (
        "Time for one call, as a multiple of the fastest (logarithmic; left is better). "
        "Dots are medians, and lines the middle half of the samples."
        if charted
        else "There are no results yet: run make bench."
    )
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", fill=_INK)
    svg.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12"}
    _add(svg, "title", "packcall beside other Java-Python bridges")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    _add(svg, "text", caption, x=_MARGIN, y=_MARGIN + 8)
    heights = [_MARGIN + 2 * _LINE] * 2
    for row in charted:
        column = heights.index(min(heights))
        place = f"translate({_MARGIN + column * _PANEL_WIDTH} {heights[column]})"
        heights[column] += _draw_panel(_add(svg, "g", transform=place), row)
    width, height = 2 * (_PANEL_WIDTH + _MARGIN), max(heights)
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
