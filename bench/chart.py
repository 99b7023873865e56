"""A bar chart of ratios, as SVG."""

from pathlib import Path
from xml.etree import ElementTree

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 250, 50, 70, 20
INK, FASTER, SLOWER = "#222", "#2a7ab0", "#d9822b"


def write(path: Path, title: str, subtitle: str, ratios: dict[str, float]) -> None:
    """Draws a bar for each ratio, from 0, and a line at 1."""
    bottom = TOP + ROW * len(ratios)
    unit = (WIDTH - LEFT - RIGHT) / max(1.1, *ratios.values())
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    svg.attrib |= {"viewBox": f"0 0 {WIDTH} {bottom + ROW}", "font-family": "sans-serif"}

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        named = {
            key.replace("_", "-"): value if isinstance(value, str) else f"{value:g}"
            for key, value in attributes.items()
        }
        ElementTree.SubElement(svg, tag, named).text = text

    def write_text(text: str, x: float, y: float, anchor: str = "start", size: int = 12) -> None:
        add("text", text, x=x, y=y, text_anchor=anchor, font_size=size, fill=INK)

    add("title", title)
    add("rect", width="100%", height="100%", fill="white")
    write_text(title, 12, 22, size=15)
    write_text(subtitle, 12, 41)
    for row, (name, ratio) in enumerate(ratios.items()):
        y, colour = TOP + ROW * row, FASTER if ratio <= 1 else SLOWER
        write_text(name, LEFT - 8, y + 14, "end")
        add("rect", x=LEFT, y=y + 3, width=ratio * unit, height=ROW - 6, fill=colour)
        write_text(f"{ratio:.2f}", WIDTH - 12, y + 14, "end")
    add("path", d=f"M{LEFT + unit:g} {TOP - 4}V{bottom + 4}", stroke=INK, stroke_dasharray="4 3")
    write_text("equal time", LEFT + unit, TOP - 9, "middle")
    ElementTree.indent(svg)
    path.write_text(ElementTree.tostring(svg, encoding="unicode") + "\n", encoding="utf-8")
