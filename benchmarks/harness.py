"""Timing calls, here or in a fresh process, and printing the figures."""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Run:
    """What one call returned and cost. `cpu_seconds` adds up all threads of its process."""

    result: Any
    seconds: float
    cpu_seconds: float
    peak_mb: float


def best_of(
    call: Callable[[], Any], times: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The seconds of the fastest of several calls, after one call to warm up.

    On a busy machine, pass `time.process_time` as the clock.
    """
    call()
    seconds = []
    for _ in range(times):
        start = clock()
        call()
        seconds.append(clock() - start)
    return min(seconds)


def in_fresh_process(
    function: Callable[..., Any],
    *args: Any,
    imports: Sequence[str] = (),
    times: int = 1,
    before: Callable[[], Any] | None = None,
) -> Run:
    """The fastest of `times` calls of a module-level function, in a process of its own.

    The function's module and the modules named in `imports` are loaded before the clock starts,
    and `before` is called ahead of each call.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, function, args, imports, times, before).result()


def _measure(
    function: Callable[..., Any],
    args: Sequence[Any],
    imports: Sequence[str],
    times: int,
    before: Callable[[], Any] | None,
) -> Run:
    for module in imports:
        import_module(module)
    runs = []
    for _ in range(times):
        if before:
            before()
        start, cpu_start = time.perf_counter(), time.process_time()
        result = function(*args)
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        runs.append(Run(result, seconds, cpu_seconds, peak_mb()))
    return min(runs, key=lambda run: run.seconds)


def peak_mb() -> float:
    """The most memory that this process has held, on Linux.

    `getrusage` would report the parent's peak instead, if that was higher when it forked.
    """
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Print a Markdown table, with floats to three significant digits or the nearest unit."""
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    if title:
        print(f"### {title}\n")
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)


def timed(function: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    """The seconds of one call in this process, and its result."""
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def run_sections(about: str | None, *sections: Callable[[], None]) -> None:
    """Run those of a benchmark's sections that the command line names, or else all."""
    for section in parse_sections(argparse.ArgumentParser(description=about), *sections).sections:
        section()


def parse_sections(
    parser: argparse.ArgumentParser, *sections: Callable[..., None]
) -> argparse.Namespace:
    """The parser's own options, and as `sections` the functions to run."""
    named = {section.__name__: section for section in sections}
    parser.add_argument("--sections", nargs="+", choices=named, default=list(named))
    options = parser.parse_args()
    options.sections = [named[name] for name in options.sections]
    return options
