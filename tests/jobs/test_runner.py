"""Conditions, gates, records, reruns and resuming."""

import shutil
from pathlib import Path

import pytest

import dmlc
from dmlc.jobs.steps import STEPS, Ingest
from tests.helpers import (
    cli,
    cli_json,
    counting_computes,
    labelled_table,
    put,
    recording_reads,
    refusal,
    snapshot,
)
from tests.jobs.writing import PROFILE, job, records, run, statuses

INGEST = 'command = "ingest", data = "lake", labels = "y*", out = "copy"'
SECOND = 'command = "profile", name = "second", data = "copy"'


def but_records():
    return {path: time for path, time in snapshot().items() if "runs" not in path.parts}


def test_a_run_leaves_the_record_that_it_prints():
    job(PROFILE, INGEST)
    record = run()
    assert records() == [record]
    assert " ".join(record) == "format job dmlc started seconds status error steps"
    assert [record[key] for key in ("format", "job", "status", "error")] == [1, "job", "done", None]
    step = record["steps"][0]
    assert step.keys() == {"name", "command", "status", "seconds", "options", "figures", "result"}
    assert step["options"] == {"data": "lake", "labels": "y*"}
    assert step["result"] == cli_json("profile lake --labels y*")
    assert step["figures"]["scumble"] == step["result"]["scumble"]


def test_a_rerun_of_every_kind_of_step_does_nothing_and_gives_the_same_results():
    own = {
        "synth": 'rows = 20, labels = 2, out = "synth"',
        "ingest": 'out = "ingest"',
        "profile": 'out = "profile.json", state = "counts"',
        "resample": 'out = "resample"',
        "factorize": 'method = "ilf-compo"',
        "train": 'model = "br", out = "model"',
        "predict": 'model = "model", out = "predict"',
        "score": 'model = "model"',
        "evaluate": 'model = "br,lp", folds = 2',
        "duplicate": 'out = "duplicate"',
        "toy": 'rows = 20, distributions = 2, model = "br"',
    }
    steps = (f'command = "{name}", {own[name]}' for name in STEPS)
    job(*steps, top="defaults = { data = 'lake', labels = 'y*' }\nreport = 'page.html'")
    first, before = run("--overwrite"), but_records()
    for options in ("", "--overwrite"):
        with counting_computes() as graphs:
            again = run(options)
        assert {step["status"] for step in again["steps"]} == {"unchanged"}
        assert [s["result"] for s in again["steps"]] == [s["result"] for s in first["steps"]]
        assert (graphs, but_records()) == ([], before)
    assert len(records()) == 3


def test_a_changed_input_or_option_redoes_what_depends_on_it():
    job(INGEST, SECOND, 'command = "synth", rows = 9, out = "made"')
    run()
    put(Path("lake/1.parquet"), labelled_table(10))
    assert "pass --overwrite" in refusal("run job.toml")
    assert statuses("--overwrite") == ["done", "done", "unchanged"]
    job(INGEST, f'{SECOND}, labels = "y0,y1"')
    assert statuses() == ["unchanged", "done"]


def test_a_deleted_or_replaced_output_is_redone():
    job(PROFILE, INGEST, top="report = 'page.html'\noverwrite = true")
    run()
    for damage in (
        lambda: shutil.rmtree("copy"),
        lambda: next(Path("copy").glob("*.parquet")).unlink(),
        lambda: cli("synth --rows 5 --out copy --overwrite"),
    ):
        damage()
        assert statuses() == ["unchanged", "done"]
        assert dmlc.profile(dmlc.read("copy")).rows == 200
    Path("page.html").unlink()
    assert statuses() == ["unchanged", "unchanged"]
    assert "200 rows" in Path("page.html").read_text()


def test_an_object_that_was_rewritten_unchanged_is_still_watched(s3):
    saved = f"{s3.bucket()}/profile.json"
    cli("profile lake --labels y* --out", saved)
    job(f'{PROFILE}, out = "{saved}", overwrite = true')
    run()
    s3.fs.rm_file(saved)
    assert statuses() == ["done"]
    assert s3.fs.exists(saved)


@pytest.mark.parametrize("error", [OSError("the disk is full"), KeyboardInterrupt()])
def test_a_failed_job_resumes_at_the_failed_step(monkeypatch, error):
    def fail(step):
        assert records()[0]["status"] == "running"
        raise error

    job(PROFILE, INGEST, SECOND)
    with monkeypatch.context() as patch:
        patch.setattr(Ingest, "run", fail)
        assert statuses(code=1) == ["done", "failed"]
    assert statuses() == ["unchanged", "done", "done"]
    outcomes = [(record["status"], record["error"]) for record in records()]
    assert outcomes == [("failed", str(error) or "KeyboardInterrupt"), ("done", None)]


def test_damaged_state_is_named():
    job(PROFILE)
    run()
    (path,) = Path(".dmlc/job/steps").iterdir()
    path.write_text("[]")
    assert f"{path} is damaged; delete it" in refusal("run job.toml")
    path.write_text('{"format": 2}')
    assert "upgrade dmlc" in refusal("run job.toml")


def test_conditions_choose_steps_and_a_skipped_step_meets_none():
    job(
        PROFILE,
        f'{INGEST}, name = "no", when = ["profile.rows == 200", "profile.scumble > 0.9"]',
        f'{INGEST}, name = "yes", when = "profile.scumble <= 0.9"',
        f'{SECOND}, when = "no.rows >= 0"',
        'command = "ingest", data = "copy", out = "further"',
    )
    assert statuses() == ["done", "skipped", "done", "skipped", "done"]
    assert statuses() == ["unchanged", "skipped", "unchanged", "skipped", "unchanged"]


@pytest.mark.parametrize(
    ("step", "gate"),
    [
        (PROFILE, "rows >= 1234567"),
        ('command = "evaluate", data = "lake", labels = "y*", model = "br"', "micro_f1 >= 0.99"),
    ],
)
def test_a_closed_gate_exits_3_until_it_is_opened(step, gate):
    job(f'{step}, require = "{gate}"', INGEST, top="report = 'page.html'")
    for status in ("done", "unchanged"):
        assert statuses(code=3) == [status]
    assert statuses("--dry-run") == ["unchanged", "not reached"]
    assert records()[-1]["status"] == "stopped at a gate"
    assert f"requires {gate}, and " in cli("run job.toml --quiet", code=3).stderr
    assert (Path("page.html").exists(), Path("copy").exists()) == (True, False)
    job(step, INGEST, top="report = 'page.html'")
    assert statuses("--overwrite") == ["unchanged", "done"]


def test_drift_is_measured_against_the_last_profile_that_passed():
    def drift(day, share, code):
        put(Path(f"days/{day}.parquet"), a=[1] * share + [0] * (100 - share), b=[1] * 100)
        return run(f"--set day={day}", code)["steps"][0]["figures"]["drift"]

    step = 'command = "profile", data = "days/${day}.parquet", labels = "a,b"'
    job(f'{step}, require = "drift <= 0.1"', top="parameters.day = ''")
    nights = [(1, 20, 0), (2, 25, 0), (3, 60, 3), (4, 61, 3), (5, 32, 0)]
    assert [drift(*night) for night in nights] == pytest.approx([0, 0.05, 0.35, 0.36, 0.07])


def test_of_a_hundred_files_only_the_new_or_changed_one_is_read():
    for number in range(100):
        put(Path(f"lake/{number}.parquet"), labelled_table(20, seed=number))
    job(f'{PROFILE}, state = "counts"')
    run()
    for name, change in (
        ("100.parquet", lambda path: put(path, labelled_table(30))),
        ("99.parquet", lambda path: put(path, labelled_table(5))),
        ("98.parquet", Path.unlink),
    ):
        change(path := Path("lake", name).absolute())
        with recording_reads() as reads:
            (step,) = run()["steps"]
        assert {file for file, _ in reads} == ({str(path)} if path.exists() else set())
        assert step["result"] == cli_json("profile lake --labels y*")


def test_a_saved_profile_rebalances_a_new_day_and_reports_its_unseen_tag():
    put(Path("tags/day=1/0.parquet"), tags=[["big"]] * 40 + [["big", "small"]] * 2)
    put(Path("tags/day=2/0.parquet"), tags=[["big"], ["big", "small"], ["big", "new"]])
    job(
        'command = "profile", where = "day=1", out = "p.json"',
        'command = "resample", where = "day=2", profile = "p.json", out = "out", '
        'require = "unseen_labels == 0"',
        top="defaults = { data = 'tags', labels = 'tags' }",
    )
    assert "note: the profile has not seen 'new'" in cli("run job.toml", code=3).stderr
    assert records()[0]["steps"][1]["result"]["unseen_labels"] == ["new"]
    written = dmlc.read("out").to_table()["tags"].to_pylist()
    assert written == [["big"], ["small"], ["big"], ["new"], ["big"]]
