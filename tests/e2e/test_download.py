"""Downloads, from a real HTTP server on loopback that misbehaves to order."""

import contextlib
import ctypes
import gzip
import hashlib
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from conftest import BIN, hslm
from shims import build_library
from training import resume, train, wait_until

BODY = b"".join(b"Story %d is short.\n<|endoftext|>\n" % number for number in range(3000))
HASH = "#sha256=" + hashlib.sha256(BODY).hexdigest()
TOKEN = "hf_SECRET"
BEARER = f"Bearer {TOKEN}"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 12345\n" % (b"0" * 64)
TINYSTORIES = "/datasets/roneneldan/TinyStories/resolve/f54c09fd23315a6f9c86f9dc80f725de7d8f9c64/TinyStoriesV2-GPT4-"


class Handler(BaseHTTPRequestHandler):
    """Answers each request by the next entry of the server's script; the last entry stays."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        server.ranges.append(self.headers["Range"])
        server.logins.append(self.headers["Authorization"])
        self.close_connection = True  # without saying so, as some servers do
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
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        if stall:
            self.server.release.wait(60)
            self.wfile.write(body[cut:])

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.release = [{}], threading.Event()
        server.paths, server.ranges, server.logins = [], [], []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.root = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.url = server.root + "/stories.txt"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def hub(sandbox, monkeypatch):
    with serving() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.root)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub


def make_certificate(name):
    if not shutil.which("openssl"):
        pytest.skip("there is no openssl command")
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 2"
    files = f"-addext subjectAltName=IP:127.0.0.1 -out {name}.pem -keyout {name}.key"
    subprocess.run(f"{command} {files}".split(), check=True, capture_output=True)


@pytest.fixture
def tls_server(sandbox, monkeypatch):
    make_certificate("ours")
    monkeypatch.setenv("SSL_CERT_FILE", "ours.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ours.pem", "ours.key")
    with serving(context) as server:
        yield server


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
        ({"body": b'{"message": "quota"}', "headers": {"Content-Type": "application/json"}}, "an error message"),
        ({"body": b"<Error>AccessDenied</Error>", "headers": {"Content-Type": "application/xml"}}, "an error message"),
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


def redirect(url):
    return {"status": 302, "body": b"", "headers": {"Location": url}}


def test_a_redirect_does_not_count_on_the_old_connection(server):
    """This server lets the connection hang, and only closes it when the test ends."""
    server.script = [redirect("/b") | {"cut": 0, "stall": True}, {}]
    assert fetch(server.url, env={"HSLM_STALL_SECONDS": "5"}) == BODY
    assert server.paths == ["/stories.txt", "/b"]


def test_a_file_of_unconfirmed_size_gets_a_warning_every_time(server):
    server.script = [{"framing": "none", "ranges": False}]
    for url in (with_secrets(server.url), with_secrets(server.url), concealed(server.url)):
        assert f"warning: {server.url}: the server gave no size" in hslm("data", "fetch", url, "--quiet").stderr
    assert hslm("data", "fetch", server.url + HASH, "--quiet").stderr == ""
    server.script = [{}]
    assert hslm("data", "fetch", with_secrets(server.url), "--quiet", "--refresh").stderr == ""


QUERY = "?token=SECRET3"
ON_TEXT = {"model.vocab": 270, "train.steps": 2}


def with_secrets(url, query=QUERY):
    return url.replace("//", "//SECRET1:SECRET2@") + query


def concealed(url):
    return f"{url}?hidden={hashlib.sha256(QUERY.encode()).hexdigest()[:8]}"


def entry_of(url):
    """Where 0.1.0 caches the URL."""
    return Path("cache/hslm/downloads", hashlib.sha256(f"{url} 0".encode()).hexdigest()[:32] + "-stories.txt")


def assert_no_secret(*results):
    for path in Path().rglob("*"):
        assert "SECRET" not in str(path) and (path.is_dir() or b"SECRET" not in path.read_bytes()), path
    assert not any("SECRET" in result.stdout + result.stderr for result in results)


@pytest.mark.parametrize("query", [QUERY, ""])
def test_a_run_keeps_no_secret_and_goes_on_from_the_cache_or_the_url(server, tiny, query):
    url = with_secrets(server.url, query)
    server.script = [redirect(with_secrets(server.root + "/b")), {}]
    results = [train("run", ON_TEXT, "--data", url)]
    assert server.paths == ["/stories.txt" + query, "/b" + QUERY] and all(server.logins)
    server.script = [{"status": 401}]
    results += [resume("run", {"train.steps": 3}), hslm("eval", "run"), hslm("inspect", "run")]
    assert len(server.paths) == 2
    assert_no_secret(*results)

    shutil.rmtree("cache")
    results += [resume("run", {"train.steps": 4}, status=2 if query else 1)]
    assert "give the whole URL again" in results[-1].stderr and not any("hidden" in path for path in server.paths)
    server.script = [{}]
    for command in (
        lambda: train("run", ON_TEXT | {"train.steps": 4}, "--data", url),
        lambda: resume("run", {"train.steps": 5}, "--data", url),
        lambda: resume("run", {"train.steps": 6, "data.train": url}),
    ):
        shutil.rmtree("cache", ignore_errors=True)
        results.append(command())
        assert server.paths[-1] == "/stories.txt" + query and server.logins[-1]
    assert_no_secret(*results)


def test_an_entry_of_0_1_0_is_found_and_gets_the_concealed_name(closed_port):
    url = closed_port + "/stories.txt"
    old = entry_of(with_secrets(url))
    old.parent.mkdir(parents=True)
    old.write_bytes(BODY)
    Path(f"{old}.sha256").write_text(HASH[8:])
    assert fetch(with_secrets(url)) == fetch(concealed(url)) == entry_of(concealed(url)).read_bytes() == BODY


def test_a_finished_run_of_0_1_0_still_finds_its_download_once_its_secret_is_gone(server, tiny):
    server.script, whole = [{"body": Path("valid.tok").read_bytes()}], with_secrets(server.url)
    train("run", {"data.valid": whole})
    entry_of(concealed(server.url)).unlink()
    config = Path("run/config.json")
    config.write_text(config.read_text().replace(concealed(server.url), whole))
    server.script = [{"status": 404}]
    assert_no_secret(resume("run"), hslm("eval", "run"))


def test_urls_that_differ_only_in_their_secrets_are_different_files(server):
    urls = [server.url + "?a", server.url + "?b", server.url.replace("//", "//a:a@"), with_secrets(server.url, "")]
    server.script = [{"body": b"file %d" % number} for number in range(len(urls))]
    assert [fetch(url) for url in urls * 2] == [b"file %d" % number for number in range(len(urls))] * 2


def test_a_refreshed_file_is_new_under_both_names(server):
    fetch(with_secrets(server.url))
    server.script = [{"body": b"A new story."}]
    assert fetch(with_secrets(server.url), "--refresh") == fetch(concealed(server.url)) == b"A new story."


def test_a_failed_download_shows_and_leaves_no_secret(server, closed_port):
    url, etag = with_secrets(server.url), {"headers": {"ETag": '"SECRET3"'}}
    server.script = [etag | {"cut": 5000}, {"status": 404}]
    results = [hslm("data", "fetch", url, status=1)]
    assert partial_size() == 5000
    server.script = [redirect(with_secrets("http://127.0.0.1:port/"))]
    results += [
        hslm("data", "fetch", url, status=1),
        hslm("data", "fetch", url, env={"http_proxy": "SECRET1:SECRET2@127.0.0.1:port"}, status=1),
        hslm("data", "fetch", url + "#sha256=1", status=2),
        hslm("data", "fetch", closed_port.replace("//", "//127.0.0.1:SECRET/2@"), status=2),
        hslm("data", "fetch", "tinystories", env={"HF_ENDPOINT": "SECRET1:SECRET2@127.0.0.1"}, status=2),
    ]
    assert_no_secret(*results)
    server.script = [etag]
    assert fetch(url) == BODY and server.ranges[-1] == "bytes=5000-"
    assert_no_secret(hslm("data", "fetch", url, env={"XDG_CACHE_HOME": "/dev/null"}, status=1))


OTHER_LIBCURL = r"""
#include <dlfcn.h>
#define REAL(name) ((void *(*)(void *, ...))dlsym(dlopen(PATH, RTLD_NOW), "curl_easy_" #name))

void *curl_easy_init(void) {
    void *handle = REAL(init)(0);
    REAL(setopt)(handle, 10097, "system"); /* CURLOPT_CAPATH, as if it were built in */
    return handle;
}
void *curl_easy_setopt(void *handle, int option, void *value) {
    return UNKNOWN ? (void *)48 : REAL(setopt)(handle, option, value);
}
void *curl_easy_getinfo(void *handle, int what, void *value) { return REAL(getinfo)(handle, what, value); }
void *curl_easy_perform(void *handle) { return REAL(perform)(handle); }
void *curl_easy_cleanup(void *handle) { return REAL(cleanup)(handle); }
void *curl_easy_strerror(long code) { return REAL(strerror)((void *)code); }
"""
PROTOCOLS, PROTOCOLS_STR = 181, 10318


def other_libcurl(*unknown_options):
    """The environment for a libcurl that lacks these options, and whose own certificates are in system/."""
    ctypes.CDLL("libcurl.so.4")  # the loader picks this machine's, where other architectures' are installed too
    real = re.search(r"/\S*/libcurl\.so\S*", Path("/proc/self/maps").read_text())[0]
    unknown = " || ".join(f"option == {option}" for option in unknown_options) or "0"
    library = build_library("libcurl.so.4", f'#define PATH "{real}"\n#define UNKNOWN ({unknown})\n{OTHER_LIBCURL}')
    return {"LD_LIBRARY_PATH": f"{library.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


@pytest.mark.parametrize("unknown", [(), (PROTOCOLS_STR,)], ids=["new", "old"])
def test_a_redirect_never_leaves_https(server, tls_server, closed_port, unknown):
    env = other_libcurl(*unknown)
    server.script, tls_server.script = [redirect(tls_server.url), {}], [redirect(server.url)]
    assert "from https to http" in fails(tls_server.url, env=env) and server.paths == []
    assert "from https to http" in fails(server.url, env=env) and len(server.paths) == 1
    tls_server.script = [redirect(closed_port.replace("http", "ftp")), {}]
    assert '"ftp"' in fails(tls_server.url, env=env)
    assert fetch(tls_server.url, env=env) == BODY


def test_a_libcurl_that_cannot_limit_the_protocols_is_refused(server):
    assert "does not take CURLOPT_PROTOCOLS" in fails(server.url, env=other_libcurl(PROTOCOLS, PROTOCOLS_STR))
    assert server.paths == []


def test_ssl_cert_file_replaces_the_certificates_of_the_system(tls_server):
    make_certificate("other")
    Path("system").mkdir()
    shutil.copy("ours.pem", "system")
    subprocess.run(["openssl", "rehash", "system"], check=True)
    assert "certificate" in fails(tls_server.url, env=other_libcurl() | {"SSL_CERT_FILE": "other.pem"})
    assert fetch(tls_server.url, env=other_libcurl() | {"SSL_CERT_FILE": ""}) == BODY


@pytest.mark.parametrize(
    ("name", "kind", "body"),
    [
        ("a.jsonl", "application/json", b'{"error": null, "text": "a"}\n'),
        ("export", "application/json", b'[{"text": "a"}]'),
        ("a.txt", "text/plain", b'{"error" is how this story begins.'),
        ("a.txt", "text/plain", POINTER + BODY),
        ("a.xml", "application/xml", b'<?xml version="1.0"?><Error>A play</Error>'),
        ("a.HTML", "text/html", b"<html>A story"),
    ],
    ids=range(6),
)
def test_a_file_that_only_looks_like_an_error_is_kept(server, name, kind, body):
    server.script = [{"body": body, "headers": {"Content-Type": kind}}]
    assert fetch(f"{server.root}/{name}") == body


def test_a_git_lfs_pointer_is_refused_and_not_kept(server):
    server.script = [{"body": POINTER}, {}]
    message = fails(server.root + "/raw/stories.txt", status=2)
    assert "a Git LFS pointer" in message and "git lfs pull" in message and "/resolve/" not in message
    assert partial_size() == 0 and fetch(server.root + "/raw/stories.txt") == BODY


@pytest.mark.parametrize(("view", "body", "status"), [("raw", POINTER, 2), ("blob", b"<html>", 1)], ids=["raw", "blob"])
def test_the_hubs_other_views_of_a_file_point_to_resolve(hub, view, body, status):
    hub.script = [{"body": body}]
    assert f"/resolve/ in place of /{view}/" in fails(f"{hub.root}/datasets/a/b/{view}/main/stories.txt", status)


@pytest.mark.parametrize("token", [TOKEN, f" {TOKEN}\r\n"], ids=["plain", "untrimmed"])
def test_the_hub_gets_the_token_which_is_never_shown_or_stored(hub, tiny, token):
    hub.script = [redirect("/moved"), {"cut": 5000}, {}]
    result = train("run", ON_TEXT, "--data", hub.url, env={"HF_TOKEN": token})
    assert hub.logins == [BEARER] * 3
    assert_no_secret(result)


def test_tinystories_gets_the_token_too(hub):
    fails("tinystories", env={"HF_ENDPOINT": hub.root.upper() + "/mirror/"})
    assert hub.logins == [BEARER]


def test_the_token_goes_over_https_too(tls_server):
    assert fetch(tls_server.url, env={"HF_ENDPOINT": tls_server.root, "HF_TOKEN": TOKEN}) == BODY
    assert tls_server.logins == [BEARER]


def test_another_port_never_gets_the_token(hub, server):
    hub.script = [redirect(server.url)]
    assert fetch(server.url) == fetch(hub.url) == BODY
    assert hub.logins == [BEARER] and server.logins == [None, None]


def test_another_host_never_gets_the_token(hub):
    elsewhere = hub.url.replace("127.0.0.1", "localhost")
    hub.script = [{}, redirect(elsewhere), {}]
    assert fetch(elsewhere) == fetch(hub.url) == BODY
    assert hub.logins == [None, BEARER, None]


@pytest.mark.parametrize("endpoint", ["", "https://127.0.0.1:{port}", "http://127.0.0.1", "http://127.0.0.1:{port}0"])
def test_a_server_that_is_not_the_endpoint_never_gets_the_token(hub, endpoint):
    assert fetch(hub.url, env={"HF_ENDPOINT": endpoint.format(port=hub.server_port)}) == BODY
    assert hub.logins == [None]


def test_a_password_in_the_url_goes_in_place_of_the_token(hub):
    assert fetch(hub.url.replace("//", "//a:b@")) == BODY
    assert hub.logins == ["Basic YTpi"]


def test_a_token_with_a_line_break_inside_is_never_sent(hub, server):
    env = {"HF_TOKEN": f"{TOKEN}\r\nX-More: 1"}
    message = fails(hub.url, status=2, env=env)
    assert "HF_TOKEN" in message and TOKEN not in message and not hub.paths
    assert fetch(server.url, env=env) == BODY


@pytest.mark.parametrize("status", [401, 403])
def test_when_the_hub_denies_a_file_the_message_names_the_token(hub, server, status):
    hub.script = server.script = [{"status": status, "headers": {"WWW-Authenticate": 'Bearer realm="Hub"'}}]
    assert "HF_TOKEN is set and was sent" in fails(hub.url)
    assert "HF_TOKEN is not set" in fails(hub.url, env={"HF_TOKEN": " "})
    assert hub.logins == [BEARER, None]
    assert "HF_TOKEN" not in fails(server.url)
    server.script = [redirect(hub.url)]
    assert "HF_TOKEN is set, but is not sent after a redirect" in fails(server.url)
    hub.script, server.script = [redirect(server.url)], [{"status": status, "headers": {"WWW-Authenticate": "Bearer"}}]
    assert "never sent HF_TOKEN" in fails(hub.url) and not any(server.logins)


def test_a_rate_limit_is_waited_out(hub):
    limit = {"RateLimit": '"resolvers";r=0;t=1', "RateLimit-Policy": '"fixed window";"resolvers";q=3000;w=300'}
    hub.script = [{"status": 503, "headers": limit}, {"status": 429, "headers": limit}, {}]
    notes = hslm("data", "fetch", hub.url).stderr
    assert [line.split("again in ")[1] for line in notes.splitlines()[1:]] == ["0.25 s", "1 s"]


@pytest.mark.parametrize(("asked", "waited"), [(290, 290), (86400, 300)])
def test_the_wait_for_a_rate_limit_is_five_minutes_at_most(hub, asked, waited):
    hub.script = [{"status": 429, "headers": {"RateLimit": f'"api"; r=0; t={asked}'}}]
    with subprocess.Popen([BIN / "hslm", "data", "fetch", hub.url], stderr=subprocess.PIPE, text=True) as process:
        notes = process.stderr.readline() + process.stderr.readline()
        process.kill()
    assert f"trying again in {waited} s" in notes
