"""The profile, REMEDIAL and ingest against their peers: `python -m benchmarks.data_path FOLDER`.

Each contender runs in a fresh process on all cores, with its imports left out of the time.
"""

import argparse
import bz2
import math
import os
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from dask.system import CPU_COUNT

import dmlc
from benchmarks.harness import Run, in_fresh_process, parse_sections, peak_mb, print_table
from benchmarks.lakes import LABELS, benchmark_lake
from dmlc.connection import connect

DMLC = ["dmlc.data.reading", "dmlc.imbalance.profile", "pandas"]


def open_lake(lake: Path) -> "dmlc.Dataset":
    return dmlc.read(lake, "tags" if "tags" in lake.name else LABELS, id="id")


def dmlc_profile(lake: Path) -> Any:
    return dmlc.profile(open_lake(lake))


def dmlc_remedial(lake: Path, out: Path) -> int:
    return dmlc.Remedial().fit_resample(open_lake(lake)).write(out).counts["rows"]


def dmlc_ingest(source: Path, out: Path) -> int:
    return dmlc.read(source).write(out).counts["rows"]


def on_small_workers(lake: Path, out: Path) -> float:
    """Profile and resample on two workers of 1 GB. Gives the higher of their peaks."""
    from distributed import get_client

    with connect(workers=2, memory_limit="1GB"):
        started = get_client().nthreads().keys()
        dmlc_profile(lake)
        dmlc_remedial(lake, out)
        peaks = get_client().run(peak_mb)
    assert peaks.keys() == started, "a worker was restarted"
    return max(peaks.values())


def polars_scumble(lake: Path) -> float:
    import polars as pl

    rows = pl.scan_parquet(lake / "*.parquet").select(LABELS)
    counts = np.array(rows.sum().collect(engine="streaming").row(0))
    ratios = counts.max() / counts

    def weighted(weights: np.ndarray) -> pl.Expr:
        return pl.sum_horizontal(pl.col(n) * float(w) for n, w in zip(LABELS, weights, strict=True))

    sums = rows.select(
        size=pl.sum_horizontal(LABELS), ir=weighted(ratios), log=weighted(np.log(ratios))
    )
    size, ir, log = pl.col("size"), pl.col("ir"), pl.col("log")
    scumble = pl.when(size > 0).then(1 - (log / size).exp() * size / ir).otherwise(0)
    return sums.select(scumble.mean()).collect(engine="streaming").item()


def duckdb_scumble(lake: Path) -> float:
    import duckdb

    rows = f"'{lake}/*.parquet'"
    counts = np.array(duckdb.sql(f"SELECT sum(COLUMNS('label_')) FROM {rows}").fetchall()[0])
    ratios = counts.max() / counts

    def weighted(weights: np.ndarray) -> str:
        return "+".join(f"{n} * {w}::DOUBLE" for n, w in zip(LABELS, weights, strict=True))

    sums = f"{'+'.join(LABELS)} AS n, {weighted(ratios)} AS ir, {weighted(np.log(ratios))} AS logs"
    scumble = "CASE WHEN n > 0 THEN 1 - exp(logs / n) * n / ir ELSE 0 END"
    return duckdb.sql(f"SELECT avg({scumble}) FROM (SELECT {sums} FROM {rows})").fetchall()[0][0]


def arrow_copy(lake: Path, out: Path, dictionaries: list[str] | bool = LABELS) -> None:
    """A file at a time for each core, with no dictionary encoding for floats."""

    def copy(file: Path) -> None:
        table = pq.ParquetFile(file).read(use_threads=False)
        pq.write_table(table, out / file.name, use_dictionary=dictionaries)

    out.mkdir()
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        list(pool.map(copy, lake.glob("*.parquet")))


def arrow_copy_plain(lake: Path, out: Path) -> None:
    arrow_copy(lake, out, dictionaries=False)


def dask_remedial(lake: Path, out: Path, **writing: Any) -> None:
    """REMEDIAL as one would write it with dask.dataframe and NumPy."""
    import dask.dataframe as dd
    import pandas as pd

    frame = dd.read_parquet(lake)
    counts = frame[LABELS].sum().compute().to_numpy()
    ratios = counts.max() / counts
    rare = ratios > ratios.mean()

    def scumble(part: pd.DataFrame) -> pd.Series:
        weights = np.column_stack([np.ones_like(ratios), ratios, np.log(ratios)])
        size, ir, log = (part[LABELS].to_numpy() @ weights).T
        with np.errstate(invalid="ignore"):
            return pd.Series(np.nan_to_num(1 - np.exp(log / size) * size / ir), part.index)

    def split(part: pd.DataFrame, threshold: float) -> pd.DataFrame:
        labels = part[LABELS].to_numpy()
        mixed = labels[:, rare].any(axis=1) & labels[:, ~rare].any(axis=1)
        chosen = mixed & (scumble(part).to_numpy() > threshold)
        twins = part[chosen].copy()
        twins[LABELS] = labels[chosen] * ~rare
        part = part.copy()
        part[LABELS] = np.where(chosen[:, None], labels * rare, labels)
        return pd.concat([part, twins])

    threshold = frame[LABELS].map_partitions(scumble, meta=(None, float)).mean().compute()
    resampled = frame.map_partitions(split, threshold, meta=frame.head(0, compute=False))
    resampled.to_parquet(out, write_index=False, **writing)


def dask_remedial_tuned(lake: Path, out: Path) -> None:
    dask_remedial(lake, out, use_dictionary=False)


def liac_load(source: Path) -> int:
    import arff

    with bz2.open(source, "rt") as text:
        return len(arff.load(text, encode_nominal=True, return_type=arff.COO)["data"][0])


def clear(out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    os.sync()


@dataclass
class Bench:
    folder: Path
    times: int
    clock: str

    def run(self, function: Callable[..., Any], *args: Any, imports: list[str] = DMLC) -> Run:
        """The best of several calls in one process."""
        return in_fresh_process(function, *args, imports=imports, times=self.times)

    def write(
        self, function: Callable[[Path, Path], Any], source: Path, *imports: str, times: int = 0
    ) -> Run:
        """The same, each with an empty folder and an idle disk to write to."""
        out = self.folder / f"out-{time.time_ns()}"
        try:
            return in_fresh_process(
                function,
                source,
                out,
                imports=imports,
                times=times or self.times,
                before=partial(clear, out),
            )
        finally:
            clear(out)

    def remedial(self, lake: Path, times: int = 0) -> Run:
        return self.write(dmlc_remedial, lake, *DMLC, "dmlc.resampling.remedial", times=times)

    def seconds(self, run: Run) -> float:
        return getattr(run, self.clock)

    def compare(self, title: str, runs: dict[str, Run]) -> None:
        ours = self.seconds(next(iter(runs.values())))
        rows = [
            (name, run.seconds, run.cpu_seconds, run.peak_mb, self.seconds(run) / ours)
            for name, run in runs.items()
        ]
        print_table(["work", "seconds", "CPU seconds", "peak MB", "time / dmlc's"], rows, title)


def profile(bench: Bench) -> None:
    lake = benchmark_lake(bench.folder)
    runs = {
        "dmlc, full profile": bench.run(dmlc_profile, lake),
        "dmlc, from a list column": bench.run(
            dmlc_profile, benchmark_lake(bench.folder, tags=True)
        ),
        "Polars, counts and SCUMBLE": bench.run(polars_scumble, lake, imports=["polars"]),
        "DuckDB, counts and SCUMBLE": bench.run(duckdb_scumble, lake, imports=["duckdb"]),
    }
    scumbles = [getattr(run.result, "scumble", run.result) for run in runs.values()]
    assert math.isclose(min(scumbles), max(scumbles)), scumbles
    bench.compare("Profile", runs)


def remedial(bench: Bench) -> None:
    lake = benchmark_lake(bench.folder)
    runs = {
        "dmlc": bench.remedial(lake),
        "dmlc, with a list column": bench.remedial(benchmark_lake(bench.folder, tags=True)),
        "pyarrow copy, no dictionaries for floats": bench.write(arrow_copy, lake),
        "pyarrow copy, no dictionaries at all": bench.write(arrow_copy_plain, lake),
        "dask.dataframe, plain": bench.write(dask_remedial, lake, "dask.dataframe"),
        "dask.dataframe, no dictionaries": bench.write(dask_remedial_tuned, lake, "dask.dataframe"),
    }
    bench.compare("REMEDIAL from lake to lake", runs)


def scale(bench: Bench, unique: bool = False) -> None:
    small, large = (benchmark_lake(bench.folder, files, unique=unique) for files in (20, 200))
    profiles = [in_fresh_process(dmlc_profile, lake, imports=DMLC) for lake in (small, large)]
    pairs = {"profile": profiles, "REMEDIAL": [bench.remedial(lake, 1) for lake in (small, large)]}
    rows = []
    for name, (one, ten) in pairs.items():
        seconds = bench.seconds(one), bench.seconds(ten)
        memory = one.peak_mb, ten.peak_mb, ten.peak_mb / one.peak_mb
        rows.append((name, *seconds, seconds[1] / seconds[0], *memory))
    header = ["work", "seconds", "at 10x", "growth", "peak MB", "at 10x", "growth"]
    print_table(header, rows, f"Ten times the rows: {profiles[1].result.headline()}")
    limited = bench.write(on_small_workers, large, times=1)
    print(
        f"Both on two workers of 1 GB: {limited.seconds:.0f} s, {limited.result:.0f} MB at most.\n"
    )


def unique(bench: Bench) -> None:
    scale(bench, unique=True)


def ingest(bench: Bench) -> None:
    from benchmarks.sets import path_of

    imdb = path_of("imdb/imdb.arff.bz2")
    runs = {
        "dmlc, to Parquet": bench.write(dmlc_ingest, imdb, *DMLC, "dmlc.data.formats.arff"),
        "liac-arff, sparse load": bench.run(liac_load, imdb, imports=["arff"]),
    }
    bench.compare("Ingesting imdb", runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the lakes are kept; all take 25 GB")
    parser.add_argument("--times", type=int, default=3, help="take the best of this many runs")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, on a busy machine")
    options = parse_sections(parser, profile, remedial, ingest, scale, unique)
    bench = Bench(options.folder, options.times, "cpu_seconds" if options.cpu else "seconds")
    for section in options.sections:
        section(bench)


if __name__ == "__main__":
    main()
