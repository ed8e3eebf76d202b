"""No credential reaches a log, manifest, record, state file or report."""

import http.server
import threading
from pathlib import Path

import pytest

from tests.helpers import cli
from tests.jobs.writing import job

CSV = ("x,a,b\n" + "0.5,1,0\n1.5,1,1\n2.5,0,0\n" * 10).encode()


class Table(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path.startswith("/table.csv") else 404)
        self.send_header("Content-Length", str(len(CSV)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CSV)

    def log_message(self, *args):
        pass


@pytest.fixture
def host():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Table) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def everything(*results):
    """All that was printed, and the name and content of each file but the job's own."""
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != "job.toml"]
    printed = "".join(result.output for result in results).encode()
    return printed + b"".join(bytes(path) + path.read_bytes() for path in files)


def write_job():
    job(
        'command = "profile", each.url = ["${url}"], state = "${to}/counts"',
        'command = "resample", out = "${to}/balanced"',
        'command = "train", model = "br", out = "${to}/model"',
        top="""name = "${url}"
state = "${to}/state"
report = "${to}/page.html"
parameters = { url = "", to = "out" }
defaults = { data = "${url}", labels = "a,b", format = "csv" }""",
    )


@pytest.mark.parametrize(
    "url", ["http://me:hunter2@{}/table.csv", "http://{}/table.csv?Signature=hunter2"]
)
def test_passwords_and_signatures_in_urls_are_left_out(host, url):
    write_job()
    line = f"run job.toml --set url={url.format(host)}"
    runs = [cli(line, "--dry-run"), cli(line), cli(line, "--json")]
    failure = cli(line.replace("table", "missing"), "--overwrite", code=2)
    found = everything(*runs, failure)
    assert f"{host}/table.csv".encode() in found
    assert b"hunter2" not in found


def test_a_store_s_keys_are_left_out(s3):
    write_job()
    bucket = s3.bucket()
    s3.fs.pipe_file(f"{bucket}/table.csv", CSV)
    line = f"run job.toml --set to={bucket}/out --set url="
    done = cli(f"{line}{bucket}/table.csv")
    keyed = bucket.replace("//", "//{key}:{secret}@".format(**s3.options))
    refused = cli(f"{line}{keyed}/table.csv", code=2)
    s3.fs.get(bucket, "fetched", recursive=True)
    found = everything(done, refused)
    assert b"rows_written" in found
    assert b"dummy-" not in found
