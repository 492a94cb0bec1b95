"""A run loses nothing and leaks nothing: renamed folders, odd paths, modes, partial files, URLs."""

import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, hslm
from training import (
    ENDLESS,
    evals,
    events,
    metadata,
    resume,
    rewrite_state,
    running,
    sets,
    snapshot,
    tensor_bytes,
    train,
    wait_until,
    write_tiny_project,
)

pytestmark = pytest.mark.usefixtures("tiny")


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_a_renamed_run_keeps_to_its_own_folder():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with running("run", {"eval.every": 200}, **pipes) as first:
        os.rename("run", "renamed")
        train("run", {"train.seed": 5})
        second, count = snapshot("run"), len(evals("renamed"))
        wait_until(lambda: len(evals("renamed")) > count, first)
        first.send_signal(signal.SIGTERM)
        result, notes = first.communicate()
    assert snapshot("run") == second
    here, step = Path("renamed").resolve(), int(metadata("renamed")["step"])
    assert str(here) in result and metadata("renamed")["digest"] in result and "interrupted" in result
    assert f"--resume {here}" in notes and "/proc/" not in notes
    assert metadata("renamed")["folder"] == str(here)
    train("unbroken", ENDLESS | {"train.steps": step, "eval.every": 200})
    assert tensor_bytes("renamed") == tensor_bytes("unbroken")


def test_a_run_whose_folder_is_deleted_fails_and_spares_the_next_one():
    with running("run", {"eval.every": 200}, stderr=subprocess.PIPE, text=True) as first:
        first.send_signal(signal.SIGSTOP)
        subprocess.run(["rm", "-r", "run"], check=True)
        train("run", {"train.seed": 5})
        second = snapshot("run")
        first.send_signal(signal.SIGTERM)
        first.send_signal(signal.SIGCONT)
        notes = first.communicate()[1]
    assert first.returncode == 1 and "cannot write" in notes and "/proc/" not in notes
    assert snapshot("run") == second


def test_paths_that_are_not_utf8_survive():
    folder = Path(os.fsdecode(b"caf\xe9 100%41"))
    write_tiny_project(folder)
    options = {"errors": "replace"}
    hslm("train", "--config", folder / "tiny.json", "--out", folder / "run", "--set", "train.steps=10", **options)
    stored = json.loads((folder / "run/config.json").read_text())["data"]["train"]
    assert stored == (folder / "train.tok").resolve().as_uri()
    resume(folder / "run", {"train.steps": 15}, **options)
    hslm("eval", folder / "run", **options)

    for _ in range(2):  # the second time, the branch must recognize its parent
        resume(folder / "run", {"train.steps": 20}, "--out", "branch", **options)
    assert events("branch", "start")[0]["parent"] == (folder / "run").resolve().as_uri()
    hslm("train", "--init", folder / "run", "--out", "tuned", **options)
    resume("tuned", {"train.steps": 16}, **options)

    folder.rename("moved")
    resume("moved/run", {"train.steps": 20})
    train("unbroken")
    assert tensor_bytes("moved/run") == tensor_bytes("branch") == tensor_bytes("unbroken")


def test_replaced_files_keep_their_modes():
    train("run", {"train.steps": 2, "checkpoint.best": "false"}, "--trace", "1")
    for path in Path("run").iterdir():
        path.chmod(0o600)
    resume("run", {"train.steps": 20, "checkpoint.best": "true"}, "--trace", "1")
    assert {"best.safetensors", "state-2.safetensors", "trace.jsonl"} <= set(os.listdir("run"))
    assert {mode(path) for path in Path("run").iterdir()} == {0o600}

    command = ["export", "run", "--format", "safetensors", "--out", "model"]
    hslm(*command, umask=0o027)
    assert mode("model") == 0o640
    os.chmod("model", 0o664)
    hslm(*command, umask=0o077)
    assert mode("model") == 0o664


def test_what_a_killed_command_half_wrote_is_removed():
    train("run", {"train.steps": 5})
    Path("out").mkdir()
    left = ["run/trace.jsonl", "scores.jsonl", "model", "out/trace-A.jsonl"]
    for name in left:
        Path(f"{name}.0a1b2c.partial").write_text("half")
    Path("model.notes.partial").write_text("the user's own")
    resume("run", {"train.steps": 6})
    hslm("eval", "run", "--trace", "scores.jsonl")
    hslm("export", "run", "--format", "t27s", "--out", "model")
    hslm("replay", "--config", "tiny.json", "--out", "out")
    assert list(Path().rglob("*.partial")) == [Path("model.notes.partial")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_half_written_trace(number):
    words = [BIN / "hslm", "replay", "--config", "tiny.json", *sets(ENDLESS), "--out", "out"]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        try:
            wait_until(lambda: any(path.stat().st_size for path in Path("out").glob("*.partial")), process)
            process.send_signal(number)
            assert process.wait(60) == -number
        finally:
            process.kill()
    assert not os.listdir("out")


def test_replay_replaces_only_a_trace():
    Path("out").mkdir()
    Path("out/trace-A.jsonl").write_text("my notes\n")
    assert "is no trace" in hslm("replay", "--config", "tiny.json", "--out", "out", status=2).stderr
    assert Path("out/trace-A.jsonl").read_text() == "my notes\n"


@pytest.mark.parametrize("name", ["best.safetensors", "state-5.safetensors", "trace.jsonl", ".lock"])
def test_no_output_takes_a_name_that_a_run_keeps_for_itself(name):
    train("run", {"checkpoint.best": "false"})
    before = snapshot("run")
    for words in (["export", "run", "--format", "safetensors", "--out"], ["eval", "run", "--trace"]):
        assert "run's own use" in hslm(*words, f"run/{name}", status=2).stderr
    assert snapshot("run") == before


SECRET_URLS = [
    "https://ann:s3cret@127.0.0.1:9/a.tok?key=s3cret#s3cret",
    "ftp://s3cret@127.0.0.1:9/a.tok",
    "http://ann:s3cret/x?y@127.0.0.1:9/a.tok",
]


@pytest.mark.parametrize("url", SECRET_URLS)
def test_a_misplaced_url_is_not_quoted_whole(url):
    for words in (
        ["train", "--config", "tiny.json", url],
        ["train", "--config", url],
        ["train", "--config", "tiny.json", "--set", f"data.merges={url}"],
        ["train", "--config", "tiny.json", "--set", f"train.steps={url}"],
        ["train", "--config", "tiny.json", "--set", url],
        ["train", "--init", url],
        ["inspect", url],
    ):
        result = hslm(*words, status=2)
        assert "s3cret" not in result.stdout + result.stderr, words


@pytest.mark.parametrize("finished", [False, True])
def test_an_older_run_that_holds_a_secret_neither_shows_nor_keeps_it(finished):
    """The run is given a URL in every place where release 0.1.0 stored one."""
    url = "http://ann:s3cret@127.0.0.1:9/train.tok?key=s3cret"
    train("run", {"train.steps": 10, "checkpoint.every": 5})
    train("other", {"train.steps": 10})
    config = json.loads(Path("run/config.json").read_text())
    config["data"]["train"] = url
    Path("run/config.json").write_text(json.dumps(config))
    for state in Path("run").glob("*.safetensors"):
        rewrite_state(state, config=json.dumps(config))
    start, *rest = events("run")
    lines = [start | {"changed": {"data.train": [url + "0", url]}}, *rest]
    Path("run/metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    kept = tensor_bytes("run/state-5.safetensors")

    for words in (["inspect", "run"], ["inspect", "run/state.safetensors"], ["compare", "run", "other"]):
        for style in ([], ["--json"]):
            result = hslm(*words, *style)
            assert "127.0.0.1:9/train.tok" in result.stdout and "s3cret" not in result.stdout + result.stderr

    more = {"train.steps": 20, "data.train": "train.tok", "checkpoint.keep": 9}
    result = resume("run", {} if finished else more)
    assert "s3cret" not in result.stdout + result.stderr
    assert [path.name for path in Path("run").iterdir() if b"s3cret" in path.read_bytes()] == []
    assert tensor_bytes("run/state-5.safetensors") == kept
    assert {row["check"] for row in json.loads(hslm("inspect", "run", "--json").stdout)["states"]} == {"ok"}
    resume("run", more)
    train("unbroken")
    assert tensor_bytes("run") == tensor_bytes("unbroken")
