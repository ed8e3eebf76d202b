"""Learning beyond the workers' memory, and on more workers. The lakes take 13 GB under TMPDIR."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import get_client

import dmlc
from benchmarks.harness import in_fresh_process, peak_mb, print_table, run_sections, timed
from benchmarks.sets import path_of
from dmlc.connection import connect
from dmlc.models import make_model

ROWS, FEATURES, LABELS = 3_100_000, 500, 8
HELD_OUT = 50_000
FILE_ROWS = 100_000


def write_lakes(folder: Path) -> pa.Table:
    """Write the same rows as they come and by labelset, and give other rows to test on."""
    table = dmlc.planted(ROWS + HELD_OUT, LABELS, FEATURES, imbalance=4).to_table()
    (folder / "shuffled").mkdir()
    (folder / "sorted").mkdir()
    held_out, table = table[:HELD_OUT].combine_chunks(), table[HELD_OUT:].combine_chunks()
    by_labelset = np.lexsort([table[f"y{j}"].to_numpy() for j in range(LABELS)])
    write = partial(pq.write_table, use_dictionary=False, compression=None, row_group_size=25_000)
    for start in range(0, ROWS, FILE_ROWS):
        rows, name = slice(start, start + FILE_ROWS), f"part-{start}.parquet"
        write(table[rows], folder / "shuffled" / name)
        write(table.take(by_labelset[rows]), folder / "sorted" / name)
    return held_out


def out_of_core() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        test = dmlc.Dataset(in_fresh_process(write_lakes, folder).result, "y*", id="id")
        lake, by_label = (dmlc.read(folder / n, "y*", id="id") for n in ("shuffled", "sorted"))
        size = sum(file.stat().st_size for file in folder.glob("shuffled/*"))

        def train(data: dmlc.Dataset, **settings: Any) -> list[Any]:
            seconds, fitted = timed(make_model("auto", **settings).fit, data)
            models.append(fitted)
            return [seconds, f"{fitted.model_.summary.rows_used:,}", 100 * fitted.score(test)]

        models: list[Any] = []
        lines = [["one shard, in this process", *train(lake, max_shards=1), None]]

        def record(*line: Any) -> None:
            peaks = get_client().run(peak_mb)
            lines.append([*line, max(peaks.values())])
            print(*lines[-1], file=sys.stderr)
            assert peaks.keys() == started, "a worker was restarted"

        with connect(workers=2, memory_limit="1.5GB"):
            started = get_client().nthreads().keys()
            record("train", *train(lake))
            record("train on rows sorted by labelset", *train(by_label))
            seconds, _ = timed(models[1].predict(lake).write, folder / "predicted")
            record("predict", seconds, f"{ROWS:,}", None)
            seconds, found = timed(partial(dmlc.evaluate, lake, "lp", folds=3))
            accuracy = 100 * found.best.metrics["subset_accuracy"].mean
            record("evaluate lp, 3 folds", seconds, f"{found.best.rows_used[0]:,}", accuracy)
    header = ["work", "seconds", "rows used", "subset accuracy", "worker peak MB so far"]
    print_table(header, lines, f"{size / 1e9:.1f} GB on two workers of 1.5 GB")


def evaluate_imdb() -> None:
    dmlc.evaluate(dmlc.read(path_of("imdb")), ["br", "lp"], folds=2)


def imdb() -> None:
    run = in_fresh_process(evaluate_imdb)
    print_table(["seconds", "peak MB"], [[run.seconds, run.peak_mb]], "imdb, br and lp, 2 folds")


def workers() -> None:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        dmlc.planted(150_000, 16, 40).write(f"{folder}/lake")
        for count in (1, 2):
            with connect(workers=count):
                dmlc.evaluate(dmlc.planted(200), ["br", "lp"])  # imports are left out of the time
                seconds.append(timed(dmlc.evaluate, dmlc.read(f"{folder}/lake"), ["br", "lp"])[0])
    header = ["one worker", "two workers", "ratio"]
    print_table(header, [[*seconds, seconds[0] / seconds[1]]], "Seconds to evaluate br and lp")


if __name__ == "__main__":
    run_sections(__doc__, out_of_core, imdb, workers)
