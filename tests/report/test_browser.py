import pytest

from dmlc import write_report
from tests.report.browser import chromium, collisions, visit
from tests.report.cases import MARKUP, job, toys


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.mark.parametrize("labels", [6, 1000])
def test_the_page_is_quiet_and_legible_with_names_as_written(browser, tmp_path, labels):
    path = tmp_path / "report.html"
    write_report(job(labels) | toys(), path, title=MARKUP[0])
    page, events = visit(browser, path)
    assert page.title() == page.inner_text("h1") == MARKUP[0]
    assert page.locator("script").count() == 0
    assert set(MARKUP) <= set(page.locator("td").all_text_contents())
    named = ["Label frequencies", "Minority labels", "Each label"] if labels == 6 else []
    for chart in ["Factor graph", *named]:
        drawn = page.locator(f"svg[aria-label^='{chart}'] text").all_text_contents()
        assert set(MARKUP) <= set(drawn), chart
    assert collisions(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert events == []


def test_overlapping_text_would_be_noticed(browser):
    page = browser.new_page()
    page.set_content(
        '<svg><text x="50" y="50">one</text><text x="200" y="50">apart</text>'
        '<text x="50" y="50" transform="rotate(-45 50 50)">two</text></svg>'
    )
    assert collisions(page) == [[None, "two", "one"]]
