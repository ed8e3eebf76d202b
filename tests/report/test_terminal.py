import io
import pickle
import subprocess
import sys

import pytest
from rich.console import Console

from dmlc.report.terminal import show
from tests.report.cases import KINDS, MARKUP, Note, evaluation, job


def printed(result, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show(result, Console(file=stream, width=100, force_terminal=False))
    stream.seek(0)
    return stream.read()


def line_of(text, start):
    return " ".join(next(line for line in text.splitlines() if line.startswith(start)).split())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_names_stay_text(kind, encoding):
    text = printed(job(6)[kind], encoding)
    assert text.startswith(job(6)[kind].headline())
    assert all(name in text for name in MARKUP)
    assert "\x1b" not in text
    assert r"\x1b[31m\nred" in text


def test_evaluation_marks_the_best_and_the_clear_differences():
    text = printed(evaluation())
    best, low = "* 0.5100 ± 0.0100", "0.3100 ± 0.0100"
    assert line_of(text, "lp ") == f"lp {best} {best[2:]} {best} {best}"
    assert line_of(text, "br ") == f"br {low} * {low} {low} {low}"
    assert line_of(text, "lp vs br").startswith("lp vs br better +0.2000 worse +0.2000")
    assert "unclear -0.0033" in text
    assert max(map(len, text.splitlines())) <= 100


def test_factorization_shows_p_values_too_small_for_a_float():
    text = printed(job(6)["factorize"])
    assert line_of(text, f"{MARKUP[0]}, [bold]x").endswith("2.6e-869 0.4000")
    assert "feature 0" in text.partition("Markov boundaries")[2]


def test_summary_marks_the_chosen_trial():
    assert line_of(printed(job(6)["train"]), "residual") == "residual 3 * 0.4100"


def test_a_long_table_keeps_both_ends():
    text = printed(job(1000)["profile"])
    assert "20 of 1,000 shown; --json has them all." in text
    assert text.count("minority\n") == 10
    assert MARKUP[0] in text


def test_other_results_fall_back_on_their_records():
    assert printed(Note("Wrote s3://me:secret@lake/[red]x")) == "Wrote s3://lake/[red]x\n"
    text = printed(Note("Steps", ({"[b]step": "a"}, {"[b]step": "b", "rows": 1234})))
    assert line_of(text, "[b]step") == "[b]step rows"
    assert line_of(text, "b ") == "b 1,234"


def test_showing_a_profile_and_checking_a_report_load_nothing_heavy(tmp_path):
    script = """
import pickle, sys
from rich.console import Console
from dmlc.report.destination import check_report
from dmlc.report.terminal import show
check_report("new.html", False)
show(pickle.load(sys.stdin.buffer), Console(quiet=True))
print(*{"matplotlib", "dask", "sklearn", "numba", "pandas", "jinja2"} & set(sys.modules))
"""
    profile = pickle.dumps(job(6)["profile"])
    done = subprocess.run(
        [sys.executable, "-c", script], input=profile, capture_output=True, cwd=tmp_path
    )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"", b"")
