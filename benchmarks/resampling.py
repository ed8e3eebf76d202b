"""Random resamplers against REMEDIAL, and neighbour-based ones against an exact search.

python -m benchmarks.resampling FOLDER [--only random|neighbours]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import get_client
from sklearn.neighbors import NearestNeighbors

import dmlc
from benchmarks.harness import in_fresh_process, peak_mb, print_table
from benchmarks.lakes import FEATURES, benchmark_lake
from dmlc.connection import connect
from dmlc.imbalance.measures import minority
from dmlc.neighbours import Index
from dmlc.resampling import make_sampler

ROWS = 500_000
CLUSTERS = 50
LABEL_SHARES = [0.5, 0.4, 0.3, 0.3, 0.2, 0.1, 0.09, 0.08, 0.07, 0.06]
TIMED_QUERIES = 2000


def lake_to_lake(method: str, lake: Path) -> int:
    """Resample and write, and return the rows written."""
    with tempfile.TemporaryDirectory(dir=lake.parent) as scratch:
        data = dmlc.read(lake, labels="label_*", id="id")
        make_sampler(method).fit_resample(data).write(f"{scratch}/out")
        return sum(pq.read_metadata(file).num_rows for file in Path(scratch).rglob("*.parquet"))


def random_samplers(folder: Path, times: int) -> None:
    lake = benchmark_lake(folder)
    runs = {
        method: in_fresh_process(lake_to_lake, method, lake, times=times)
        for method in ("remedial", "lp-ros", "lp-rus", "ml-ros", "ml-rus")
    }
    base = runs["remedial"].seconds
    print_table(
        ["method", "rows out", "seconds", "CPU seconds", "peak MB", "x REMEDIAL (target 1.5)"],
        (
            [method, f"{r.result:,}", r.seconds, r.cpu_seconds, r.peak_mb, r.seconds / base]
            for method, r in runs.items()
        ),
        "The benchmark lake, read, resampled and written",
    )


def clustered_rows() -> tuple[np.ndarray, np.ndarray]:
    """Overlapping normal clusters, each with its own chance of every label."""
    random = np.random.default_rng(0)
    cluster = random.integers(CLUSTERS, size=ROWS)
    centres = 1.5 * random.standard_normal((CLUSTERS, len(FEATURES)), np.float32)
    X = centres[cluster] + random.standard_normal((ROWS, len(FEATURES)), np.float32)
    chances = 2 * random.random((CLUSTERS, len(LABEL_SHARES))) * LABEL_SHARES
    return X, random.random((ROWS, len(LABEL_SHARES))) < chances[cluster]


def write_lake(lake: Path, X: np.ndarray, Y: np.ndarray) -> None:
    columns = {"id": np.arange(ROWS), **dict(zip(FEATURES, X.T, strict=True))}
    table = pa.table(columns | {f"label_{j}": y.astype(np.int8) for j, y in enumerate(Y.T)})
    lake.mkdir(parents=True, exist_ok=True)
    for number, start in enumerate(range(0, ROWS, 50_000)):
        part = table.slice(start, 50_000)
        pq.write_table(part, lake / f"part-{number}.parquet", use_dictionary=False)


def against_exact(X: np.ndarray, queries: int, k: int) -> tuple[float, float]:
    """scikit-learn's seconds for that many queries among these rows, and the index's recall."""
    scaled, units = X / np.ptp(X, axis=0), np.arange(len(X), dtype=np.uint64)
    exact = NearestNeighbors(n_neighbors=k + 1).fit(scaled)
    start = time.perf_counter()
    truth = exact.kneighbors(scaled[:TIMED_QUERIES], return_distance=False)[:, 1:]
    seconds = (time.perf_counter() - start) * queries / TIMED_QUERIES
    found = Index.build(X, units, 0).query(X[:TIMED_QUERIES], k, units[:TIMED_QUERIES])
    return seconds, float((truth[:, :, None] == found[:, None, :]).any(axis=2).mean())


def on_small_workers(method: str, lake: Path) -> tuple[int, float, float]:
    """The rows written, the seconds, and the largest worker's peak MB."""
    with connect(workers=2, memory_limit="1.5GB"):
        get_client().run(make_sampler, method)  # imports are left out of the time
        start = time.perf_counter()
        rows = lake_to_lake(method, lake)
        return rows, time.perf_counter() - start, max(get_client().run(peak_mb).values())


def neighbour_samplers(folder: Path) -> None:
    X, Y = clustered_rows()
    write_lake(lake := folder / "clustered", X, Y)
    rare = Y[:, minority(Y.sum(axis=0))]
    searches = {
        "mlenn": [against_exact(X, int((~rare.any(axis=1)).sum()), 3)],
        "mlsmote": [against_exact(X[holders], int(holders.sum()), 5) for holders in rare.T],
    }
    everything, _ = against_exact(X, ROWS, 5)
    lines = []
    for method, results in searches.items():
        rows, seconds, peak = on_small_workers(method, lake)
        exact, recalls = zip(*results, strict=True)
        speedups = everything / seconds, sum(exact) / seconds
        lines.append([method, f"{rows:,}", seconds, peak, min(recalls), *speedups])
    print_table(
        [
            *("method", "rows out", "seconds", "worker peak MB", "recall (target 0.9)"),
            "x as fast as an exact search of all rows (target 5)",
            "x as fast as an exact search of only the rows that the method needs",
        ],
        lines,
        f"{ROWS:,} clustered rows, read, resampled and written on two workers of 1.5 GB",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the lakes are kept")
    parser.add_argument("--only", choices=["random", "neighbours"])
    parser.add_argument("--times", type=int, default=2, help="runs of each random resampler")
    options = parser.parse_args()
    if options.only != "neighbours":
        random_samplers(options.folder, options.times)
    if options.only != "random":
        neighbour_samplers(options.folder)
