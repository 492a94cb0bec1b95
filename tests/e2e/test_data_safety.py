"""Token files that change under a run, jobs that share the cache, and warnings that the cache must not hide."""

import json
import os
import random
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, hslm
from shims import preloading
from training import evals, events, resume, running, tensor_bytes, train, wait_until, write_tokens

pytestmark = pytest.mark.usefixtures("tiny")

WORDS = ["the", "a", "cat", "dog", "sat", "ran", "on", "to", "mat", "park", "and", "then", "slept"]
ON_TEXT = {"model.vocab": 290, "train.steps": 0}


def stories(words=WORDS, count=300):
    texts = (" ".join(random.Random(seed).choices(words, k=40)) for seed in range(count))
    return "\n<|endoftext|>\n".join(texts).encode()


def edit(path, how):
    before = os.stat(path)
    with open(path, "r+b") as file:
        if how == "truncate":
            file.truncate(before.st_size - 2)
        else:
            file.seek(0 if how == "append" else -2, os.SEEK_END)
            file.write(b"\5\0")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("how", ["overwrite", "truncate", "append"])
@pytest.mark.parametrize("path", ["train.tok", "valid.tok"])
def test_an_edited_token_file_stops_the_run(path, how):
    original = Path(path).read_bytes()
    with open("errors", "w") as errors, running("run", {"checkpoint.every": 5}, stderr=errors) as process:
        edit(path, how)
        assert process.wait(60) == 1
    assert f"{path}: this token file was changed while in use" in Path("errors").read_text()
    Path(path).write_bytes(original)
    end = {"train.steps": evals("run")[-1]["step"] + 10}
    resume("run", end)
    train("straight", end | {"optimizer.total": 10**9})
    assert tensor_bytes("run") == tensor_bytes("straight")


def test_a_token_file_may_be_touched_moved_or_deleted():
    def replace(path):
        write_tokens("other", [5] * 50)
        os.replace("other", path)

    actions = [os.utime, lambda path: os.chmod(path, 0o600), lambda path: os.link(path, path + "2"), replace]
    with running("run") as process:
        for action in [*actions, lambda path: os.unlink(path + "2")]:
            action("train.tok")
            action("valid.tok")
            wait_until(lambda goal=len(evals("run")) + 2: len(evals("run")) >= goal, process)  # noqa: B008


def test_endless_touching_changes_no_result():
    train("straight", {"optimizer.total": 10**9, "train.steps": 200})
    with running("run") as process:
        wait_until(lambda: os.utime("train.tok") or os.utime("valid.tok") or len(evals("run")) > 40, process)
    assert evals("run")[:41] == evals("straight")


EDIT_AT_FIRST_WINDOW = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t pread(int file, void *bytes, size_t size, off_t at) {
    if (size == 14) /* the context and one more */
        pwrite(open("valid.tok", O_WRONLY), "\5", 2, 12);
    return ((__typeof__(pread) *)dlsym(RTLD_NEXT, "pread"))(file, bytes, size, at);
}
ssize_t pread64(int file, void *bytes, size_t size, off64_t at) { return pread(file, bytes, size, at); }
"""
FROZEN_TIMES = r"""
#include <time.h>

int fstat(int file, struct stat *status) {
    static time_t first;
    int result = fstatat(file, "", status, AT_EMPTY_PATH);
    first = first ? first : time(0);
    status->st_ctim = status->st_mtim = (struct timespec){first};
    return result;
}
int fstat64(int file, struct stat64 *status) { return fstat(file, (struct stat *)status); }
"""


@pytest.mark.parametrize("times", ["", FROZEN_TIMES], ids=["fine", "coarse"])
def test_an_edit_during_eval_gives_no_result(times):
    train("run")
    result = hslm("eval", "run", "--json", env=preloading(EDIT_AT_FIRST_WINDOW + times), status=1)
    assert "valid.tok: this token file was changed" in result.stderr and "loss" not in result.stdout


def cached(pattern):
    return {path: path.stat().st_ino for path in Path("cache/hslm").glob(pattern)}


NO_HARD_LINKS = "#include <errno.h>\nint link(const char *a, const char *b) { errno = EPERM; return -1; }"


@pytest.mark.parametrize("has_links", [True, False])
def test_a_job_never_replaces_what_another_has_just_cached(has_links):
    """An entry with no checksum yet is what the slower of two jobs finds."""
    Path("text").write_bytes(stories())
    env = {} if has_links else preloading(NO_HARD_LINKS)
    train("a", ON_TEXT, "--data", "text", env=env)
    first = cached("encoded/*.tok") | cached("encoded/*.merges")
    for number, path in enumerate(first):
        os.link(path, f"held{number}")  # so that no new file can get its inode
        Path(f"{path}.sha256").unlink()
    train("b", ON_TEXT, "--data", "text", env=env)
    assert len(first) == 3 and first.items() < cached("encoded/*").items() and len(cached("encoded/*")) == 6


def test_only_its_owner_can_enter_the_cache():
    Path("text").write_bytes(stories())
    for run in ("cold", "warm"):
        train(run, ON_TEXT, "--data", "text", umask=0)
        assert stat.S_IMODE(Path("cache/hslm").stat().st_mode) == 0o700
        Path("cache/hslm").chmod(0o755)  # as 0.1.0 left it


def test_only_its_owner_can_enter_the_scratch_folder():
    command = [BIN / "hslm", "data", "learn", "/dev/stdin", "--out", "merges"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": "."}, umask=0) as process:
        wait_until(lambda: list(Path().glob("hslm-*")), process)
        assert stat.S_IMODE(next(Path().glob("hslm-*")).stat().st_mode) == 0o700
        process.communicate(stories())


def warnings_of(run):
    return {event["code"]: event["message"] for event in events(run, "warning")}


@pytest.mark.parametrize(
    ("code", "text", "changes"),
    [
        ("invalid_utf8", stories() + b"\n\xff", {}),
        ("nul_byte", stories() + b"\n\0", {"data.valid": "held-out"}),
        ("end_held_out", (stories(count=1)[:30] + b"\n<|endoftext|>\n") * 300, {"model.vocab": 260}),
        ("few_merges", stories(["a"]), {"data.valid": "held-out"}),
        ("skipped_records", json.dumps([None, *stories().decode().splitlines()]).encode(), {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_warning_on_data_shows_every_time(code, text, changes):
    Path("held-out").write_bytes(stories(count=20))
    for run in ("cold", "warm", "old"):
        if run == "old":
            shutil.rmtree("cache/hslm/findings")  # 0.1.0 had none
        source = Path(run + (".json" if code == "skipped_records" else ".txt"))
        source.write_bytes(text)
        result = train(run, ON_TEXT | changes, "--data", source, "--quiet", "--json")
        message = warnings_of(run)[code]
        assert message == warnings_of("cold")[code].replace("/cold.", f"/{run}.") and source.name in message
        assert f"warning: {message}\n" in result.stderr and message in json.loads(result.stdout)["warnings"]
    assert message in resume("old", {"train.steps": 1}, "--quiet").stderr


def test_a_warning_names_the_file_of_a_folder_as_it_is_called_now():
    Path("texts").mkdir()
    Path("texts/a").write_bytes(stories())
    Path("texts/b").write_bytes(b"one\ntwo \xff")
    Path("texts/paper").write_bytes(b"%PDF-1.7\n")
    train("cold", ON_TEXT, "--data", "texts")
    Path("texts/b").rename("texts/c")
    train("warm", ON_TEXT, "--data", "texts")
    assert "texts/c: line 2" in warnings_of("warm")["invalid_utf8"] and "skipped_files" in warnings_of("warm")
    assert "texts/c: line 2" in hslm("eval", "warm", "--quiet").stderr


def test_likely_mistakes_are_recorded():
    Path("text").write_bytes(stories())
    Path("empty").touch()
    train("run", ON_TEXT | {"data.valid": "text", "data.merges": "empty"}, "--data", "text")
    assert set(warnings_of("run")) == {"no_merges", "held_out_overlap"}
    assert "no merges in this file" in resume("run", {"train.steps": 1}, "--quiet").stderr


def test_tokens_of_other_merges_get_a_warning():
    Path("text").write_bytes(stories())
    Path("other").write_bytes(stories(WORDS[3:]))
    for name in ("text", "other"):
        hslm("data", "learn", name, "--vocab", 290, "--out", f"{name}.merges")
    hslm("data", "encode", "text", "--merges", "text.merges", "--out", "train.tok")
    write_tokens("valid.tok", memoryview(Path("train.tok").read_bytes()[12:]).cast("H")[1003:1900])  # with cut ends
    train("right", ON_TEXT | {"data.merges": "text.merges"})
    assert set(warnings_of("right")) == {"held_out_overlap"}  # valid.tok is a piece of train.tok
    result = train("wrong", ON_TEXT | {"data.merges": "other.merges"}, "--quiet")
    assert set(warnings_of("wrong")) - {"held_out_overlap"} == {"other_merges"}
    assert result.stderr.count("do not fit the merges") == 2
    assert "do not fit" in hslm("eval", "wrong").stderr
    assert "do not fit" in hslm("data", "decode", "train.tok", "--merges", "other.merges").stderr


def test_a_missing_converter_is_not_the_fault_of_the_file():
    env = preloading("#include <errno.h>\nlong iconv_open(char *to, char *from) { errno = EINVAL; return -1; }")
    Path("utf-16").write_text("101 102\n", encoding="utf-16")
    for text, merges in [("utf-16", "tiny.merges"), ("tiny.json", "utf-16")]:
        message = hslm("data", "encode", text, "--merges", merges, "--out", "out", env=env, status=1).stderr
        assert "utf-16: this system cannot convert UTF-16LE" in message and "not valid" not in message


COMMANDS = {"learn": ["--vocab", "270"], "encode": ["--merges", "tiny.merges"]}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_result_replaces_only_an_earlier_one(command):
    def write(source, out, status):
        before = Path(out).read_bytes() if status else None
        hslm("data", command, source, *COMMANDS[command], "--out", out, status=status)
        assert not status or Path(out).read_bytes() == before

    train("run", {"train.steps": 0})
    Path("text").write_bytes(stories())
    for out in ["run/state.safetensors", "tiny.json", "text", "train.tok" if command == "learn" else "tiny.merges"]:
        write("text", out, 2)
    Path("folder").mkdir()
    Path("folder/text").write_bytes(stories())
    Path("folder/input").write_text("101 102\n" if command == "learn" else "")  # which would pass for a result
    os.link("folder/input", "hard")
    os.symlink("folder/input", "soft")
    for source in ("folder", "folder/input"):
        for out in ("folder/input", "hard", "soft"):
            write(source, out, 2)
    Path("other").write_bytes(stories(WORDS[3:]))
    write("other", "result", 0)
    earlier = Path("result").read_bytes()
    write("text", "result", 0)
    assert Path("result").read_bytes() != earlier


def test_merges_never_become_part_of_their_own_text():
    Path("text.txt").write_bytes(stories())
    for source in (".", "*"):
        assert "name a file outside it" in hslm("data", "learn", source, "--out", "new.merges", status=2).stderr
    hslm("data", "learn", "*.txt", "--out", "new.merges")


STOP_AT_FSYNC = "#include <signal.h>\nint fsync(int file) { return raise(SIGINT); }"


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c_leaves_the_earlier_result_and_no_partial_file(command):
    Path("text").write_bytes(stories())
    words = ["data", command, "text", *COMMANDS[command], "--out", "result"]
    Path("result").touch()
    options = {"env": preloading(STOP_AT_FSYNC), "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    hslm(*words, status=-signal.SIGINT, **options)
    assert [(path.name, path.stat().st_size) for path in Path().glob("result*")] == [("result", 0)]
