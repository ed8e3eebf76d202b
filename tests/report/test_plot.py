import html

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from sklearn.dummy import DummyClassifier

import dmlc
from dmlc.report.ranking import minority_cut
from tests.report.cases import KINDS, MARKUP, Note, evaluation, job, tagged, toys

pytestmark = pytest.mark.filterwarnings("error")


def texts(figure):
    return {text.get_text(): text for text in figure.findobj(Text) if text.get_text()}


def test_every_result_draws_in_a_notebook_whatever_the_settings():
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        before = dict(matplotlib.rcParams)
        figure = dmlc.plot(list(job(6).values()))
        assert figure._repr_png_().startswith(b"\x89PNG")
        assert dict(matplotlib.rcParams) == before
    assert figure.canvas.manager is None
    assert set(MARKUP) <= texts(figure).keys()
    assert not any(text.get_parse_math() or text.get_usetex() for text in texts(figure).values())


def test_the_cut_parts_minority_from_majority():
    profile = job(1000)["profile"]
    cut = minority_cut(profile)
    assert all(label.minority == (label.count < cut) for label in profile.labels)
    assert f"cut at {cut:,.1f} rows" in texts(dmlc.plot(profile))


def test_differences_are_from_the_best_whichever_came_first():
    figure = dmlc.plot(evaluation())
    axes = [each for each in figure.axes if each.get_title("left") == "subset_accuracy"][1]
    points = [line.get_xdata()[0] for line in axes.lines if len(line.get_xdata()) == 1]
    assert points == pytest.approx([-0.2, -0.01 / 3])


def test_toy_results_get_a_panel_for_each_structure():
    figure = dmlc.plot(list(toys().values())[::-1])
    panels = {axes.get_title("left"): axes for axes in figure.axes if axes.get_title("left")}
    assert set(panels) == {"1 + 1 + 1 + 1 + 1", "2 + 2 + 1", "3 + 2", "5"}
    assert panels["5"].lines[1].get_xydata().tolist() == [[50, 0.1], [200, 0.25], [5000, 0.38]]


def test_a_fitted_classifier_and_its_model_draw_their_summary():
    classifier = dmlc.FactorClassifier(factors="br", estimator=DummyClassifier())
    with pytest.raises(dmlc.InputError, match="fitted classifier"):
        dmlc.plot(classifier)
    classifier.fit(np.eye(6), np.eye(6, dtype=int))
    assert "6 factors of 1" in texts(dmlc.plot(classifier))
    assert "6 factors of 1" in texts(dmlc.plot(classifier.model_))


@pytest.mark.parametrize("labelsets", [[["a"]], [["a"], ["b"], []]])
def test_balanced_labels_have_no_concurrence(labelsets):
    found = texts(dmlc.plot(dmlc.profile(tagged(labelsets))))
    assert "Label frequencies" in found
    assert not any("share rows" in text for text in found)


@pytest.mark.parametrize("thing", [Note("done"), [], "profile"])
def test_what_has_no_figure_is_refused(thing):
    with pytest.raises(dmlc.InputError, match="nothing to draw"):
        dmlc.plot(thing)


@pytest.mark.parametrize("kind", KINDS)
def test_results_print_in_a_notebook(kind):
    result = job(6)[kind]
    assert len(result.to_frame()) == len(result.records()) > 0
    assert html.escape(result.headline()) in result._repr_html_()
    assert "<script>" not in result._repr_html_()
