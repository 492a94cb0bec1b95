#!/usr/bin/env python3
"""Checks that a build of hslm computes the pinned bits, on each of its code paths and at several thread counts.

    digests.py build/bin/hslm
    digests.py -- qemu-aarch64 -L /usr/aarch64-linux-gnu arm/bin/hslm
    digests.py --record build/bin/hslm

The digests are hslm's own results. They show that the bits have not changed, not that they are right.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent / "fixtures"
PINNED = FIXTURES / "digests.json"
ISAS = ["plain", "avx2", "avx512", "neon"]
INT8_ISAS = ["avxvnni", "avx512vnni", "neondot"]  # in f32 and f64, each is one of those

# Odd sizes, a matrix of more than one chunk, several micro-batches, and a rate that flips trits at every step.
BASE = {
    "model.embed": 20, "model.hidden": 37, "model.heads": 2, "model.blocks": 2, "model.context": 19,
    "train.batch": 3, "train.slice": 2, "train.steps": 3, "eval.windows": 2,
    "optimizer.lr": 0.05, "optimizer.warmup": 1, "optimizer.total": 5, "optimizer.clip": 0.1,
    "data.train": FIXTURES / "reference" / "train.tok", "data.valid": FIXTURES / "reference" / "valid.tok",
}  # fmt: skip
LONG = {
    "model.arch": "llama", "model.embed": 8, "model.hidden": 8, "model.blocks": 1, "model.heads": 4,
    "model.context": 1030, "eval.context": 200, "train.batch": 2, "train.steps": 1, "eval.windows": 1,
}  # fmt: skip
RECIPES = {
    "hslm": {"model.embed": 21, "model.heads": 3},
    "llama": {"model.arch": "llama", "model.quantizer": "absmean", "optimizer.name": "muon", "train.shards": 2},
    # Enough tokens and width for the kernels' second blocks and tiles, and the release's VSA groups.
    "wide": {
        "model.embed": 206, "model.hidden": 70, "model.blocks": 1, "model.heads": 1, "model.context": 90,
        "train.slice": 3, "train.steps": 1, "eval.windows": 1, "train.attention_grad": "full",
    },
    # Attention goes in strips. These were pinned by 0.1.0, which kept every weight.
    "long": LONG,
    "long-rounded": LONG | {
        "numerics.round.attention": "e4m3", "numerics.stochastic": "true", "train.attention_grad": "cached",
    },
}  # fmt: skip
RUNS = {
    f"{name}-{kind}": BASE | keys | {"precision": kind} for name, keys in RECIPES.items() for kind in ("f32", "f64")
}
RUNS |= {f"{name}-int8": BASE | RECIPES[name] | {"precision": "int8"} for name in ("hslm", "llama", "wide")}
# Windows of two blocks of tokens each, through dense layers.
RUNS["long-dense-int8"] = BASE | LONG | {
    "model.context": 300, "model.hidden": 270, "model.quantizer": "none", "train.slice": 1, "precision": "int8",
}  # fmt: skip
RUNS["grouped-int8"] = BASE | {
    "model.arch": "llama", "model.embed": 24, "model.heads": 4, "model.kv_heads": 2, "model.tied": "true",
    "model.qk_norm": "true", "model.context": 37, "optimizer.name": "adamw", "precision": "int8",
}  # fmt: skip


def run(program, settings, isa, threads):
    """The final evaluation and the numerics version, or None if the machine has no such code path."""
    flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    with tempfile.TemporaryDirectory() as scratch:
        config, out = Path(scratch) / "empty.json", Path(scratch) / "run"
        config.write_text("{}")
        command = [*program, "train", "--config", config, "--out", out, "--threads", str(threads), "--quiet", *flags]
        environment = os.environ | {"HSLM_ISA": isa, "XDG_CACHE_HOME": scratch}
        done = subprocess.run(command, env=environment | {"HSLM_OVERSUBSCRIBE": "1"}, capture_output=True, text=True)
        if done.returncode == 2 and "HSLM_ISA" in done.stderr and isa != "plain":
            return None
        if done.returncode:
            sys.exit(f"{' '.join(program)} exited with status {done.returncode}: {done.stderr}")
        events = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
        state = (out / "state.safetensors").read_bytes()
    if (events[0]["isa"], events[0]["working_threads"]) != (isa, threads):
        sys.exit(f"asked for {isa} on {threads} threads, but the run began with {events[0]}")
    last = [event for event in events if event["event"] == "eval"][-1]
    metadata = json.loads(state[8 : 8 + struct.unpack_from("<Q", state)[0]])["__metadata__"]
    result = {key: last[key] for key in ("digest", "train_loss", "grad_norm", "valid_full_loss")}
    return result | {"numerics_version": int(metadata["numerics_version"])}


def record(program):
    runs = {name: run(program, settings, "plain", 1) for name, settings in RUNS.items()}
    for name, old in json.loads(PINNED.read_text())["runs"].items() if PINNED.exists() else []:
        if runs.get(name, old) != old and runs[name]["numerics_version"] == old["numerics_version"]:
            sys.exit(f"{name} has new bits; raise NUMERICS_VERSION, or unpin it if no release could run it")
    source = "hslm's own bits, from tests/digests.py --record; not an independent answer"
    PINNED.write_text(json.dumps({"source": source, "runs": runs}, indent=2) + "\n")


def check(program, thread_counts):
    pinned, all_same = json.loads(PINNED.read_text())["runs"], True
    for isa in ISAS + INT8_ISAS:
        # The wide and long runs were pinned on the plain path, which is too slow to repeat them everywhere.
        names = [name for name in RUNS if isa != "plain" or not name.startswith(("wide", "long"))]
        names = [name for name in names if isa in ISAS or name.endswith("int8")]
        for name, threads in ((name, threads) for name in names for threads in thread_counts):
            result = run(program, RUNS[name], isa, threads)
            if result is None:
                print(f"none {isa}: not on this machine")
                break
            differing = [key for key in result if result[key] != pinned[name][key]]
            print(f"{'FAIL' if differing else 'same'} {isa} {name} --threads {threads}", *differing, flush=True)
            all_same &= not differing
    return all_same


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--threads", type=int, action="append", metavar="N", help="may be repeated (default: 1 2 3 8 64)"
    )
    parser.add_argument("--record", action="store_true", help="pin this build's bits, and then check it")
    parser.add_argument("program", nargs="+", help="hslm, after any emulator")
    arguments = parser.parse_args()
    if arguments.record:
        record(arguments.program)
    return 0 if check(arguments.program, arguments.threads or [1, 2, 3, 8, 64]) else 1


if __name__ == "__main__":
    sys.exit(main())
