"""Wherever memory runs out, hslm says so and exits. It never dies of a signal, and leaves no partial file."""

import functools
import json
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, hslm
from test_absurd_sizes import HAS_ASAN, MIB
from training import sets, train, wait_until

pytestmark = [pytest.mark.usefixtures("tiny"), pytest.mark.skipif(HAS_ASAN, reason="ASan needs terabytes of addresses")]
TRAIN = ["train", "--config", "tiny.json", "--set", "train.steps=2", "--out", "out/run"]
ENCODE = ["data", "encode", "--merges", "tiny.merges", "--out", "out/text.tok"]


def within(limit, *words, **options):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    return hslm(*words, status=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit,) * 2), **options)


def has_begun(result):
    return result.returncode == 0 or result.stderr.startswith("hslm: ")


@functools.cache
def least_to_start():
    """Below this the system's loader fails, before any of hslm has run."""
    return next(limit for limit in range(4 * MIB, 256 * MIB, MIB // 16) if has_begun(within(limit, "--help")))


@pytest.mark.parametrize(
    ("words", "step"),
    [
        ([*TRAIN, "--threads", 1], MIB // 32),
        ([*TRAIN, "--threads", 3], MIB),
        ([*TRAIN, "--threads", 2, "--backend", "openblas"], 50 * MIB),  # which would wait for memory for ever
        (["generate", "run", "--threads", 2], MIB),
        (["data", "learn", "text.txt", "--vocab", 300, "--out", "out/text.merges", "--threads", 2], MIB),
        ([*ENCODE, "text.txt", "--threads", 2], MIB),
        ([*ENCODE, "values.jsonl", "--threads", 1], MIB),  # most of its memory is cJSON's
    ],
)
def test_under_every_limit_until_it_fits(words, step):
    train("run", {"train.steps": 1})
    Path("text.txt").write_text(" ".join(map(str, range(50000))))
    Path("values.jsonl").write_text(json.dumps({"text": "a", "ids": [0] * 100000}) + "\n")
    start = least_to_start() + MIB // 32  # the stack starts at a random place
    for limit in range(start, start + 2000 * step, step):
        result = within(limit, *words, timeout=60)
        assert not list(Path().rglob("*.partial")), limit
        if result.returncode == 0:
            return
        message = result.stderr.rstrip().rpartition("\n")[2]
        ran_out = result.returncode == 1 and "memory" in message
        was_refused = result.returncode == 2 and "needs about" in message  # ahead of the work, with its size
        assert message.startswith("hslm: ") and (ran_out or was_refused), (limit, result.returncode, result.stderr)
    pytest.fail("it never fitted")


def test_int8_needs_room_for_only_a_strip_of_the_logits():
    """A byte for each logit of the window would be 268 MB."""
    shape = sets({"model.vocab": 65536, "model.context": 4096, "eval.context": 8, "train.batch": 1})
    refusals = [within(100 * MIB, *TRAIN, *shape, "--threads", 1, "--precision", p).stderr for p in ("f32", "int8")]
    f32, int8 = (int(re.search(r"needs about (\d+) MB", refusal)[1]) for refusal in refusals)
    assert int8 < f32 + 100


def test_threads_that_cannot_be_created():
    result = within(1024 * MIB, *TRAIN, "--threads", 8, env={"OMP_STACKSIZE": "400M"})
    assert result.returncode == 1 and "hslm: out of memory or of threads; lower --threads" in result.stderr


def test_an_abort_is_not_blamed_on_memory_that_is_merely_tight():
    command = [BIN / "hslm", *TRAIN, "--threads", "1", "--set", "train.steps=1000000000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(Path("out/run/loss.svg").exists, process)
            mapped = int(Path(f"/proc/{process.pid}/statm").read_text().split()[0]) * resource.getpagesize()
            resource.prlimit(process.pid, resource.RLIMIT_AS, (mapped + 64 * MIB,) * 2)
            resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
            process.send_signal(signal.SIGABRT)
            assert process.wait() == -signal.SIGABRT
        finally:
            process.kill()
