"""Each command, as a user calls it."""

import json
from pathlib import Path

import pandas as pd
import pytest

import dmlc
from dmlc.jobs.steps import COMMANDS
from tests.helpers import cli, cli_json, labelled_table, put, refusal

LAKE = "lake --labels y* --id id"


def test_synth_and_ingest_write_data_that_needs_no_column_options():
    made = cli_json("synth --rows 90 --labels 4 --tags --days 3 --out made")
    assert made == {"out": "made", "rows": 90, "files": 3, "total_rows": 90}
    assert cli_json("profile made --where date=2027-01-02")["rows"] == 30
    assert cli(f"ingest {LAKE} --out copy").stdout == "Wrote 200 rows to copy\n"
    assert cli_json("profile copy") == cli_json(f"profile {LAKE}")


def test_profile_gives_the_library_s_figures_and_null_for_an_absent_label():
    put(Path("few.parquet"), x=[0.5, 1.5, 2.5], a=[1, 1, 0], b=[0, 1, 0], never=[0, 0, 0])
    found = cli_json("profile few.parquet --labels a,b,never --out saved.json")
    assert found == dmlc.profile(dmlc.read("few.parquet", "a,b,never")).to_dict()
    assert found == json.loads(Path("saved.json").read_text())
    figures = "rows cardinality density labelsets mean_ir max_ir scumble scumble_cv tcs"
    assert found.keys() >= set(figures.split())
    labels = [[each[key] for key in ("name", "count", "irlbl")] for each in found["labels"]]
    assert labels == [["a", 2, 1], ["b", 1, 2], ["never", 0, None]]
    assert found["labels"][2]["scumble"] is None


def test_factorize_puts_each_label_in_one_factor():
    factors = cli_json(f"factorize {LAKE} --method ilf-compo")["factors"]
    assert sorted(name for factor in factors for name in factor) == [f"y{j}" for j in range(6)]


def test_evaluate_gives_each_configuration_its_folds():
    found = cli_json(f"evaluate {LAKE} --model br,lp --resample none,remedial --folds 2")
    pairs = {(each["model"], each["resample"]) for each in found["results"]}
    assert pairs == {(m, r) for m in ("br", "lp") for r in ("none", "remedial")}
    for name in ("subset_accuracy", "hamming_loss", "macro_f1", "micro_f1"):
        metric = found["results"][0]["metrics"][name]
        assert 0 <= metric["mean"] == pytest.approx(sum(metric["folds"]) / 2)
        assert max(metric["std"], *metric["folds"]) <= 1


@pytest.mark.parametrize("out", ["out", "o[1]*?", "a[b]/_hidden/.out/", "{s3}/out", "{s3}/o[1]*"])
def test_resample_measures_only_the_rows_that_it_wrote(request, out):
    if "s3" in out:
        out = out.format(s3=request.getfixturevalue("s3").bucket())
    for day in (1, 2, 1):
        found = cli_json(f"resample {LAKE} --where day={day} --overwrite-partitions --out", out)
        written = dmlc.profile(dmlc.read(out, where=f"day={day}"))
        assert (found["rows_in"], found["rows_out"]) == (100, written.rows)
        assert found["after"]["labels"] == written.records()
    assert dmlc.profile(dmlc.read(out)).rows > 200


def test_resample_does_not_measure_the_user_s_own_files():
    first = cli_json(f"resample {LAKE} --out out")
    put(Path("out/day=1/mine.parquet"), labelled_table(7))
    assert cli_json(f"resample {LAKE} --out out --overwrite") == first


def test_a_tagged_csv_goes_through_train_predict_and_score():
    kinds = [("0,red", "news|sport"), ("5,blue", "art"), ("9,red", "")] * 30
    rows = [f"{number:03},{cells},{tags}" for number, (cells, tags) in enumerate(kinds)]
    Path("old.csv").write_text("\n".join(["key,size,colour,tags", *rows]))
    Path("new.csv").write_text("colour,size,key\nblue,5,007\nred,0,010\nred,9,011\n")
    cli("train old.csv --labels tags --label-sep | --id key --model br --out model")
    cli("predict model new.csv --out predicted --probabilities")
    predicted = pd.read_parquet("predicted")
    assert predicted["key"].tolist() == ["007", "010", "011"]
    assert predicted["tags"].tolist() == ["art", "news|sport", ""]
    assert predicted["prob_art"].round().tolist() == [1, 0, 0]
    scores = cli_json("score model old.csv")
    assert (scores["rows"], scores["metrics"]["subset_accuracy"]) == (90, 1)
    assert "'tags'" in refusal("score model new.csv")


def test_results_go_to_stdout_and_notes_to_stderr_unless_quiet():
    line = f"profile {LAKE} --memory-limit 1GB"
    loud, quiet = cli(line), cli(line, "--quiet")
    assert loud.stdout == quiet.stdout
    assert loud.stdout.startswith("200 rows, 6 labels")
    assert loud.stderr.startswith("note: --memory-limit applies only")
    assert quiet.stderr == ""


@pytest.mark.parametrize("command", [*COMMANDS, "run"])
def test_each_command_has_help_and_the_shared_options(command):
    text = cli(command, "--help").stdout
    shared = "--json --report --quiet --overwrite --workers --scheduler"
    assert set(shared.split()) <= set(text.split())
