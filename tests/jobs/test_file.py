"""Reading job files, and refusing wrong ones before any work."""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from dmlc.jobs.file import Job
from tests.helpers import ROOT, cli, closed_address, refusal, snapshot
from tests.jobs.writing import PROFILE, job, statuses

SYNTH = 'command = "synth", rows = 50, out = "made"'


def test_parameters_fill_options_and_may_use_earlier_ones():
    top = 'parameters = { rows = 5, root = "", out = "${root}/${yesterday}", tags = false }'
    job('command = "synth", rows = "${rows}", out = "${out}", tags = "${tags}"', top=top)
    before = datetime.now(UTC).date()
    (entry,) = Job.load("job.toml", ["root=a=b", "rows=7"]).entries
    root, day = entry.step.out.split("/")
    assert (root, entry.step.rows, entry.step.tags) == ("a=b", 7, False)
    assert (before - date.fromisoformat(day)).days in (0, 1)


def test_each_repeats_a_step_and_defaults_reach_the_steps_that_take_them():
    each = 'command = "synth", each = { n = [1, 2], x = ["a"] }, rows = "${n}", out = "${x}${n}"'
    job(f"{each}, seed = 1", PROFILE, 'command = "toy"', top="defaults.seed = 9")
    assert {entry.name: entry.step.settings() for entry in Job.load("job.toml").entries} == {
        "synth-1-a": {"rows": 1, "out": "a1", "seed": 1},
        "synth-2-a": {"rows": 2, "out": "a2", "seed": 1},
        "profile": {"data": "lake", "labels": "y*"},
        "toy": {"seed": 9},
    }


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/*.toml")), ids=lambda path: path.stem)
def test_the_project_s_jobs_load(path):
    required = [key for key in ("data", "lake", "work") if f'\n{key} = ""' in path.read_text()]
    assert Job.load(str(path), [f"{key}={key}" for key in required]).entries


@pytest.mark.parametrize(
    ("step", "named"),
    [
        (f'{PROFILE}, lables = "y*"', "step 2: unknown key 'lables'; did you mean 'labels'?"),
        (f'{PROFILE}, requires = "rows > 1"', "did you mean 'require'?"),
        ('comand = "profile"', "unknown key 'comand'"),
        ('data = "lake"', "'command' is missing"),
        ('command = "profiel"', "did you mean 'profile'?"),
        ('command = "ingest", data = "lake"', "'out' is missing"),
        ('command = "profile", data = []', "data is an empty list"),
        ('command = "evaluate", data = "lake", folds = "two"', "'folds' is wrong"),
        ('command = "evaluate", data = "lake", repeats = 0', "repeats must be at least 1"),
        ('command = "evaluate", data = "lake", model = ["br", "pl"]', "unknown model 'pl'"),
        ('command = "profile", data = "${lake}"', "unknown parameter 'lake'"),
        (f"{PROFILE}, each.n = 3", "each must be a table of lists"),
        (f'{PROFILE}, name = "synth"', "also called 'synth'"),
        (f'{PROFILE}, require = "rows is 1"', "no condition"),
        (f'{PROFILE}, require = "scumbel < 1"', "did you mean 'scumble'?"),
        (f'{PROFILE}, when = "rows > 1"', "earlier step"),
        (f'{PROFILE}, when = "later.rows > 1"', "unknown step 'later'"),
        (f'{PROFILE}, when = "synth.drift > 1"', "unknown figure 'drift'"),
        ('command = "profile", data = "nowhere"', "nowhere does not exist"),
        ('command = "profile", data = "lake/*.csv"', "lake/*.csv holds no files"),
        ('command = "synth", name = "again", out = "lake"', "dmlc did not write it"),
        ('command = "synth", name = "again", out = "made"', "synth and again both write"),
        (f'{PROFILE}, when = "synth.rows > 1", out = "lake/p.json"', "overlaps the input"),
    ],
)
def test_a_wrong_step_stops_the_job_before_its_first(step, named):
    job(SYNTH, step)
    assert named in refusal("run job.toml")


@pytest.mark.parametrize(
    ("top", "options", "named"),
    [
        ("overwite = true", "", "did you mean 'overwrite'?"),
        ("defaults.lables = 'y*'", "", "defaults: unknown key 'lables'"),
        ("parameters.day = ''", "", "--set day="),
        ("parameters.day = 1", "--set dya=2", "did you mean 'day'?"),
        ("parameters.day = 1", "--set day", "key=value"),
        ("parameters.day = [1]", "", "'day' must be text"),
        ("state = here", "", "line 2"),
        ("report = 'lake/page.html'", "", "overlaps the input"),
        ("report = 'made/page.html'", "", "overlap"),
        ("", "--report job.toml --overwrite", "not a report"),
        ("", "--state lake/state", "the job's state"),
        ("", "--state made/.state", "the job's state"),
        ("", "--state job.toml", "job.toml"),
    ],
)
def test_wrong_settings_are_named(top, options, named):
    job(SYNTH, PROFILE, top=top)
    assert named in refusal(f"run job.toml {options}")


def test_an_unreachable_scheduler_matters_only_when_there_is_work():
    job(PROFILE)
    with closed_address() as address:
        assert address in refusal("run job.toml --scheduler", address)
        assert statuses() == ["done"]
        assert statuses(f"--scheduler {address}") == ["unchanged"]


def test_the_state_may_hide_in_an_input_and_hold_an_output():
    job(PROFILE, SYNTH)
    assert statuses("--state lake/.state") == ["done", "done"]
    assert statuses("--state lake/.state") == ["unchanged", "unchanged"]
    job(SYNTH)
    assert statuses("--state . --overwrite") == ["done"]


def test_a_dry_run_says_what_would_run_and_writes_nothing():
    job(
        SYNTH,
        'command = "profile", data = "made", state = "counts"',
        'command = "ingest", data = "made", out = "copy", when = "profile.rows > 50"',
        top="report = 'page.html'",
    )
    before = snapshot()
    assert statuses("--dry-run") == ["would run", "would run", "may run"]
    assert "ingest: may run\n    ingest data='made'" in cli("run job.toml --dry-run").stdout
    assert snapshot() == before
    assert statuses() == ["done", "done", "skipped"]
    assert statuses("--dry-run") == ["unchanged", "unchanged", "skipped"]
    assert not Path("copy").exists()
