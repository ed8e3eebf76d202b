"""The results of the papers' job files beside the published ones, as the tables in docs/.

Give the `out` folder of a finished job. The toy problem's curves are saved there as toy.png.
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import dmlc
from benchmarks.harness import print_table
from dmlc.evaluation.toy import ToyResult

# Gasse, Aussem and Elghazel (2015): subset accuracy of BR, LP and ILF-Compo.
SLIDES = {
    "emotions": (30.0, 35.7, 35.5), "emotions2": (6.0, 4.8, 10.7),
    "image": (30.5, 47.4, 47.7), "image2": (5.4, 12.0, 21.0),
    "scene": (54.1, 73.8, 73.3), "scene2": (21.1, 35.2, 50.3),
    "yeast": (15.5, 26.4, 26.1), "yeast2": (1.5, 2.3, 5.8),
    "slashdot": (35.5, 45.3, 42.4), "slashdot2": (10.2, 8.9, 18.2),
    "genbase": (96.6, 96.2, 96.6), "genbase2": (93.3, 69.1, 93.1),
    "medical": (62.5, 68.9, 65.5), "medical2": (20.6, 20.6, 27.8),
    "enron": (10.5, 15.5, 16.0), "enron2": (0.8, 0.6, 2.5),
    "bibtex": (11.6, 22.0, 13.8), "bibtex2": (0.6, 0.8, 0.5),
    "corel5k": (0.2, 3.0, 2.9), "corel5k2": (0.0, 0.0, 0.0),
}  # fmt: skip

# Charte, Rivera, del Jesus and Herrera (2015): BR, HOMER and IBLR, each before and after.
SCUMBLE = {
    "cal500": 0.3369, "corel5k": 0.3932, "enron": 0.3023,
    "yeast": 0.1044, "genbase": 0.0283, "medical": 0.0465,
}  # fmt: skip
TABLE_2 = {
    "hamming_loss": [
        (0.1630, 0.1496, 0.1888, 0.1794, 0.2340, 0.2125),
        (0.0098, 0.0094, 0.0132, 0.0118, 0.0242, 0.0148),
        (0.0522, 0.0524, 0.0583, 0.0560, 0.0572, 0.0573),
        (0.2505, 0.2240, 0.2632, 0.2433, 0.1942, 0.2139),
        (0.0012, 0.0084, 0.0016, 0.0062, 0.0022, 0.0092),
        (0.0107, 0.0131, 0.0108, 0.0125, 0.0198, 0.0198),
    ],
    "micro_f1": [
        (0.3488, 0.2506, 0.3978, 0.4008, 0.3184, 0.2934),
        (0.1096, 0.0782, 0.1744, 0.1627, 0.0542, 0.0530),
        (0.5334, 0.4745, 0.5265, 0.5036, 0.4561, 0.3541),
        (0.5787, 0.5898, 0.5763, 0.5974, 0.6502, 0.5546),
        (0.9867, 0.9012, 0.9820, 0.9284, 0.9768, 0.8902),
        (0.8006, 0.7350, 0.7994, 0.7582, 0.6324, 0.5830),
    ],
    "macro_f1": [
        (0.2934, 0.2516, 0.3316, 0.3358, 0.2772, 0.2597),
        (0.1774, 0.1826, 0.1916, 0.1924, 0.1059, 0.1432),
        (0.4029, 0.4190, 0.3790, 0.3793, 0.3458, 0.3114),
        (0.4341, 0.5204, 0.4334, 0.4626, 0.4944, 0.4156),
        (0.9890, 0.9924, 0.9780, 0.9697, 0.9655, 0.8450),
        (0.8166, 0.8013, 0.7942, 0.7780, 0.6404, 0.6216),
    ],
}


def ilf_compo(results: dict[str, Any]) -> None:
    lines, auto = [], {}
    for name, result in results.items():
        found = [outcome["metrics"]["subset_accuracy"] for outcome in result["results"]]
        pairs = zip(found, SLIDES[name], strict=False)
        cells = [f"{100 * ours['mean']:.1f} ({theirs})" for ours, theirs in pairs]
        auto[name], error = found[3]["mean"], found[3]["std"] / math.sqrt(len(found[3]["folds"]))
        cells += [f"{100 * auto[name]:.1f} ± {100 * error:.1f}"]
        cells += [f"{100 * auto[name] - max(SLIDES[name]):+.1f}"]
        square = auto.get(name[:-1], math.nan) ** 2
        lines.append([name, *cells, f"{auto[name] / square:.2f}" if name[:-1] in auto else ""])
    header = ["set", "`br`", "`lp`", "`ilf-compo`", "`auto`", "over the best published"]
    print_table([*header, "share of the square"], lines)


def remedial(results: dict[str, Any]) -> None:
    ours = [f"{results[name]['training_folds']['scumble']:.4f}" for name in SCUMBLE]
    print_table(
        ["SCUMBLE", *SCUMBLE], [["dmlc", *ours], ["published", *map(str, SCUMBLE.values())]]
    )
    for metric, table in TABLE_2.items():
        lines, digits = [], 4 if metric == "hamming_loss" else 3
        for name, published in zip(SCUMBLE, table, strict=True):
            means = [each["metrics"][metric]["mean"] for each in results[name]["results"]]
            theirs = [*published[0::2], *published[1::2]]
            cells = [
                f"{mean:.{digits}f}" + (f" ({theirs[n]:.{digits}f})" if n < 6 else "")
                for n, mean in enumerate(means)
            ]
            models = enumerate(("br", "homer", "iblr"))
            lines += [[name, f"`{model}`", *cells[n::3]] for n, model in models]
        print_table(["set", "model", "none", "`remedial-paper`", "`remedial`"], lines, metric)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    record = json.loads(max(out.glob("state/runs/*.json")).read_text())
    steps = {s["name"]: s["result"] for s in record["steps"] if s["command"] != "duplicate"}
    if record["job"] == "ilf-compo-toy":
        dmlc.plot([ToyResult(**each) for each in steps.values()]).savefig(out / "toy.png", dpi=110)
    else:
        (remedial if record["job"] == "remedial-paper" else ilf_compo)(steps)
