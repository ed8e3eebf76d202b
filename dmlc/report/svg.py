"""Charts as inline SVG, with their styles gathered in one sheet so that a strict CSP can hold."""

import io
import re
from xml.etree import ElementTree

from dmlc.report.charts.sheet import Chart, Sheet
from dmlc.report.charts.style import styled
from dmlc.report.text import plain

_REFERENCE = re.compile(r"^(url\()?#")
_FONT_FAMILY = re.compile(r"font-family:[^;]*;? ?")
_NEEDLESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


class Gallery:
    """The charts of one page, which share style rules and must not share ids."""

    def __init__(self) -> None:
        self._classes: dict[str, str] = {}
        self._drawn = 0

    def svg(self, chart: Chart) -> str:
        """Markup in which all text is escaped."""
        with styled():
            sheet = Sheet()
            chart.draw(sheet)
            sheet.finish().savefig(buffer := io.BytesIO(), format="svg")
        root = ElementTree.fromstring(buffer.getvalue())
        self._drawn += 1
        for element in root.iter():
            self._adapt(element)
        for parent in list(root.iter()):
            parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
        root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img"}
        root.set("aria-label", plain(chart.title))
        return ElementTree.tostring(root, encoding="unicode")

    def css(self) -> str:
        return "\n".join(f".{name}{{{rules}}}" for rules, name in self._classes.items())

    def _adapt(self, element: ElementTree.Element) -> None:
        """HTML needs no namespaces, and the page chooses the font."""
        element.tag, element.tail = _local(element.tag), None
        if element.tag != "text":
            element.text = None
        prefix, attributes = f"c{self._drawn}-", {}
        for name, value in element.attrib.items():
            if name == "style":
                rules = _FONT_FAMILY.sub("", value)
                attributes["class"] = self._classes.setdefault(rules, f"s{len(self._classes)}")
            elif name in ("d", "x", "y"):
                attributes[name] = " ".join(_NEEDLESS_DIGITS.sub("", value).split())
            elif name != "id":
                attributes[_local(name)] = _REFERENCE.sub(rf"\g<0>{prefix}", value)
            elif element.tag != "g":
                attributes[name] = prefix + value
        element.attrib = attributes


def _local(name: str) -> str:
    return name.rpartition("}")[2]
