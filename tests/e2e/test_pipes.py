"""A run on a pipe is resumed and evaluated from the cache."""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, hslm
from training import events, metadata, resume, train

TEXT = "".join(
    " ".join(random.Random(seed).choices(["cat", "dog", "sat", "on", "mat"], k=20)) + "\n" for seed in range(99)
)
SHORT, LONG = {"train.steps": 5}, {"train.steps": 10}
TRAIN = "hslm train --config tiny.json --set train.steps=5 --out run"


@pytest.fixture(autouse=True)
def text(tiny):
    Path("text").write_text(TEXT)


def shell(command):
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-c", command], check=True, timeout=60, env=os.environ | {"PATH": path})


def assert_goes_on_like(*flags):
    """The same run on files is made last, so that it cannot fill the cache. Other text waits on standard input."""
    scored = json.loads(hslm("eval", "run", "--json", input="other", timeout=60).stdout)
    assert scored["valid_full_loss"] == events("run", "eval")[-1]["valid_full_loss"]
    assert scored["valid_sha256"] == metadata("run")["valid_sha256"] and "cache" not in str(scored["warnings"])
    resume("run", LONG, "--out", "branch", input="other", timeout=60)
    resume("run", {"train.steps": 7}, input="other", timeout=60)
    resume("run", LONG, input="other", timeout=60)
    train("unbroken", LONG, *flags)
    assert metadata("run")["digest"] == metadata("branch")["digest"] == metadata("unbroken")["digest"]


@pytest.mark.parametrize(
    "command",
    [
        f"cat text | {TRAIN} --data /dev/stdin",
        f"{TRAIN} --data /dev/stdin < text",
        f"{TRAIN} --data <(cat text)",
        f"mkfifo fifo; cat text > fifo & {TRAIN} --data fifo",
        f"mkfifo fifo; cat text > fifo & {TRAIN} --data fifo && rm fifo",
        f"mkfifo fifo; cat text > fifo & {TRAIN} --data fifo && rm fifo && echo other > fifo",
    ],
)
def test_the_path_is_not_read_again(command):
    shell(command)
    assert_goes_on_like("--data", "text")


@pytest.mark.parametrize("parts", [["train"], ["valid"], ["train", "valid"]])
def test_either_part_may_be_a_piped_token_file(parts):
    shell(TRAIN + "".join(f" --set data.{part}=<(cat {part}.tok)" for part in parts))
    shutil.rmtree("cache")
    advice = re.findall("`(.*)`", resume("run", LONG, status=2).stderr)[0]
    shell(advice.replace("TEXT", f"{parts[0]}.tok").replace("HELD_OUT", "valid.tok"))
    assert_goes_on_like()


def test_a_piped_archive_may_be_a_data_set():
    Path("set").mkdir()
    Path("set/train.txt").write_text(TEXT)
    Path("set/valid.txt").write_text(TEXT.upper())
    shell(f"tar -c -C set train.txt valid.txt | {TRAIN} --data /dev/stdin")
    assert_goes_on_like("--data", "set")


def test_the_same_command_goes_on_with_the_same_text_only():
    train("run", SHORT, "--data", "/dev/stdin", input=TEXT)
    assert "other tokens" in train("run", LONG, "--data", "/dev/stdin", input="A start.\n" + TEXT, status=2).stderr
    shutil.rmtree("cache")
    train("run", LONG, "--data", "/dev/stdin", input=TEXT)
    train("run", {"train.steps": 15}, "--data", "/dev/stdin", stdin=subprocess.DEVNULL)
    assert [event["step"] for event in events("run", "start")] == [0, 5, 10]


def test_an_empty_cache_is_refused_with_a_command_that_fills_it():
    shell(f"{TRAIN} --data <(cat text)")
    shutil.rmtree("cache")
    assert "pipe the same text again" in resume("run", LONG, status=2).stderr
    shell(re.findall("`(.*)`", hslm("eval", "run", status=2).stderr)[0].replace("TEXT", "text"))
    assert_goes_on_like("--data", "text")


def test_a_damaged_entry_is_not_used():
    train("run", SHORT, "--data", "/dev/stdin", input=TEXT)
    for path in Path("cache/hslm/encoded").glob("*.tok"):
        path.write_bytes(path.read_bytes()[:-2] + b"\5\0")
    assert "pipe the same text again" in resume("run", LONG, status=2).stderr


def test_other_data_keys_need_the_text_again():
    train("run", SHORT, "--data", "/dev/stdin", input=TEXT)
    message = resume("run", LONG | {"data.valid": "text"}, "--out", "branch", status=2).stderr
    assert "need its text again" in message


def test_compare_runs_piped_runs_again():
    for run, rate in [("a", 0.01), ("b", 0.02)]:
        train(run, SHORT | {"optimizer.lr": rate}, "--data", "/dev/stdin", input=TEXT)
    assert "cannot be run again" not in hslm("compare", "a", "b", status=None, input="").stdout
