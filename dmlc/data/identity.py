"""Row identity, and the randomness that follows a row whatever partition it is in."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ORIGIN = "_origin"
COPY = "_copy"
SYNTHETIC = "_synthetic"
BOOKKEEPING = (ORIGIN, COPY, SYNTHETIC)


def scramble(words: np.ndarray) -> np.ndarray:
    """SplitMix64's output function: a one-to-one map of 64-bit words that looks random."""
    words = words.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words


def salt(*purpose: object) -> int:
    """A 64-bit seed for one purpose, such as `salt(seed, "fold", repeat)`."""
    text = "\0".join(map(str, purpose))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def keys_of(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A 64-bit key for each value. Equal values get equal keys, whatever their Arrow width."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_integer(values.type):
        return scramble(values.fill_null(0).to_numpy())
    from pandas.util import hash_array

    if isinstance(values.type, pa.BaseExtensionType):
        values = values.cast(values.type.storage_type)
    if pa.types.is_temporal(values.type) or pa.types.is_floating(values.type):
        values = values.cast(pa.string())
    if pa.types.is_decimal(values.type) or pa.types.is_boolean(values.type):
        values = values.cast(pa.string())
    raw = values.cast(pa.large_binary()).fill_null(b"").to_numpy(zero_copy_only=False)
    return hash_array(raw, categorize=False)


def row_keys(table: pa.Table) -> np.ndarray:
    """A key for each row that also tells the copies of a row apart. Needs ORIGIN and COPY."""
    return scramble(keys_of(table[ORIGIN]) + table[COPY].to_numpy().astype(np.uint64))


def unit_keys(table: pa.Table, group: str | None) -> np.ndarray:
    """A key shared by the rows that no split may separate: a group, or else a row's copies."""
    own = keys_of(table[ORIGIN])
    if group is None:
        return own
    return np.where(pc.is_valid(table[group]).to_numpy(), scramble(keys_of(table[group])), own)


def draw(keys: np.ndarray, *purpose: object) -> np.ndarray:
    """A uniform number in [0, 1) for each key, independent between purposes."""
    return (scramble(keys ^ np.uint64(salt(*purpose))) >> np.uint64(11)) * 2.0**-53
