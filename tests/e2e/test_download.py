"""Downloads, from a real HTTP server on loopback that misbehaves to order."""

import contextlib
import gzip
import hashlib
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import BIN, hslm
from training import wait_until

BODY = b"".join(b"Story %d is short.\n<|endoftext|>\n" % number for number in range(3000))
HASH = "#sha256=" + hashlib.sha256(BODY).hexdigest()
TINYSTORIES = "/datasets/roneneldan/TinyStories/resolve/f54c09fd23315a6f9c86f9dc80f725de7d8f9c64/TinyStoriesV2-GPT4-"


class Handler(BaseHTTPRequestHandler):
    """Answers each request by the next entry of the server's script; the last entry stays."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        server.ranges.append(self.headers["Range"])
        self.close_connection = True
        with contextlib.suppress(ConnectionError):
            self.answer(**(server.script.pop(0) if len(server.script) > 1 else server.script[0]))

    def answer(self, body=BODY, status=200, headers=(), ranges=True, framing="length", cut=None, stall=False, size=0):
        headers, size = dict(headers), size or len(body)
        if status == 200 and ranges and self.headers["Range"]:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            first, last = int(first), min(int(last or size), size - 1)
            status = 206 if first < size else 416
            headers.setdefault("Content-Range", f"bytes {first}-{last}/{size}" if first < size else f"bytes */{size}")
            body, size = body[first : last + 1], max(last + 1 - first, 0)
        if framing == "length":
            headers["Content-Length"] = size
        if framing == "chunks":
            headers["Transfer-Encoding"] = "chunked"
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        self.send_response(status)
        self.send_header("Connection", "close")  # as it does; a client would otherwise reuse the connection
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        if stall:
            self.server.release.wait(60)
            self.wfile.write(body[cut:])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.paths, server.ranges, server.release = [{}], [], [], threading.Event()
        server.root = f"http://127.0.0.1:{server.server_port}"
        server.url = server.root + "/stories.txt"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.release.set()
        server.shutdown()


@pytest.fixture
def closed_port():
    with socket.socket() as ours:  # bound and not listening, so it refuses, and nobody else can take it
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


def fetch(url, *flags, **options):
    return Path(json.loads(hslm("data", "fetch", url, "--json", *flags, **options).stdout)["train"]).read_bytes()


def fails(url, status=1, **options):
    message = hslm("data", "fetch", url, status=status, **options).stderr.splitlines()[-1]
    assert not list(Path().glob("cache/hslm/downloads/*stories.txt"))
    return message


def start_fetch(url):
    """Returns once the first 5000 bytes are in the partial file."""
    process = subprocess.Popen([BIN / "hslm", "data", "fetch", url])
    wait_until(lambda: partial_size() == 5000, process)
    return process


def partial_size():
    return sum(path.stat().st_size for path in Path().glob("cache/hslm/downloads/*.download"))


def test_a_file_is_fetched_once_until_refreshed(server):
    assert fetch(server.url) == fetch(server.url) == BODY
    assert server.ranges == [None]
    server.script = [{"body": b"A new story."}]
    assert fetch(server.url, "--refresh") == b"A new story."


def test_a_damaged_download_is_fetched_again(server):
    fetch(server.url)
    next(Path().glob("cache/hslm/downloads/*.txt")).write_bytes(BODY[:-1])
    assert fetch(server.url) == BODY


def test_a_url_is_read_like_a_file(server):
    server.script = [{"body": gzip.compress(b'{"text": "ab"}\n{"text": "c"}\n')}]
    Path("merges").touch()
    url = server.root.replace("//", "//user:secret@") + "/my tales é.jsonl.gz?token=secret"
    result = hslm("data", "encode", url, "--merges", "merges", "--out", "tokens", "--json")
    assert json.loads(result.stdout)["bytes"] == 3 and "secret" not in result.stderr
    assert server.paths == ["/my%20tales%20%C3%A9.jsonl.gz?token=secret"]


def test_a_redirect_is_followed(server):
    server.script = [{"status": 302, "body": b"<html>", "headers": {"Location": "/b", "Content-Type": "text/html"}}, {}]
    assert fetch(server.url) == BODY
    assert server.paths == ["/stories.txt", "/b"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"status": 404}, "status 404, not found"),
        ({"status": 403}, "status 403"),
        ({"status": 302}, "status 302"),
        ({"body": b""}, "an empty file"),
        ({"status": 204, "body": b""}, "status 204"),
        ({"status": 302, "headers": {"Location": "/again"}}, "redirects"),
        ({"body": b"Please log in", "headers": {"Content-Type": "text/html; charset=utf-8"}}, "a web page"),
        ({"body": b"\n<!DOCTYPE html><p>Sorry"}, "a web page"),
        ({"body": b'{"error": "quota"}'}, "an error message"),
        ({"body": b'<?xml version="1.0"?><Error>AccessDenied</Error>'}, "an error message"),
    ],
    ids=range(10),
)
def test_what_is_not_the_file_is_never_kept(server, answer, cause):
    server.script = [answer]
    message = fails(server.url)
    assert server.url in message and cause in message
    assert server.paths.count("/stories.txt") == 1


def test_a_redirect_cannot_leave_http(server, tmp_path):
    Path("private.txt").write_text("private")
    server.script = [{"status": 302, "headers": {"Location": (tmp_path / "private.txt").as_uri()}}]
    assert '"file"' in fails(server.url)


def test_server_errors_are_retried_with_back_off(server):
    server.script = [{"status": 503}, {"status": 500}, {"status": 429, "headers": {"Retry-After": 2}}, {}]
    notes = hslm("data", "fetch", server.url).stderr
    assert [line.split("again in ")[1] for line in notes.splitlines()[1:]] == ["0.25 s", "0.5 s", "2 s"]
    assert fetch(server.url) == BODY


def test_a_cut_body_is_resumed_for_as_long_as_it_grows(server):
    server.script = [{"cut": 14_000}]
    assert fetch(server.url + HASH) == BODY
    assert server.ranges == [None] + [f"bytes={at}-" for at in range(14_000, len(BODY), 14_000)]


@pytest.mark.parametrize("framing", ["chunks", "none"])
@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_body_of_unknown_length_is_completed(server, framing, ranges):
    server.script = [{"framing": framing, "cut": 5000}, {"framing": framing, "ranges": ranges}]
    assert fetch(server.url) == BODY


def test_a_whole_body_of_unknown_length_is_confirmed(server):
    server.script = [{"framing": "none"}]
    assert fetch(server.url) == BODY
    assert server.ranges == [None, f"bytes={len(BODY)}-"]


def test_a_body_that_is_always_cut_alike_is_caught_by_its_hash(server):
    server.script = [{"framing": "none", "cut": 5000, "ranges": False}]
    assert "SHA-256" in fails(server.url + HASH)


def test_a_stalled_body_is_resumed(server):
    server.script = [{"cut": 3, "stall": True}, {}]
    assert fetch(server.url, env={"HSLM_STALL_SECONDS": "1"}) == BODY
    assert server.ranges == [None, "bytes=3-"]


def test_an_ignored_range_starts_over(server):
    server.script = [{"cut": 5000}, {"ranges": False}]
    assert fetch(server.url) == BODY
    assert server.ranges == [None, "bytes=5000-"]


@pytest.mark.parametrize(
    "answer",
    [{"status": 416}, {"status": 206, "body": BODY[9:], "headers": {"Content-Range": f"bytes 9-99/{len(BODY)}"}}],
    ids=["refused", "misplaced"],
)
def test_a_range_that_goes_wrong_starts_over(server, answer):
    server.script = [{"cut": 5000}, answer, {}]
    assert fetch(server.url) == BODY
    assert server.ranges == [None, "bytes=5000-", None]


def test_two_versions_are_never_spliced(server):
    server.script = [{"cut": 5000, "headers": {"ETag": '"1"'}}, {"body": BODY.upper(), "headers": {"ETag": '"2"'}}]
    assert fetch(server.url) == BODY.upper()


def test_a_wrong_hash_is_discarded(server):
    server.script = [{"body": BODY.upper()}, {}]
    assert f"but should be {HASH[8:]}" in fails(server.url + HASH)
    assert "64 hex digits" in fails(server.url + HASH[:-1], status=2)
    assert partial_size() == 0 and fetch(server.url + HASH) == BODY


def test_after_giving_up_the_next_command_resumes(server):
    server.script = [{"cut": 5000}, {"cut": 0}]
    assert "gave up after 5 tries, and the same command resumes" in fails(server.url)
    server.script = [{"body": b"<html>Log in", "ranges": False}]
    assert "a web page" in fails(server.url)
    server.script = [{}]
    assert fetch(server.url) == BODY
    assert server.ranges[-1] == "bytes=5000-"


@pytest.mark.parametrize("damage", [False, True])
def test_a_killed_download_is_resumed(server, damage):
    server.script = [{"cut": 5000, "stall": True}, {}]
    with start_fetch(server.url + HASH) as process:
        process.kill()
    if damage:
        next(Path().glob("cache/hslm/downloads/*.download")).write_bytes(b"x" * 5000)
    assert fetch(server.url + HASH) == BODY
    assert server.ranges == [None, "bytes=5000-"] + [None] * damage


def test_two_processes_share_one_download(server):
    server.script = [{"cut": 5000, "stall": True}]
    command = [BIN / "hslm", "data", "fetch", server.url]
    with start_fetch(server.url) as first, subprocess.Popen(command, stderr=subprocess.PIPE) as second:
        note = second.stderr.readline()
        server.release.set()
    assert b"waiting for another process" in note and first.returncode == second.returncode == 0
    assert fetch(server.url) == BODY and len(server.paths) == 1


def test_a_proxy_is_honoured(server, closed_port):
    assert fetch(closed_port + "/stories.txt", env={"http_proxy": server.root}) == BODY
    assert server.paths == [closed_port + "/stories.txt"]


def test_with_no_network_the_message_says_how_to_go_on(closed_port):
    message = fails("tinystories", env={"HF_ENDPOINT": closed_port})
    assert "no network" in message and "--data builtin" in message and "HF_ENDPOINT" in message


@pytest.mark.parametrize("ranges", [True, False])
def test_tinystories_takes_25_mb_cut_at_the_end_of_a_story(server, ranges):
    text = BODY * 260
    server.script = [{"body": text, "size": 2_227_753_162, "ranges": ranges}, {"body": text[:22_502_601]}]
    message = fails("tinystories", env={"HF_ENDPOINT": server.root + "/"})
    assert server.paths == [TINYSTORIES + "train.txt", TINYSTORIES + "valid.txt"]
    assert server.ranges == ["bytes=0-24999999", None]
    kept = next(Path().glob("cache/hslm/downloads/*train.txt")).read_bytes()
    assert len(kept) == text.rindex(b"<|endoftext|>\n", 0, 25_000_000) + 14 and text.startswith(kept)
    assert "but should be 6874bae9a4c1a4e7" in message  # only the real validation file can pass
    assert not list(Path().glob("cache/hslm/downloads/*valid.txt"))


@pytest.mark.parametrize(("name", "asked"), [("tinystories", "bytes=0-24999999"), ("tinystories-full", None)])
def test_tinystories_of_another_size_is_refused_at_once(server, name, asked):
    message = fails(name, env={"HF_ENDPOINT": server.root})
    assert f"has {len(BODY)} bytes, but it should have 2227753162" in message and server.ranges == [asked]
