from dataclasses import replace

import pytest

import dmlc
from dmlc.evaluation.result import Estimate
from dmlc.report.advice import advise
from tests.report.cases import Note, evaluation, job, tagged


def said(result):
    return " ".join(f"{each.finding} {each.meaning} {each.option}" for each in advise(result))


@pytest.mark.parametrize(("scumble", "against"), [(0.09, True), (0.11, False)])
def test_remedial_is_for_high_scumble_only(scumble, against):
    profile = replace(job(6)["profile"], scumble=scumble)
    assert ("--resample none,remedial" in said(profile)) != against
    for result in (
        profile,
        dmlc.Rebalancing("remedial", profile, profile),
        replace(evaluation(), training_folds={"scumble": scumble}),
    ):
        assert ("advise against" in said(result)) == against


@pytest.mark.parametrize(("rows", "scarce"), [(9, True), (10, False)])
def test_scarce_labels_can_be_left_out(rows, scarce):
    profile = dmlc.profile(tagged([["a"]] * 50 + [["b"]] * rows))
    assert ("--min-label-count 10" in said(profile)) == scarce


def test_labels_that_are_never_predicted_call_for_macro_f1_once():
    labels = job(6)["score"].labels
    assert "--objective macro-f1" in said(job(6)["score"])
    assert "--objective macro-f1" in said(evaluation(labels))
    assert "--objective" not in said(evaluation(labels, "macro_f1"))
    assert "never" not in said(evaluation([label for label in labels if label.precision]))


def test_only_a_difference_beyond_its_interval_counts():
    text = said(evaluation())
    assert "lp is clearly better than br on" in text
    assert "lp is not clearly better than ilf-compo" in text
    assert "br is clearly better than lp, " in said(evaluation(metric="hamming_loss"))


def test_factors_suggest_a_model():
    found = job(6)["factorize"]
    assert "5 of the 6 labels depend on others, in 2 groups" in said(found)
    assert said(replace(found, factors=[["a"], ["b"]])).endswith("--model br")
    assert said(replace(found, factors=[["a", "b"]])).endswith("--model lp,auto")


def test_unknown_results_get_no_advice():
    assert advise(Note("done")) == []


def test_a_subset_accuracy_near_zero_calls_for_another_objective():
    usual = evaluation()
    metrics = {"subset_accuracy": Estimate.of([0.001, 0.002], 1)}
    hopeless = replace(usual, results=[replace(usual.best, metrics=metrics)], comparisons=[])
    assert "--objective micro-f1" in said(hopeless)
    assert "--objective micro-f1" not in said(usual)
