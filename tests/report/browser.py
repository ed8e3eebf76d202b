"""Opening a page in Chromium, and measuring the text of its figures."""

import shutil
from contextlib import contextmanager

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# Names around a ring are rotated, so boxes are compared as polygons, by separating axes.
_COLLISIONS = """() => {
  const corners = text => {
    const b = text.getBBox(), m = text.getScreenCTM();
    return [[0, 0], [1, 0], [1, 1], [0, 1]].map(
      ([i, j]) => new DOMPoint(b.x + i * b.width, b.y + j * b.height).matrixTransform(m));
  };
  const apart = (a, b) => [1, 3].some(k => {
    const along = p => p.x * (a[k].x - a[0].x) + p.y * (a[k].y - a[0].y);
    const [p, q] = [a.map(along), b.map(along)];
    return Math.max(...p) <= Math.min(...q) || Math.max(...q) <= Math.min(...p);
  });
  const found = [];
  for (const svg of document.querySelectorAll("svg")) {
    const f = svg.getBoundingClientRect(), chart = svg.getAttribute("aria-label");
    const texts = [...svg.querySelectorAll("text")].map(t => [t.textContent, corners(t)]);
    texts.forEach(([name, box], i) => {
      if (box.some(p => p.x < f.left || p.x > f.right || p.y < f.top || p.y > f.bottom))
        found.push([chart, name, "the edge"]);
      for (const [other, its] of texts.slice(0, i))
        if (!apart(box, its) && !apart(its, box)) found.push([chart, name, other]);
    });
  }
  return found;
}"""


@contextmanager
def chromium():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def visit(browser, path):
    """The loaded page, and a list of all its further requests, console messages and dialogs."""
    page, events = browser.new_page(viewport={"width": 1040, "height": 900}), []
    url = path.as_uri()
    page.on("request", lambda request: request.url == url or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    page.goto(url)
    return page, events


def collisions(page):
    """Each text in a figure that overlaps another, or the figure's edge."""
    return page.evaluate(_COLLISIONS)
