"""Damaged files give a result or an InputError. For a longer search, under caps:

(ulimit -d 2000000; DMLC_FUZZ_ROUNDS=5000 timeout 600 pytest tests/formats/test_fuzz.py)
"""

import os
import random
from contextlib import suppress

import pytest

from dmlc.data.formats import arff, csv_rows, delimited, libsvm
from dmlc.errors import InputError
from tests.formats.test_lines import read

ROUNDS = int(os.environ.get("DMLC_FUZZ_ROUNDS", 150))
ARFF_HEAD = (
    "% about\n@relation 'r: -C 1'\n@attribute y {0,1}\n@attribute 'x 1' real\n"
    "@attribute n integer\n@attribute c {a,'b c'}\n@attribute s string\n"
    "@attribute d date 'dd/MM/yy'\n@data\n"
)
DENSE = "1,0.5,3,a,'it\\'s',31/01/24\n0,?,4,'b c',\"x\",? % note\n"
SPARSE = "{0 1,1 2.5,4 'a,b'}\n{}\n{2 7, 3 'b c'}\n"
SAMPLES = {
    "dense ARFF": (arff, ARFF_HEAD + DENSE * 3),
    "sparse ARFF": (arff, ARFF_HEAD + SPARSE * 4 + DENSE),
    "CSV": (delimited, 'id,t,x,d,y\n1,"a,\n""b",0.5,2024-01-31,0\n2,c,NA,2024-02-01,1\n,,,,\n'),
    "spreadsheet": (delimited, "Title;;\n\nx;d;y\n1.234,5;31.1.2024;1\n2,5;;0\n3;;1\n;;3\n"),
    "one column": (delimited, "x\n1\n2\n"),
    "LIBSVM": (libsvm, "3 9 4\n1,2 1:0.5 8:1e3 # note\n 2:1\n3\n"),
}
DAMAGE = [
    *(character.encode() for character in ",;:|\t\n\r \"'\\{}%#?@.-+e019\0\x0b\x0c\x1c\x85\xa0"),
    *(text.encode() for text in ["\ufeff", "\u2028", "\u017f", "\u0338", "\u037e", "9" * 19]),
    *[b"\xff", b'""', b"\\u00e9", b"inf", b"e999"],
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        insert = chance.choice([b"", data[other : other + 9], *chance.sample(DAMAGE, 4)])
        data = data[:start] + insert + data[start + chance.choice([0, 0, 1, 1, 5]) :]
    return data


@pytest.mark.parametrize("sample", SAMPLES)
def test_damaged_files_are_read_or_refused(sample, monkeypatch):
    module, text = SAMPLES[sample]
    assert read(module, text)
    chance = random.Random(0)
    for _ in range(ROUNDS):
        monkeypatch.setattr(csv_rows, "BLOCK_CHARS", chance.choice([20, 1000]))
        data = damaged(text.encode(), chance)
        with suppress(InputError):
            read(module, data, labels=("y",))


def test_a_character_that_normalises_to_the_separator_does_not_split_a_cell():
    assert read(delimited, "a;b\nx;\u037e\n").to_pylist() == [{"a": "x", "b": ";"}]
