"""Results of every kind and of any size, with awkward names, made without training anything."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

import dmlc
from dmlc.evaluation.result import Estimate, Evaluation, Outcome, compare
from dmlc.evaluation.toy import ToyResult
from dmlc.factors.structure import Factorization, Link, Structure, components
from dmlc.metrics import METRICS
from dmlc.models.model import Summary
from dmlc.models.plan import Trial
from dmlc.models.scoring import LabelScore, Scores
from dmlc.results import Result

MARKUP = ["<script>alert(1)</script>", "[bold]x", "$a_b$"]
AWKWARD = [*MARKUP, "日本語のラベル" * 5, "W" * 300, "\x1b[31m\nred"]
KINDS = ["profile", "resample", "factorize", "train", "score", "evaluate"]


@dataclass(frozen=True, repr=False)
class Note(Result):
    """A kind of result that reports know nothing of."""

    text: str
    rows: tuple = ()

    def headline(self):
        return self.text

    def records(self):
        return list(self.rows)

    def to_dict(self):
        return {}


def tagged(labelsets):
    return dmlc.Dataset(pa.table({"x": np.zeros(len(labelsets)), "tags": labelsets}), "tags")


@cache
def job(labels):
    """A result of each kind. The awkward names are the most frequent."""
    names = [*AWKWARD, *(f"tag {number}" for number in range(labels - len(AWKWARD)))]
    rows = [
        [name, *([names[(copy % 3) % place]] if place else [])]
        for place, name in enumerate(names)
        for copy in range(1 + 400 // (1 + place) ** (3 if labels < 10 else 1))
    ]
    data = tagged(rows)
    profile = dmlc.profile(data)
    after = dmlc.profile(dmlc.Remedial().fit_resample(data))
    links = [
        Link((j, j + 1), -2000 / (1 + j), 0.4 * (-1) ** j) for j in range(labels - 1) if j % 4 < 2
    ]
    factors = components(labels, links)
    structure = Structure(factors, links, [[0]] * len(factors), len(rows), [[0]] * labels)
    found = Factorization.of("ilf-compo", structure, names, "feature {}".format)
    trials = [Trial("residual", len(factors), 0.41, chosen=True), Trial("br", labels, 0.35)]
    scores = [
        LabelScore(
            x.name, x.count, x.minority, *((None, 0.0, 0.0) if x.minority else [0.6] * 3), 0.7
        )
        for x in profile.labels
    ]
    results = (
        profile,
        dmlc.Rebalancing("remedial", profile, after),
        found,
        Summary("auto", "forest", "subset-accuracy", "none", found.factors, trials, 900, 900, 1),
        Scores(len(rows), dict.fromkeys(METRICS, 0.5), scores),
        evaluation(scores),
    )
    return dict(zip(KINDS, results, strict=True))


def evaluation(labels=(), metric="subset_accuracy"):
    """lp is clearly above br on every metric, and ilf-compo is level with lp."""
    folds = {
        ("br", "none"): [0.30, 0.31, 0.32],
        ("lp", "none"): [0.50, 0.52, 0.51],
        ("ilf-compo", "remedial+mlsmote"): [0.52, 0.49, 0.51],
    }
    outcomes = [
        Outcome(*name, dict.fromkeys(METRICS, Estimate.of(values, 0.5)), list(labels), [], [], [])
        for name, values in folds.items()
    ]
    return Evaluation(900, 3, 1, metric, outcomes, compare(outcomes, 0.5), {"scumble": 0.2})


def toys():
    return {
        f"toy {sizes} {rows}": ToyResult(sizes, rows, 10, {"br": 0.2, "lp": lp, "optimum": 0.4})
        for sizes in ([1, 1, 1, 1, 1], [2, 2, 1], [3, 2], [5])
        for rows, lp in ((50, 0.1), (200, 0.25), (5000, 0.38))
    }
