"""Every command and its Python call on awkward shapes, beside the same work written by hand.

Each cell runs in a fresh process. A command's time includes its start; the others' do not.
"""

import argparse
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import dmlc
from benchmarks.harness import best_of, in_fresh_process, print_table, timed
from benchmarks.shaped import SHAPES, Shape

MODEL = "lp"
COMMANDS = {
    "ingest": "{data} --out {out}",
    "profile": "{data}",
    "resample": "{data} --out {out}",
    "factorize": "{data}",
    "train": f"{{data}} --out {{out}} --model {MODEL}",
    "predict": "{out.parent}/train {data} --out {out}",
    "score": "{out.parent}/train {data}",
    "evaluate": f"{{data}} --folds 2 --model {MODEL}",
    "train-auto": "{data} --out {out}",
    "predict-auto": "{out.parent}/train-auto {data} --out {out}",
}
CALLS: dict[str, Callable[[dmlc.Dataset, Path], Any]] = {
    "ingest": lambda data, out: data.write(out),
    "profile": lambda data, out: dmlc.profile(data),
    "resample": lambda data, out: dmlc.Remedial().fit_resample(data).write(out),
    "factorize": lambda data, out: dmlc.factorize(data),
    "train": lambda data, out: dmlc.FactorClassifier(factors=MODEL).fit(data).save(out),
    "predict": lambda data, out: dmlc.load(out.parent / "train").predict(data).write(out),
    "score": lambda data, out: dmlc.load(out.parent / "train").score(data),
    "evaluate": lambda data, out: dmlc.evaluate(data, MODEL, folds=2),
    "train-auto": lambda data, out: dmlc.FactorClassifier().fit(data).save(out),
    "predict-auto": lambda data, out: dmlc.load(out.parent / "train-auto").predict(data).write(out),
}
SMALL_MODEL_ROWS = 500
LEAST_PATIENCE = 3
"""A peer is stopped after these seconds, or after twice dmlc's if that is more."""


def by_call(command: str, data: Path, labels: str, out: Path) -> float:
    """The seconds, once the modules and numba's compiler are loaded."""
    for module in pkgutil.walk_packages(dmlc.__path__, "dmlc."):
        if module.name.split(".")[1] not in ("report", "cli", "__main__", "jobs"):
            import_module(module.name)
    dmlc.evaluate(dmlc.planted(60, 2, 2), dmlc.FactorClassifier("forest(trees=1)", "br"), folds=2)
    return _fastest(lambda: CALLS[command](dmlc.read(data, labels, id="id"), out), out)


def by_command(command: str, data: Path, labels: str, out: Path) -> float:
    words = [command.removesuffix("-auto"), *COMMANDS[command].format(data=data, out=out).split()]
    return _fastest(partial(_run, "-m", "dmlc", *words, "--labels", labels, "--id", "id"), out)


def by_hand(command: str, data: Path, out: Path, patience: float, *more: int) -> float:
    work = getattr(import_module("benchmarks.by_hand"), command)

    def call() -> None:
        signal.setitimer(signal.ITIMER_REAL, patience)  # ends this process
        work(data, out, *more)
        signal.setitimer(signal.ITIMER_REAL, 0)

    return _fastest(call, out)


def _fastest(call: Callable[[], Any], out: Path) -> float:
    """Of up to five calls, while they have taken less than two seconds."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 2:
        shutil.rmtree(out, ignore_errors=True)
        seconds.append(timed(call)[0])
    return min(seconds)


def _run(*words: str) -> None:
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def against_peer(ours: float, command: str, data: Path, folder: Path) -> Any:
    """The peer's time over ours. Where its training was stopped, it predicts with a small model."""
    command, patience = command.removesuffix("-auto"), max(LEAST_PATIENCE, 2 * ours)
    model, bound = folder / "train", ""
    if command in ("predict", "score") and not model.exists():
        model, bound = folder / "small" / "train", "over "
        if not model.exists():
            model.parent.mkdir()
            in_fresh_process(by_hand, "train", data, model, 0, SMALL_MODEL_ROWS)
    try:
        run = in_fresh_process(by_hand, command, data, model.with_name(command), patience)
    except BrokenProcessPool:
        model.with_name(command).unlink(missing_ok=True)  # it may be half written
        return f"over {patience / ours:.2g}"
    return f"{bound}{run.result / ours:.2g}"


def measure(shape: Shape, commands: list[str], folder: Path) -> list[list[Any]]:
    labels = "tags" if shape.tagged else "y*"
    lines: list[list[Any]] = []
    for scale in (1, 10):
        shape.write(folder / f"{scale}/data", scale)
        (folder / f"{scale}/peer").mkdir()
    for command in commands[:3] if shape.tagged else commands:
        line = [command, by_command(command, folder / "1/data", labels, folder / "cli" / command)]
        for at in (folder / "1", folder / "10"):
            run = in_fresh_process(by_call, command, at / "data", labels, at / "call" / command)
            ratio = against_peer(run.result, command, at / "data", at / "peer")
            line += [run.result, run.peak_mb, ratio]
        lines.append([*line, line[5] / line[2]])
    return lines


def start_up(folder: Path) -> None:
    SHAPES["tiny"].write(folder / "start", 1)
    lines = {
        "import dask.dataframe": ["-c", "import dask.dataframe"],
        "dmlc --help": ["-m", "dmlc", "--help"],
        "dmlc profile, 500 rows": ["-m", "dmlc", "profile", f"{folder}/start", "--labels", "y*"],
        "dmlc synth, 500 rows": [
            *("-m", "dmlc", "synth", "--rows", "500", "--out", f"{folder}/made", "--overwrite")
        ],
    }
    seconds = [best_of(partial(_run, *words)) for words in lines.values()]
    rows = [(name, each, each / seconds[0]) for name, each in zip(lines, seconds, strict=True)]
    print_table(["work", "seconds", "time / the import's"], rows, "Starting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    options = parser.parse_args()
    header = ["work", "command s", "Python s", "MB", "peer / dmlc"]
    header += ["s at 10x", "MB", "peer / dmlc", "growth"]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        start_up(Path(folder))
        for name in options.shapes:
            lines = measure(SHAPES[name], options.commands, Path(folder, name))
            print_table(header, lines, f"{name}, {SHAPES[name].rows:,} rows")


if __name__ == "__main__":
    main()
