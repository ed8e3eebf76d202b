import re

import pytest
from fsspec.implementations.local import LocalFileSystem

from dmlc import InputError, write_report
from dmlc.report.destination import check_report
from tests.report.cases import Note, job, toys


def test_a_report_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "new" / "folder" / "report[1].html"
    write_report(Note("first"), path)
    with pytest.raises(InputError, match="pass --overwrite"):
        write_report(Note("second"), path)
    assert "first" in path.read_text()
    write_report(Note("second"), path, overwrite=True)
    assert "second" in path.read_text()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "is a folder"),
        ("new/", "is a folder"),
        ("mine.html", "not a report that dmlc wrote"),
        ("mine.html/report.html", "not a writable folder"),
    ],
)
def test_other_places_are_refused(tmp_path, name, message):
    (tmp_path / "mine.html").write_text("<!doctype html>")
    with pytest.raises(InputError, match=message):
        check_report(f"{tmp_path}/{name}", overwrite=True)


def test_a_failed_write_leaves_the_last_report(tmp_path, monkeypatch):
    path, write = tmp_path / "report.html", LocalFileSystem.pipe_file
    write_report(Note("first"), path)
    before = path.read_bytes()

    def half(fs, name, content):
        write(fs, name, content[:100])
        raise OSError("disk full")

    monkeypatch.setattr(LocalFileSystem, "pipe_file", half)
    with pytest.raises(OSError, match="disk full"):
        write_report(Note("second"), path, overwrite=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_report_goes_to_an_object_store(s3):
    url = f"{s3.bucket()}/reports/today.html"
    write_report(Note("first"), url, storage_options=s3.options)
    with pytest.raises(InputError, match="pass --overwrite"):
        check_report(url, False, s3.options)
    write_report(Note("second"), url, overwrite=True, storage_options=s3.options)
    assert b"second" in s3.fs.cat_file(url)


def test_no_credential_reaches_the_page(tmp_path):
    url = "s3://me:secret@lake/x?token=secret"
    write_report({url: Note(url, ({url: url},))}, tmp_path / "r.html", title=url)
    page = (tmp_path / "r.html").read_text()
    assert "s3://lake/x" in page
    assert "secret" not in page


def test_the_same_results_give_the_same_page(tmp_path):
    for name in "ab":
        write_report(job(6)["train"], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_many_steps_fold_and_toy_runs_share_a_section(tmp_path):
    steps = {f"step {number}": Note("done", ({"a": 1},)) for number in range(30)}
    write_report(steps | toys(), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r'href="#step-\d+">(.*?)<', page) == [*steps, "Toy problem"]
    assert (page.count("<details>"), page.count("<svg")) == (31, 1)


def test_50_000_tags_give_a_small_page_that_says_what_it_left_out(tmp_path):
    write_report(job(50_000), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert len(page) < 1_500_000
    assert "1,000 of 50,000 shown" in page
    assert "Drawn: 60 of 50,000 labels" in page
