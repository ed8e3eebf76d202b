"""Models and folds against scikit-learn and its neighbours, on the public sets and all cores.

A time is a fit on one half of the rows and a prediction of the other, warm, from arrays.
Where that takes under a second, it is the best of three.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MaxAbsScaler

import dmlc
from benchmarks.harness import best_of, in_fresh_process, print_table, run_sections, timed
from benchmarks.sets import REMEDIAL, SLIDES, folds, path_of
from dmlc.data.arrays import from_arrays
from dmlc.folds import split
from dmlc.learners.base import dense
from dmlc.models import make_model
from dmlc.registry import SAMPLERS

Contender = Callable[[Any, np.ndarray, Any], np.ndarray]
FOREST = partial(RandomForestClassifier, random_state=0)
warnings.filterwarnings("ignore", module="sklearn")  # about the peers' many classes and rare labels


def ours(name: str, X: Any, Y: np.ndarray, new: Any, **settings: Any) -> np.ndarray:
    return make_model(name, **settings).fit(X, Y).predict(new)


def lp_forest(X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    labelsets, classes = np.unique(Y, axis=0, return_inverse=True)
    return labelsets[FOREST(n_jobs=-1).fit(X, classes).predict(new)]


def br_forest(X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    return OneVsRestClassifier(FOREST(), n_jobs=-1).fit(X, Y).predict(new)


def direct_iblr(X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    scaler = MaxAbsScaler().fit(X)
    search = NearestNeighbors(n_neighbors=10).fit(scaler.transform(X))
    own, theirs = (
        Y[search.kneighbors(rows, return_distance=False)].mean(axis=1)
        for rows in (None, scaler.transform(new))
    )
    return OneVsRestClassifier(LogisticRegression(C=10)).fit(own, Y).predict(theirs)


def multilearn_iblr(X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
    from skmultilearn.problem_transform import InstanceBasedLogisticRegression

    X, new = (csr_matrix(rows) if issparse(rows) else rows for rows in (X, new))
    varied = np.ptp(Y, axis=0) > 0  # it fails on a constant label
    return InstanceBasedLogisticRegression().fit(X, Y[:, varied]).predict(new)


def faster_layout(X: Any, Y: np.ndarray) -> Callable[[Any], Any]:
    """Whichever of sparse and dense features scikit-learn's forest fits faster."""
    layouts = [dense, *([lambda X: X] if issparse(X) else [])]
    y = Y[:, np.argsort(Y.sum(axis=0))[Y.shape[1] // 2]]
    return min(layouts, key=lambda form: timed(FOREST(10).fit, form(X), y)[0])


def contest(contender: Contender, name: str, halves: int = 1) -> tuple[float, float]:
    """The mean seconds and subset accuracy in percent."""
    results = []
    for X, Y, new, truth in list(folds(name, 2))[:halves]:
        if contender in (lp_forest, br_forest):
            X, new = map(faster_layout(X, Y), (X, new))
        contender(X[:60], Y[:60, :3], new[:9])
        seconds, predicted = timed(contender, X, Y, new)
        if seconds < 1:
            seconds = best_of(partial(contender, X, Y, new))
        results.append((seconds, 100 * accuracy_score(truth, predicted)))
    return tuple(np.mean(results, axis=0))


def forests() -> None:
    lines = []
    for name in [*SLIDES, "cal500"]:
        line: list[Any] = [name]
        for model, peer in ("lp", lp_forest), ("br", br_forest):
            mine, theirs = (contest(each, name)[0] for each in (partial(ours, model), peer))
            line += [mine, theirs, theirs / mine]
        lines.append(line)
    header = ["set", "lp", "scikit-learn", "ratio", "br", "scikit-learn", "ratio"]
    print_table(header, lines, "Seconds against 100-tree forests")


def labelsets() -> None:
    contenders = {"lp": partial(ours, "lp"), "auto": partial(ours, "auto"), "peer": lp_forest}
    lines = []
    for name in ("bibtex", "corel5k"):
        for model, contender in contenders.items():
            run = in_fresh_process(contest, contender, name, 2)
            lines.append([name, model, *run.result, run.peak_mb])
    print_table(["set", "model", "seconds", "accuracy", "peak MB"], lines, "Many labelsets")


def rare_labels() -> None:
    def multi_output(X: Any, Y: np.ndarray, new: Any) -> np.ndarray:
        return FOREST(n_jobs=-1).fit(X, Y).predict(new)

    def scores(contender: Contender, name: str) -> np.ndarray:
        pairs = [(truth, contender(X, Y, new)) for X, Y, new, truth in folds(name, 5)]
        f1 = partial(f1_score, zero_division=0)
        return np.mean([[f1(*p, average=mean) for mean in ("macro", "micro")] for p in pairs], 0)

    tuned = partial(ours, "auto", objective="macro-f1")
    print_table(
        ["set", "macro F1", "micro F1", "forest's macro F1", "forest's micro F1"],
        ([n, *scores(tuned, n), *scores(multi_output, n)] for n in ["emotions", *REMEDIAL]),
        "auto for macro F1 against a multi-output forest, 5 folds",
    )


def resamplers() -> None:
    methods = [*(name for name in SAMPLERS if name != "remedial-paper"), "remedial+mlsmote"]
    columns = {}
    for name in ("cal500", "enron", "yeast", "genbase", "medical"):
        data = dmlc.read(path_of(name))
        plain = dmlc.evaluate(data, "br", ["none", *methods], folds=3).records()
        tuned = dmlc.evaluate(data, "br", folds=3, objective="macro-f1").records()
        columns[name] = [f"{r['macro_f1']:.3f} / {r['micro_f1']:.3f}" for r in plain + tuned]
    lines = zip(["none", *methods, "--objective macro-f1"], *columns.values(), strict=True)
    print_table(["", *columns], lines, "Macro / micro F1 of br, 3 folds")


def iblr() -> None:
    lines = []
    for name in ("yeast", "enron"):
        X, Y, new, _ = next(folds(name, 2))
        mine, direct, theirs = (
            best_of(partial(contender, X, Y, new), times=2)
            for contender in (partial(ours, "iblr"), direct_iblr, multilearn_iblr)
        )
        lines.append([name, mine, theirs, theirs / mine, direct, direct / mine])
    header = ["set", "iblr", "scikit-multilearn-ng", "ratio", "direct scikit-learn", "ratio"]
    print_table(header, lines, "Seconds for IBLR")


def stratification() -> None:
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    Y = np.random.default_rng(0).random((100_000, 100)) < 0.5 / np.arange(1, 101) ** 1.1
    data = from_arrays(np.zeros((len(Y), 1)), Y)
    peer = MultilabelStratifiedKFold(5, shuffle=True, random_state=0)
    theirs, tests = timed(lambda: [test for _, test in peer.split(Y, Y)])
    mine = best_of(lambda: split(data, 5, stratified=True))
    counts = {
        "dmlc": [each.test.label_counts.counts for each in split(data, 5, stratified=True)],
        "iterative-stratification": [Y[test].sum(axis=0) for test in tests],
    }
    lines = []
    for (name, held), seconds in zip(counts.items(), (mine, theirs), strict=True):
        gaps = np.abs(np.array(held) - Y.sum(axis=0) / 5)
        lines.append([name, seconds, seconds / mine, gaps.mean(), gaps.max()])
    header = ["folds", "seconds", "time / dmlc's", "mean rows off a label's share", "at most"]
    print_table(header, lines, "5 stratified folds of 100,000 rows and 100 labels")


if __name__ == "__main__":
    run_sections(__doc__, forests, labelsets, rare_labels, resamplers, iblr, stratification)
