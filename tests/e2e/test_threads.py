"""Threads and long contexts change no bit, and no time is held to a limit here."""

import ctypes
import json
import os
import random
import subprocess
import time
from pathlib import Path

import pytest
from conftest import BIN, hslm
from tracing import trace
from training import events, sets, some_tokens, tensor_bytes, train, write_tokens

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS_TOO = 17, 0x4206, 0x4207, 0x40000000
libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p]

# Large enough that each op has several tasks, and each matrix several chunks.
BUSY = {
    "model.embed": 72, "model.hidden": 130, "model.heads": 3, "model.context": 30, "train.batch": 9, "train.steps": 40,
    "train.attention_grad": "full", "precision": "f32",
}  # fmt: skip
LONG = {"model.heads": 4, "model.embed": 8, "model.context": 1100, "eval.context": 100, "train.steps": 1}


def stop_for_a_moment(thread, seconds):
    """Stops one thread of a child, as the system does when it parks it. Returns whether it could."""
    if libc.ptrace(PTRACE_SEIZE, thread, None, None):
        return False
    libc.ptrace(PTRACE_INTERRUPT, thread, None, None)
    stopped = os.WIFSTOPPED(os.waitpid(thread, WAIT_FOR_THREADS_TOO)[1])
    time.sleep(seconds)
    if stopped and libc.ptrace(PTRACE_DETACH, thread, None, None):
        os.waitpid(thread, WAIT_FOR_THREADS_TOO)  # its process has ended meanwhile
    return stopped


def train_with_stops(out, changes, threads):
    """Returns how many times a thread was stopped."""
    words = [BIN / "hslm", "train", "--config", "tiny.json", "--out", out, "--threads", str(threads), *sets(changes)]
    chance, stops = random.Random(threads), 0
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # that check is a tracer too
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None:
            running = [int(name) for name in os.listdir(f"/proc/{process.pid}/task")]
            if len(running) == threads:
                stops += stop_for_a_moment(chance.choice(running), chance.random() / 500)
            time.sleep(0.0005)
    assert events(out)[-1]["status"] == "done"
    return stops


@pytest.mark.parametrize("changes", [{}, {"model.arch": "llama", "optimizer.name": "muon"}])
def test_threads_that_are_stopped_at_random_change_no_bit(tiny, changes):
    train("one", BUSY | changes, "--threads", 1)
    stops = 0
    for threads in (2, 3, 8, 64):
        stops += train_with_stops(f"run{threads}", BUSY | changes, threads)
        assert tensor_bytes(f"run{threads}") == tensor_bytes("one")
    if not stops:
        pytest.skip("this system does not let a parent trace its child")


def test_the_log_has_the_threads_that_openmp_allows(tiny):
    train("one", BUSY, "--threads", 1)
    train("limited", BUSY, "--threads", 8, env={"OMP_THREAD_LIMIT": "3"})
    assert tensor_bytes("limited") == tensor_bytes("one")
    train("nested", BUSY, env={"OMP_NUM_THREADS": "3,1"})
    assert [events(run, "start")[0]["working_threads"] for run in ("limited", "nested")] == [3, 3]


def bench(changes, threads):
    words = ["--config", "tiny.json", "--steps", 1, "--threads", threads, "--json"]
    return json.loads(hslm("bench", *words, *sets(changes)).stdout)


def test_the_default_micro_batch_grows_with_the_threads(tiny):
    few, many = ({row["op"]: row for row in bench({"train.batch": 512}, threads)["ops"]} for threads in (2, 64))
    assert few["embed"]["calls_per_step"] >= 8 and many["embed"]["calls_per_step"] == 1
    assert many["rms_norm"]["tasks_per_step"] == many["rms_norm"]["waits_per_step"] * 512 * 6 // 16
    assert many["adam"]["tasks_per_step"] > 0 and many["adam"]["waits_per_step"] == 0  # tensors go side by side


def test_the_memory_of_attention_is_linear_in_the_context(tiny):
    """Keeping the weights would take 4 heads × 5000² × 4 bytes, which is 400 MB."""
    write_tokens("train.tok", some_tokens(6000, seed=1))
    changes = LONG | {"model.vsa": "false", "train.batch": 1, "precision": "f32"}
    train("short", changes, "--threads", 2)
    train("long", changes | {"model.context": 5000}, "--threads", 2)
    assert events("long", "eval")[-1]["peak_rss_kb"] - events("short", "eval")[-1]["peak_rss_kb"] < 60_000


def test_strips_make_one_line_of_a_trace_at_any_slice(tiny):
    changes = LONG | {"model.vsa": "false", "train.batch": 2, "train.attention_grad": "full"}
    train("one", changes | {"train.slice": 1}, "--trace", 1, "--threads", 1)
    train("two", changes | {"train.slice": 2}, "--trace", 1, "--threads", 3)
    assert trace("one") == trace("two")
    lines = {line["name"]: line for line in trace("one") if line["step"] == 1}
    softmax, backward = lines["blocks.0.attention.softmax"], lines["blocks.0.attention.backward"]
    assert softmax["shape"] == [2 * 1100, 4 * 1100]
    assert lines["blocks.0.attention.recomputed.softmax"]["sha256"] == softmax["sha256"]
    assert [output["shape"] for output in [backward, *backward["also"]]] == [[2 * 1100, 8]] * 3
    assert not Path("one/trace.jsonl").read_text().count("attention.softmax.2")
