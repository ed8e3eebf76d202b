"""Growing an extremely randomised tree on sparse rows.

A split on a word peels a few rows off a node. scikit-learn's splitter passes over all the node's
rows at each of those splits; here a split costs only the entries of the columns that it tries.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dmlc.jit import kernel
from dmlc.learners.trees import NODE

CODE_SIZE = 8
_SHRINKAGE = 4
"""A node uses its ancestor's entries until it has this many times fewer rows."""


class Entries(NamedTuple):
    """The entries of `size` rows, by column. Each of `spans` is a column, a start and a stop."""

    size: int
    spans: np.ndarray
    rows: np.ndarray
    values: np.ndarray


def grow(
    X: csr_array, codes: np.ndarray, features: int, least_split: int, random: np.random.Generator
) -> np.ndarray:
    """The nodes of a regression tree for up to CODE_SIZE columns of whole numbers.

    As in scikit-learn, a split tries `features` columns, and more while all were constant.
    """
    padded = np.zeros((len(codes), CODE_SIZE))
    padded[:, : codes.shape[1]] = codes
    matrix = X.data, X.indices.astype(np.uint32), X.indptr.astype(np.int64)
    nodes, counts = np.zeros(2 * len(codes), NODE), np.zeros(X.shape[1], np.uint32)
    rule = features / X.shape[1], int(least_split)
    return nodes[: _grow(matrix, counts, padded, padded.sum(axis=0), *rule, random, nodes)]


@kernel
def _grow(
    matrix: tuple,
    counts: np.ndarray,
    codes: np.ndarray,
    sums: np.ndarray,
    share: float,
    least_split: int,
    random: np.random.Generator,
    nodes: np.ndarray,
) -> int:
    """A node's rows are `order[start:stop]`, and `place` finds a row there."""
    order, place = np.empty(len(codes), np.uint32), np.empty(len(codes), np.uint32)
    for row in range(len(codes)):
        order[row] = place[row] = row
    scratch = np.empty(len(codes) + 1, np.uint32)
    waiting = [(0, len(codes), -1, sums, _by_column(matrix, order, counts))]
    count = leaves = 0
    while waiting:
        start, stop, parent, sums, entries = waiting.pop()
        if parent >= 0:
            nodes[parent].right = count
        node, size, span = nodes[count], stop - start, -1
        count += 1
        if size >= least_split and not _is_pure(sums, size, codes[order[start]]):
            if size * _SHRINKAGE <= entries.size:
                entries = _by_column(matrix, order[start:stop], counts)
            span, node.threshold = _choose(
                entries, place, start, size, codes, sums, share, random, scratch
            )
        if span < 0:
            node.feature, node.right = -1, leaves
            leaves += 1
            continue
        node.feature = entries.spans[span, 0]
        cut, peeled = _peel(entries, span, node.threshold, order, place, start, stop, codes)
        for k in range(CODE_SIZE):
            sums[k] -= peeled[k]
        left, right = (start, cut, sums), (cut, stop, peeled)
        if node.threshold < 0:
            left, right = right, left
        waiting.append((right[0], right[1], count - 1, right[2], entries))
        waiting.append((left[0], left[1], -1, left[2], entries))
    return count


@kernel
def _is_pure(sums: np.ndarray, size: int, code: np.ndarray) -> bool:
    """Codes are random, or else 0 and 1, so the mean of several is none of them."""
    equal = 0
    for k in range(CODE_SIZE):
        equal += sums[k] == size * code[k]
    return equal == CODE_SIZE


@kernel
def _by_column(matrix: tuple, rows: np.ndarray, counts: np.ndarray) -> Entries:
    """A counting sort of these rows' entries, which finds and leaves `counts` at zero."""
    values, columns, offsets = matrix
    total = used = 0
    for row in rows:
        total += offsets[row + 1] - offsets[row]
    spans = np.empty((min(total, len(counts)) + 1, 3), np.uint32)
    for row in rows:
        for column in columns[offsets[row] : offsets[row + 1]]:
            spans[np.uint64(used), 0] = column
            used += counts[column] == 0
            counts[column] += 1
    spans, stop = spans[:used], 0
    for span in range(used):
        start, stop = stop, stop + counts[spans[span, 0]]
        spans[span, 1], spans[span, 2], counts[spans[span, 0]] = start, stop, start
    holders, held = np.empty(total, np.uint32), np.empty(total, np.float32)
    for row in rows:
        for entry in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            slot = counts[columns[entry]]
            holders[slot], held[slot], counts[columns[entry]] = row, values[entry], slot + 1
    for span in range(used):
        counts[spans[span, 0]] = 0
    return Entries(len(rows), spans, holders, held)


@kernel
def _choose(
    entries: Entries,
    place: np.ndarray,
    start: int,
    size: int,
    codes: np.ndarray,
    sums: np.ndarray,
    share: float,
    random: np.random.Generator,
    found: np.ndarray,
) -> tuple[int, np.float32]:
    """The span of the best of some random splits and its threshold, or -1. Shuffles the spans."""
    _, spans, rows, values = entries
    tries, peeled = int(share * len(spans) + random.random()), np.empty(CODE_SIZE)
    best, best_threshold, best_merit = -1, np.float32(0), -1.0
    for span in range(len(spans)):
        if span >= tries and best >= 0:
            break
        drawn = span + int(random.random() * (len(spans) - span))
        for k in range(3):
            spans[span, k], spans[drawn, k] = spans[drawn, k], spans[span, k]
        present = 0
        for entry in range(np.uint64(spans[span, 1]), np.uint64(spans[span, 2])):
            found[np.uint64(present)] = entry
            present += bool(np.uint32(place[rows[entry]] - start) < size)
        low = high = values[found[0]] if present == size else np.float32(0)
        for each in range(present):
            low, high = min(low, values[found[each]]), max(high, values[found[each]])
        if low == high:
            continue
        threshold = np.float32(low + random.random() * (np.float64(high) - low))
        threshold = threshold if threshold < high else low
        peeled.fill(0)
        moved = 0
        for each in range(present):
            if (values[found[each]] > threshold) != (threshold < 0):
                moved += 1
                for k in range(CODE_SIZE):
                    peeled[k] += codes[rows[found[each]], k]
        inside = outside = 0.0
        for k in range(CODE_SIZE):
            inside += peeled[k] ** 2
            outside += (sums[k] - peeled[k]) ** 2
        merit = inside / moved + outside / (size - moved)
        if merit > best_merit:
            best, best_threshold, best_merit = span, threshold, merit
    return best, best_threshold


@kernel
def _peel(
    entries: Entries,
    span: int,
    threshold: np.float32,
    order: np.ndarray,
    place: np.ndarray,
    start: int,
    stop: int,
    codes: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Put last the rows that the threshold parts from zero; give their start and their sums."""
    peeled = np.zeros(CODE_SIZE)
    for entry in range(entries.spans[span, 1], entries.spans[span, 2]):
        row = entries.rows[entry]
        if start <= place[row] < stop and (entries.values[entry] > threshold) != (threshold < 0):
            stop -= 1
            other = order[stop]
            order[place[row]], place[other] = other, place[row]
            order[stop], place[row] = row, stop
            for k in range(CODE_SIZE):
                peeled[k] += codes[row, k]
    return stop, peeled
