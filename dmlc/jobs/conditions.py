"""Conditions on the figures of a step, such as `profile.scumble > 0.1`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from dmlc.errors import InputError

_TESTS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_FORM = re.compile(rf"\s*(?:(\S+)\.)?(\w+)\s*({'|'.join(_TESTS)})\s*(\S+)\s*")
DRIFT = "drift"


def _attributes(*names: str) -> dict[str, Callable[[Any], Any]]:
    return {name: attrgetter(name) for name in names}


def figures_of(command: str) -> dict[str, Callable[[Any], float | None]]:
    """How each figure that a condition may name is read from a command's result."""
    from dmlc.metrics import METRICS

    rows = _attributes("rows")
    imbalance = ("labelsets", "cardinality", "density", "mean_ir", "max_ir", "scumble")
    readers: dict[str, dict[str, Any]] = {
        "profile": rows | {"labels": lambda profile: len(profile.labels)} | _attributes(*imbalance),
        "resample": {
            "rows_in": attrgetter("before.rows"),
            "rows_out": attrgetter("after.rows"),
            "unseen_labels": lambda result: len(result.unseen_labels),
        }
        | {name: attrgetter(f"after.{name}") for name in imbalance},
        "factorize": {"factors": lambda result: len(result.factors)},
        "train": _attributes("rows", "rows_used"),
        "score": rows | {name: lambda scores, m=name: scores.metrics[m] for name in METRICS},
        "evaluate": rows | {name: lambda e, m=name: e.best.metrics[m].mean for name in METRICS},
    }
    return readers.get(command, rows)


@dataclass(frozen=True)
class Condition:
    step: str | None
    figure: str
    test: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> "Condition":
        try:
            step, figure, test, bound = _FORM.fullmatch(text).groups()  # type: ignore[union-attr]
            return cls(step, figure, test, float(bound))
        except (AttributeError, ValueError):
            raise InputError(f"{text!r} is no condition; write one like 'rows >= 1000'") from None

    def holds(self, value: float | None) -> bool:
        """A figure that does not exist meets no condition."""
        return value is not None and _TESTS[self.test](value, self.bound)

    def __str__(self) -> str:
        step = f"{self.step}." if self.step else ""
        return f"{step}{self.figure} {self.test} {self.bound:.10g}"
