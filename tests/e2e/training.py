"""A tiny model on token files, and readers of what a run writes that share no code with hslm."""

import contextlib
import hashlib
import json
import struct
import subprocess
import time
from pathlib import Path

from conftest import BIN, hslm

TINY = {
    "model": {"vocab": 264, "context": 6, "embed": 12, "hidden": 16, "blocks": 1, "heads": 2},
    "train": {"steps": 20, "batch": 4},
    "optimizer": {"lr": 0.02, "warmup": 3, "total": 20},
    "eval": {"every": 5, "windows": 9},
    "data": {"train": "train.tok", "valid": "valid.tok", "merges": "tiny.merges"},
}
ENDLESS = {"train.steps": 10**9, "optimizer.total": 10**9, "checkpoint.every": 10**9}
MERGES = "101 102\n260 103\n104 105\n261 262\n"  # ab, abc, de, abcde
TIME_AND_MEMORY = {"tok_per_s", "train_seconds", "peak_rss_kb"}


def xorshift(x):
    x ^= x << 13 & 2**64 - 1
    x ^= x >> 7
    return x ^ x << 17 & 2**64 - 1


def some_tokens(count, seed, ids=(2, 101, 102, 103, 260, 261, 262, 263)):
    """Mostly the ids in turn, so that there is something to learn."""
    tokens, at = [], 0
    for _ in range(count):
        seed = xorshift(seed)
        at = (at + 1 if seed % 5 else seed >> 8) % len(ids)
        tokens.append(ids[at])
    return tokens


def write_tokens(path, ids):
    Path(path).write_bytes(struct.pack(f"<4sII{len(ids)}H", b"HTOK", 1, len(ids), *ids))


def write_tiny_project(folder="."):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    write_tokens(folder / "train.tok", some_tokens(2000, seed=1))
    write_tokens(folder / "valid.tok", some_tokens(200, seed=2))
    (folder / "tiny.merges").write_text(MERGES)
    (folder / "tiny.json").write_text(json.dumps(TINY))


def write_tokens_that_fit_the_merges(train_count=2000):
    """The usual ids have neighbours that MERGES would join, which gets a warning. These have none."""
    ids = (2, 106, 107, 108, 260, 261, 109, 263)
    write_tokens("train.tok", some_tokens(train_count, 1, ids))
    write_tokens("valid.tok", some_tokens(200, 2, ids))


def sets(changes):
    return [word for key, value in (changes or {}).items() for word in ("--set", f"{key}={value}")]


def train(out, changes=None, *words, **options):
    return hslm("train", "--config", "tiny.json", "--out", out, *sets(changes), *words, **options)


def resume(run, changes=None, *words, **options):
    return hslm("train", "--resume", run, *sets(changes), *words, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def running(out, changes=None, **options):
    """A run that would never end, once it has logged two more evaluations."""
    words = [BIN / "hslm", "train", "--config", "tiny.json", "--out", out, "--threads", "1"]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    before = len(evals(out))
    with subprocess.Popen([*words, *sets(ENDLESS | (changes or {}))], **options) as process:
        try:
            wait_until(lambda: len(evals(out)) >= before + 2, process)
            yield process
        finally:
            process.kill()


def events(run, kind=None):
    """The log's whole lines, since the run may be writing the last one."""
    path = Path(run) / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if kind in (None, event["event"])]


def evals(run, every=1):
    kept = [event for event in events(run, "eval") if event["step"] % every == 0]
    return [{key: value for key, value in event.items() if key not in TIME_AND_MEMORY} for event in kept]


def state_path(path):
    return Path(path) / "state.safetensors" if Path(path).is_dir() else Path(path)


def read_state(path):
    """The header, and the bytes of all tensors."""
    raw = state_path(path).read_bytes()
    end = 8 + struct.unpack_from("<Q", raw)[0]
    return json.loads(raw[8:end]), raw[end:]


def metadata(path):
    return read_state(path)[0]["__metadata__"]


def tensor_bytes(path):
    return read_state(path)[1]


def rewrite_state(path, body=None, **changes):
    """Changes the metadata or the tensors, with a new checksum as docs/formats.md defines it."""
    header, old_body = read_state(path)
    header["__metadata__"] |= changes | {"checksum": "0" * 64}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    raw = struct.pack("<Q", len(text)) + text + (body or old_body)
    label = b'"checksum":"'
    state_path(path).write_bytes(raw.replace(label + b"0" * 64, label + hashlib.sha256(raw).hexdigest().encode(), 1))


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(folder).iterdir()}
