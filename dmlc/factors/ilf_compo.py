"""ILF-Compo as published (Gasse, Aussem and Elghazel 2015), as batched tasks on a seeded sample."""

import math
from itertools import chain
from typing import Literal

import numpy as np
from dask.delayed import Delayed

from dmlc.cluster import task
from dmlc.data.rows import Rows
from dmlc.data.shards import Encoded
from dmlc.errors import InputError
from dmlc.factors.boundaries import Variables, examine
from dmlc.factors.structure import Link, Structure, components

SAMPLE_ROWS = 100_000
_TESTS_PER_TASK = 2e7
_MAX_TASKS = 64


def ilf_compo(encoded: Encoded, alpha: float = 1e-4, rule: Literal["or", "and"] = "or") -> Delayed:
    """Link two labels that are dependent given either one's Markov boundary, or given both's."""
    if rule not in ("or", "and"):
        raise InputError(f"--rule is 'or' or 'and', not {rule!r}")
    labels = len(encoded.coder.labels)
    variables = task(_variables, encoded.originals(SAMPLE_ROWS))
    rows = min(SAMPLE_ROWS, encoded.data.label_counts.rows)
    work = labels * rows * encoded.coder.encoder.row_bytes / 4
    count = min(labels, _MAX_TASKS, max(4, math.ceil(work / _TESTS_PER_TASK)))
    batches = np.array_split(np.arange(labels), count)
    findings = (task(examine, variables, batch.tolist(), alpha) for batch in batches)
    return task(_connect, alpha, rule, task(len, variables), *findings)


def _variables(rows: Rows) -> Variables:
    return Variables.of(rows.X, rows.Y)


def _connect(
    alpha: float, rule: str, rows: int, *batches: list[tuple[list[int], np.ndarray]]
) -> Structure:
    boundaries, tests = zip(*chain(*batches), strict=True)
    log_p = (np.minimum if rule == "or" else np.maximum)(np.array(tests), np.array(tests).T)
    pairs = np.argwhere(np.triu(log_p <= math.log(alpha), 1)).tolist()
    links = [Link((one, other), float(log_p[one, other])) for one, other in pairs]
    factors = components(len(boundaries), links)
    features = [list(dict.fromkeys(chain(*(boundaries[j] for j in factor)))) for factor in factors]
    return Structure(factors, links, features, rows, boundaries)
