"""Which charts a result has, and all of them as one figure."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from matplotlib.figure import Figure

from dmlc.errors import InputError
from dmlc.report.charts.sheet import Chart, Sheet
from dmlc.report.charts.style import styled
from dmlc.report.kinds import kind_of

_CHARTS = {
    "Profile": "imbalance.profile_charts",
    "Rebalancing": "imbalance.rebalancing_charts",
    "Factorization": "factors.factorization_charts",
    "Summary": "factors.summary_charts",
    "Scores": "scores.scores_charts",
    "Evaluation": "scores.evaluation_charts",
    "ToyResult": "scores.toy_charts",
}
"""By name, so that drawing a profile does not load the learners."""


def plot(result: Any) -> Figure:
    """Draw a result, a fitted classifier or model, or a list of results. Computes nothing.

    The figure shows in a notebook and has `savefig`; pyplot does not know of it.
    """
    given = result if isinstance(result, list | tuple) else [result]
    found = charts([_result_of(each) for each in given])
    if not found:
        raise InputError(
            f"there is nothing to draw in this {type(result).__name__}; pass what profile, "
            "factorize, evaluate or score returns, or a fitted classifier"
        )
    with styled():
        sheet = Sheet()
        for chart in found:
            sheet.heading(chart.title, chart.caption)
            chart.draw(sheet)
        return sheet.finish()


def charts(results: Iterable[Any]) -> list[Chart]:
    """Each result's charts in turn, then the curves that toy results make together."""
    kinds = [(kind_of(result, _CHARTS), result) for result in results]
    subjects = [(kind, result) for kind, result in kinds if kind and kind != "ToyResult"]
    if toys := [result for kind, result in kinds if kind == "ToyResult"]:
        subjects.append(("ToyResult", toys))
    found: list[Chart] = []
    for kind, subject in subjects:
        module, function = _CHARTS[kind].split(".")
        found += getattr(import_module(f"dmlc.report.charts.{module}"), function)(subject)
    return found


def _result_of(thing: Any) -> Any:
    model = getattr(thing, "model_", thing)
    return model.summary if kind_of(model, ["Model"]) else thing
