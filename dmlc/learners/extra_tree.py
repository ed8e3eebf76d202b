"""Growing an extremely randomised tree (Geurts et al. 2006) on short codes of whole numbers.

The rules are those of scikit-learn's `ExtraTreeRegressor`, at a fraction of its cost. It reorders a
node's rows for each split that it tries, and passes over them all even where a rare word peels off
a few. Here a try only reads its column: the node's part of it, or its stored entries.

A node's rows are `order[start:stop]`. A split peels off those that its threshold parts from zero,
and puts them last. Unsigned indices spare numba its check for negative ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from dmlc.data.encoder import Matrix
from dmlc.jit import kernel
from dmlc.learners.base import narrowed
from dmlc.learners.trees import NODE

CODE_SIZE = 8
_SHRINKAGE = 4
"""A node uses its ancestor's entries until it has this many times fewer rows."""
_NO_CELLS = np.zeros((0, 0), np.float32)
_NO_ENTRIES = csr_array(_NO_CELLS)


class Work(NamedTuple):
    """What all nodes of a tree use. `place` finds a row in `order`; the last four are scratch."""

    codes: np.ndarray
    order: np.ndarray
    place: np.ndarray
    columns: np.ndarray
    counts: np.ndarray
    held: np.ndarray
    values: np.ndarray
    found: np.ndarray


class Entries(NamedTuple):
    """The entries of `size` sparse rows. Each of `spans` is a column, a start and a stop."""

    size: int
    spans: np.ndarray
    rows: np.ndarray
    values: np.ndarray


def grow(
    X: Matrix,
    rows: np.ndarray,
    codes: np.ndarray,
    features: int,
    least_split: int,
    random: np.random.Generator,
) -> np.ndarray:
    """The nodes of a tree on some `rows` of `X`, for up to CODE_SIZE columns of `codes`.

    A split tries `features` columns, and more while all were constant.
    """
    size, width = len(rows), X.shape[1]
    work = Work(
        codes=np.zeros((len(codes), CODE_SIZE), np.int32),
        order=rows.astype(np.uint32),
        place=np.empty(len(codes), np.uint32),
        columns=np.arange(width, dtype=np.uint32),
        counts=np.zeros(width, np.uint32),
        held=np.empty(CODE_SIZE * size, np.int32),
        values=np.empty(size, np.float32),
        found=np.empty(size + 1, np.uint32),
    )
    work.codes[:, : codes.shape[1]], work.place[rows] = codes, np.arange(size)
    cells, stored = (_NO_CELLS, narrowed(X)) if issparse(X) else (X, _NO_ENTRIES)
    matrix = stored.data, stored.indices.view(np.uint32), stored.indptr.view(np.uint32)
    sums, nodes = work.codes[rows].sum(axis=0), np.zeros(2 * size, NODE)
    return nodes[: _grow(cells, matrix, work, sums, features / width, least_split, random, nodes)]


@kernel
def _grow(
    cells: np.ndarray,
    matrix: tuple,
    work: Work,
    sums: np.ndarray,
    share: float,
    least_split: int,
    random: np.random.Generator,
    nodes: np.ndarray,
) -> int:
    """Fill in the nodes, depth first, and count them. `cells` or the CSR `matrix` is empty."""
    entries = _by_column(matrix, work.order[: 0 if len(cells) else len(work.order)], work.counts)
    waiting = [(0, len(work.order), -1, sums, entries)]
    count = leaves = 0
    while waiting:
        start, stop, parent, sums, entries = waiting.pop()
        if parent >= 0:
            nodes[parent].right = count
        node, size, rows = nodes[count], stop - start, work.order[start:stop]
        node.feature, cut = -1, stop
        count += 1
        if size < least_split or _is_pure(sums, size, work.codes[rows[0]]):
            pass
        elif len(cells):
            node.feature, node.threshold = _choose_dense(cells, work, rows, sums, share, random)
            if node.feature >= 0:
                cut = start + _peel_dense(cells[:, node.feature], node.threshold, rows, work.found)
        else:
            if size * _SHRINKAGE <= entries.size:
                entries = _by_column(matrix, rows, work.counts)
            span, node.threshold = _choose_sparse(entries, work, start, size, sums, share, random)
            if span >= 0:
                node.feature = entries.spans[span, 0]
                cut = _peel_sparse(entries, span, node.threshold, work, start, stop)
        if node.feature < 0:
            node.right = leaves
            leaves += 1
            continue
        peeled = _move_sums(sums, work.codes, work.order[cut:stop])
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
def _move_sums(sums: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of these rows' codes, which is taken out of `sums`."""
    moved = np.zeros(CODE_SIZE, np.int64)
    for row in rows:
        for k in range(CODE_SIZE):
            moved[k] += codes[row, k]
    for k in range(CODE_SIZE):
        sums[k] -= moved[k]
    return moved


@kernel
def _threshold(low: np.float32, high: np.float32, lot: float) -> np.float32:
    drawn = np.float32(low + lot * (np.float64(high) - low))
    return drawn if drawn < high else low


@kernel
def _is_peeled(value: np.float32, threshold: np.float32) -> bool:
    return (value > threshold) != (threshold < 0)


@kernel
def _merit(peeled: np.ndarray, moved: int, sums: np.ndarray, size: int) -> float:
    """How much of the codes' squares the means of the two sides explain."""
    one = other = 0.0
    for k in range(CODE_SIZE):
        one += float(peeled[k]) ** 2
        other += float(sums[k] - peeled[k]) ** 2
    return one / moved + other / (size - moved)


@kernel
def _choose_dense(
    cells: np.ndarray,
    work: Work,
    rows: np.ndarray,
    sums: np.ndarray,
    share: float,
    random: np.random.Generator,
) -> tuple[int, np.float32]:
    """The column and threshold of the best of some random splits, or -1."""
    size, columns, values, masks = len(rows), work.columns, work.values, work.found
    held = work.held[: CODE_SIZE * size].reshape(CODE_SIZE, size)
    for each in range(size):
        for k in range(CODE_SIZE):
            held[k, each] = work.codes[rows[each], k]
    tries, peeled = round(share * len(columns)), np.empty(CODE_SIZE, np.int64)
    best, best_threshold, best_merit = -1, np.float32(0), -1.0
    for tried in range(len(columns)):
        if tried >= tries and best >= 0:
            break
        drawn = tried + int(random.random() * (len(columns) - tried))
        column, columns[drawn], columns[tried] = columns[drawn], columns[tried], columns[drawn]
        low = high = cells[rows[0], column]
        for each in range(size):
            values[each] = value = cells[rows[each], column]
            low, high = min(low, value), max(high, value)
        if low == high:
            continue
        threshold = _threshold(low, high, random.random())
        moved = 0
        for each in range(size):
            masks[each] = -np.int32(_is_peeled(values[each], threshold))
            moved += masks[each] & 1
        for k in range(CODE_SIZE):
            total = np.int32(0)
            for each in range(size):  # in 32 bits and without a branch, so that it is vectorised
                total = np.int32(total + (held[k, each] & np.int32(masks[each])))
            peeled[k] = np.int32(total)
        merit = _merit(peeled, moved, sums, size)
        if merit > best_merit:
            best, best_threshold, best_merit = column, threshold, merit
    return best, best_threshold


@kernel
def _peel_dense(
    column: np.ndarray, threshold: np.float32, rows: np.ndarray, aside: np.ndarray
) -> int:
    """How many rows stay. Both sides keep their order, which is that of the memory."""
    kept = moved = 0
    for row in rows:
        rows[np.uint64(kept)] = aside[np.uint64(moved)] = row
        peeled = _is_peeled(column[row], threshold)
        kept, moved = kept + 1 - peeled, moved + peeled
    for each in range(moved):
        rows[kept + each] = aside[each]
    return kept


@kernel
def _by_column(matrix: tuple, rows: np.ndarray, counts: np.ndarray) -> Entries:
    """A counting sort of these rows' entries, which finds and leaves `counts` at zero."""
    values, columns, offsets = matrix
    total = used = 0
    for row in rows:
        total += len(columns[offsets[row] : offsets[row + 1]])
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
def _choose_sparse(
    entries: Entries,
    work: Work,
    start: int,
    size: int,
    sums: np.ndarray,
    share: float,
    random: np.random.Generator,
) -> tuple[int, np.float32]:
    """The span and threshold of the best of some random splits, or -1.

    Columns without entries are constant, so only the others' share of the tries is made.
    """
    (_, spans, rows, values), codes, place, found = entries, work.codes, work.place, work.found
    tries, peeled = int(share * len(spans) + random.random()), np.empty(CODE_SIZE, np.int64)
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
        threshold = _threshold(low, high, random.random())
        peeled.fill(0)
        moved = 0
        for each in range(present):
            if _is_peeled(values[found[each]], threshold):
                moved += 1
                for k in range(CODE_SIZE):
                    peeled[k] += codes[rows[found[each]], k]
        merit = _merit(peeled, moved, sums, size)
        if merit > best_merit:
            best, best_threshold, best_merit = span, threshold, merit
    return best, best_threshold


@kernel
def _peel_sparse(
    entries: Entries, span: int, threshold: np.float32, work: Work, start: int, stop: int
) -> int:
    """Where the peeled rows start."""
    order, place = work.order, work.place
    for entry in range(entries.spans[span, 1], entries.spans[span, 2]):
        row = entries.rows[entry]
        if start <= place[row] < stop and _is_peeled(entries.values[entry], threshold):
            stop -= 1
            other = order[stop]
            order[place[row]], place[other] = other, place[row]
            order[stop], place[row] = row, stop
    return stop
