"""Results as one HTML page that needs no network and runs no script."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING

from dmlc.data.documents import put
from dmlc.data.files import Location, StorageOptions, Url
from dmlc.report.advice import Advice, advise
from dmlc.report.destination import check_report
from dmlc.report.kinds import kind_of
from dmlc.report.tables import Table, marked, tables, toy_table
from dmlc.report.text import counted, plain, shown
from dmlc.results import Result
from dmlc.version import __version__

if TYPE_CHECKING:
    from dmlc.report.charts.sheet import Chart

_TOPICS = {
    "Profile": "Label imbalance",
    "Rebalancing": "Resampling",
    "Factorization": "Label factors",
    "Summary": "Trained model",
    "Scores": "Scores",
    "Evaluation": "Cross-validation",
}
_FEW_SECTIONS, _ITEMS = 8, 100
_ROWS, _ROWS_AMONG_MANY = 1000, 100


@dataclass(frozen=True)
class _Section:
    name: str
    topic: str
    headline: str
    advice: list[Advice]
    charts: list["Chart"]
    tables: list[Table]

    @property
    def has_body(self) -> bool:
        return bool(self.charts or self.tables)


def write_report(
    results: Result | Mapping[str, Result],
    url: Url,
    *,
    title: str = "dmlc report",
    overwrite: bool = False,
    storage_options: StorageOptions = None,
) -> None:
    """Write a result, or a job's results by step name, as one page. Computes nothing."""
    check_report(url, overwrite, storage_options)
    steps = results if isinstance(results, Mapping) else {"": results}
    put(Location.of(url, storage_options), _render(_sections(steps), title).encode())


def _sections(steps: Mapping[str, Result]) -> list[_Section]:
    """One for each step, but one for all runs of the toy problem, as each is only a point."""
    from dmlc.report.figures import charts

    toys = {name: result for name, result in steps.items() if kind_of(result, ["ToyResult"])}
    sections = []
    for name, result in steps.items():
        if name not in toys:
            topic = _TOPICS.get(kind_of(result, _TOPICS), "")
            parts = advise(result), charts([result]), tables(result)
            sections.append(_Section(name, topic, result.headline(), *parts))
        elif name == next(iter(toys)):
            headline = f"{counted(len(toys), 'run')} on data whose factors are known"
            drawn = charts(toys.values())
            sections.append(_Section("", "Toy problem", headline, [], drawn, [toy_table(toys)]))
    return sections


def _render(sections: list[_Section], title: str) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    from dmlc.report.svg import Gallery

    gallery, assets = Gallery(), files("dmlc.report")
    pictures = [[Markup(gallery.svg(chart)) for chart in section.charts] for section in sections]
    css = assets.joinpath("page.css").read_text("utf-8") + gallery.css()
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else plain(str(value)),
    )
    few = sum(section.has_body for section in sections) <= _FEW_SECTIONS
    return environment.from_string(assets.joinpath("page.html.j2").read_text("utf-8")).render(
        title=title,
        version=__version__,
        sections=sections,
        pictures=pictures,
        few=few,
        most=_ROWS if few else _ROWS_AMONG_MANY,
        css=Markup(css),
        css_hash=base64.b64encode(hashlib.sha256(css.encode()).digest()).decode(),
        shown=partial(shown, items=_ITEMS),
        marked=marked,
    )
