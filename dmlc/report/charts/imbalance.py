"""How frequent and how entangled the labels are, and what resampling changed."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dmlc.imbalance.result import LabelProfile, Profile
from dmlc.report.charts.concurrence import concurrence
from dmlc.report.charts.sheet import Chart, Sheet, count_axis, dot, whole_numbers
from dmlc.report.charts.style import BLUE, FAINT, GREEN, INK, MUTED, ORANGE
from dmlc.report.ranking import by_count, minority_cut, most_entangled
from dmlc.report.text import counted, share
from dmlc.resampling.result import Rebalancing

_NAMED, _STEPS, _COMPARED = 30, 1000, 12
_CUT: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}


def profile_charts(profile: Profile) -> Iterator[Chart]:
    yield from _frequencies(profile)
    yield from concurrence(profile)
    yield Chart(
        "SCUMBLE across the rows",
        "A row scores 0 if its labels are equally frequent, and near 1 if it mixes rare labels "
        "with common ones. By default REMEDIAL splits such rows above the mean.",
        partial(_percentiles, {"rows": (profile, BLUE)}),
    )


def rebalancing_charts(result: Rebalancing) -> Iterator[Chart]:
    before, after = result.before, result.after
    yield Chart(
        "SCUMBLE before and after",
        "The lower the curve, the fewer rows mix rare labels with common ones.",
        partial(_percentiles, {"before": (before, MUTED), "after": (after, GREEN)}),
    )
    if labels := most_entangled(before)[:_COMPARED]:
        yield Chart(
            "The most entangled labels, before and after",
            f"{share(len(labels), len(before.labels), 'label').capitalize()}, minority first, "
            "by how entangled they were before resampling.",
            partial(_changes, labels, after),
        )


def _frequencies(profile: Profile) -> Iterator[Chart]:
    if (cut := minority_cut(profile)) is None:
        return
    labels = by_count(profile.labels)
    rare, named = sum(label.minority for label in labels), len(labels) <= _NAMED
    caption = f"The cut, where IRLbl equals MeanIR, leaves {counted(rare, 'minority label')}."
    if not named:
        caption += (
            f" The {len(labels):,} labels are too many to name, and the scale is logarithmic."
        )
    if len(labels) > _STEPS:
        caption += f" So is that of the ranks, of which at most {_STEPS:,} are drawn."

    def draw(sheet: Sheet) -> None:
        kinds = {"majority": dot(BLUE, "s"), "minority": dot(ORANGE, "s")}
        sheet.key(kinds | {f"cut at {cut:,.1f} rows": _CUT})
        (_bars if named else _ranks)(labels, cut, sheet)

    yield Chart("Label frequencies", caption, draw)


def _bars(labels: Sequence[LabelProfile], cut: float, sheet: Sheet) -> None:
    (axes,) = sheet.rows([label.name for label in labels])
    counts = [label.count for label in labels]
    axes.barh(
        range(len(labels)), counts, 0.7, color=[ORANGE if x.minority else BLUE for x in labels]
    )
    axes.axvline(cut, **_CUT)
    for place, count in enumerate(counts):
        clear = max(count, cut) if count > cut - 0.1 * counts[0] else count
        axes.text(clear + 0.008 * counts[0], place, f"{count:,}", color=MUTED, va="center")
    axes.set(xlabel="rows", xlim=(0, counts[0] * 1.15))
    whole_numbers(axes.xaxis)


def _ranks(labels: Sequence[LabelProfile], cut: float, sheet: Sheet) -> None:
    (axes,) = sheet.panels(2.6)
    present = [label for label in labels if label.count]
    places: Sequence[int] = range(len(present))
    if long_tail := len(labels) > _STEPS:
        cut_at = sum(not label.minority for label in present)
        spread = np.geomspace(1, len(present), _STEPS - 2).round().astype(int) - 1
        places = sorted({*spread.tolist(), cut_at - 1, min(cut_at, len(present) - 1)})
    for rare, colour in ((False, BLUE), (True, ORANGE)):
        if chosen := [place for place in places if present[place].minority == rare]:
            edges = np.add([*chosen, chosen[-1] + 1], 0.5)
            axes.stairs([present[i].count for i in chosen], edges, fill=True, color=colour)
    axes.axhline(cut, **_CUT)
    count_axis(axes.yaxis, present[-1].count, present[0].count)
    axes.set(xlabel="labels, most frequent first", ylabel="rows", xlim=(0.5, len(labels) + 0.5))
    if long_tail:
        count_axis(axes.xaxis, 1, len(labels))
    else:
        whole_numbers(axes.xaxis)


def _percentiles(profiles: dict[str, tuple[Profile, str]], sheet: Sheet) -> None:
    key: dict[str, dict] = {}
    for name, (profile, colour) in profiles.items():
        key[name] = {"color": colour, "linewidth": 2}
        key[f"mean {profile.scumble:.3f}" + f" {name}" * (len(profiles) > 1)] = _CUT | {
            "color": colour
        }
    sheet.key(key)
    (axes,) = sheet.panels(2)
    for name, (profile, colour) in profiles.items():
        axes.plot(profile.scumble_percentiles, clip_on=False, **key[name])
        axes.axhline(profile.scumble, **_CUT).set_color(colour)
    axes.set(xlabel="rows, least entangled first", ylabel="SCUMBLE", xlim=(0, 100), ylim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(5))


def _changes(labels: Sequence[LabelProfile], after: Profile, sheet: Sheet) -> None:
    looks = {"before": dot(MUTED, markerfacecolor="white", markersize=8), "after": dot(GREEN)}
    sheet.key(looks)
    later, places = {label.name: label for label in after.labels}, range(len(labels))
    fields = {"scumble": "SCUMBLE"}
    if any(label.count != getattr(later.get(label.name), "count", 0) for label in labels):
        fields["count"] = "rows"
    panels = sheet.rows([label.name for label in labels], list(fields.values()))
    for axes, field in zip(panels, fields, strict=True):
        old = [getattr(label, field) for label in labels]
        new = [getattr(later.get(label.name), field, 0) or 0 for label in labels]
        axes.hlines(places, old, new, color=FAINT)
        axes.plot(old, places, **looks["before"])
        axes.plot(new, places, markersize=5, **looks["after"])
        axes.set_xlim(0, 1.08 * max(*old, *new) or 1)
    for axes in panels[1:]:
        whole_numbers(axes.xaxis, 3)
