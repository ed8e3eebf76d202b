"""ILF-Compo against bnlearn, and how often `residual` recovers planted factors.

bnlearn is an R package; its section needs `Rscript` on PATH (conda-forge has r-bnlearn).
"""

import subprocess
import tempfile

import numpy as np
from scipy.sparse import hstack
from sklearn.metrics import adjusted_rand_score

import dmlc
from benchmarks.harness import best_of, print_table, run_sections
from benchmarks.sets import arrays
from dmlc.data.arrays import from_arrays
from dmlc.factors.boundaries import above_median
from dmlc.synth import planted_factors

# The same search and pair tests, with the labels dealt out to all cores.
BNLEARN = """
args <- commandArgs(TRUE)
test <- args[3]
data <- read.csv(args[1], header = FALSE, colClasses = "factor")
labels <- names(data)[seq_len(as.integer(args[2]))]
features <- setdiff(names(data)[sapply(data, nlevels) > 1], labels)
library(bnlearn)
examine <- function(label) {
  boundary <- learn.mb(data[c(label, features)], label, "iamb", test = test, alpha = 1e-4)
  for (other in setdiff(labels, label)) {
    given <- if (length(boundary)) list(z = boundary)
    do.call(ci.test, c(list(label, other, data = data[c(label, other, boundary)], test = test), given))
  }
  length(boundary)
}
took <- system.time(sizes <- parallel::mclapply(labels, examine, mc.cores = parallel::detectCores()))
cat(took[["elapsed"]], mean(unlist(sizes)))
"""  # noqa: E501


def bnlearn() -> None:
    X, Y = arrays("enron")
    data = from_arrays(X, Y)
    seconds = best_of(lambda: dmlc.factorize(data, "ilf-compo"), times=5)
    boundaries = dmlc.factorize(data, "ilf-compo").boundaries.values()
    lines = [["dmlc", seconds, float(np.mean(list(map(len, boundaries)))), None]]
    with tempfile.TemporaryDirectory() as folder:
        table, script = f"{folder}/enron.csv", f"{folder}/peer.R"
        np.savetxt(table, hstack([Y, above_median(X)]).toarray(), "%d", ",")
        with open(script, "w") as file:
            file.write(BNLEARN)
        for test in ("mi-adf", "sp-mi"):
            printed = subprocess.check_output(["Rscript", script, table, str(Y.shape[1]), test])
            theirs, size = map(float, printed.split())
            lines.append([f"bnlearn, {test}", theirs, size, theirs / seconds])
    print_table(["work", "seconds", "mean boundary", "time / dmlc's"], lines, "Factorising enron")


def agreement(rows: int, labels: int, seed: int) -> float:
    """The adjusted Rand index of the factors found against those planted; 1 if they are equal."""
    found = dmlc.factorize(dmlc.planted(rows, labels, imbalance=0, seed=seed)).factors
    theirs = {name: number for number, factor in enumerate(found) for name in factor}
    planted = planted_factors(labels, (3, 2, 1, 1, 1))
    pairs = [(number, theirs[f"y{j}"]) for number, factor in enumerate(planted) for j in factor]
    return adjusted_rand_score(*zip(*pairs, strict=True))


def recovery() -> None:
    lines = []
    for rows, labels, seeds in (5000, 8, 20), (50_000, 8, 20), (500_000, 8, 20), (100_000, 200, 2):
        scores = [agreement(rows, labels, seed) for seed in range(seeds)]
        lines.append([f"{rows:,}", labels, f"{scores.count(1)} of {seeds}", min(scores)])
    print_table(["rows", "labels", "exact", "least ARI"], lines, "Planted factors")


if __name__ == "__main__":
    run_sections(__doc__, bnlearn, recovery)
