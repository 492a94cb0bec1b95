#!/usr/bin/env python3
"""Measures how hslm uses and shares the cores, and prints the tables of docs/threads.md.

    bench/threads.py [--config FILE] [--precision P] [--rounds N] [sharing] [model] [contexts]

Run it with nothing else running. Each ratio is the median of the rounds' own ratios.
"""

import argparse
import contextlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from speed import ROOT, print_heading, print_row

WAIT_SECONDS = 3e-6  # what the model assumes that it costs many threads to begin and end a loop

Json = dict[str, Any]


def sets(settings: Json) -> list[str]:
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def bench(options: argparse.Namespace, settings: Json, *flags: str, steps: int = 10) -> Json:
    words = ["bench", "--config", options.config, "--precision", options.precision, "--json", "--quiet"]
    command = [options.hslm, *words, "--steps", str(steps), *sets(settings), *flags]
    done = subprocess.run(command, env=os.environ | {"HSLM_OVERSUBSCRIBE": "1"}, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)  # hslm has said why
    result: Json = json.loads(done.stdout)
    return result


def train_at_once(options: argparse.Namespace, steps: int, runs: int, *flags: str) -> float:
    """Returns the tok/s of all the runs together. Each is a mean over its steps, so every stall counts."""
    settings = {"train.steps": steps, "eval.every": steps, "eval.windows": 1}
    settings |= {"optimizer.warmup": 1, "optimizer.total": steps}
    words = ["train", "--config", options.config, "--precision", options.precision, "--quiet", *sets(settings), *flags]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch) / str(run) for run in range(runs)]
        processes = [subprocess.Popen([options.hslm, *words, "--out", f], stdout=subprocess.DEVNULL) for f in folders]
        if any([process.wait() for process in processes]):
            sys.exit("a run failed")
        logs = [map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()) for folder in folders]
        return float(sum([event for event in log if event["event"] == "eval"][-1]["tok_per_s"] for log in logs))


@contextlib.contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def sharing(options: argparse.Namespace) -> None:
    probe = bench(options, {})
    cores, steps = probe["working_threads"], max(10, round(1000 * options.seconds / probe["ms_per_step"]))

    def beside_busy(*flags: str) -> float:
        with busy_process():
            return train_at_once(options, steps, 1, *flags)

    cases: dict[str, Callable[[], float]] = {
        "One default run": lambda: train_at_once(options, 2 * steps, 1),
        "A one-thread run on each core": lambda: train_at_once(options, steps, cores, "--threads", "1"),
        "Two default runs": lambda: train_at_once(options, steps, 2),
        "One default run, beside a busy process": beside_busy,
        "A one-thread run, beside a busy process": lambda: beside_busy("--threads", "1"),
    }
    speeds: dict[str, list[float]] = {name: [] for name in cases}
    for round_number in range(options.rounds):
        for name in list(cases)[:: -1 if round_number % 2 else 1]:
            speeds[name].append(cases[name]())

    print_heading("Running", "tok/s together", "Against one-thread runs", "Range of the rounds")
    for name, values in speeds.items():
        base = "A one-thread run, beside a busy process" if "busy" in name else "A one-thread run on each core"
        ratios = [value / other for value, other in zip(values, speeds[base], strict=True)]
        cells = (
            ("", "")
            if name == base
            else (f"{statistics.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}")
        )
        print_row(name, f"{statistics.median(values):,.0f}", *cells)


def modelled_seconds(seconds: float, tasks: int, waits: int, cores: int) -> float:
    """An op's time on many cores, from its time on one. Its tasks are taken to be equal, and go in rounds."""
    if not tasks:
        return seconds
    if not waits:  # it runs beside other ops, whose tasks fill the cores
        return seconds / cores
    each = tasks / waits
    return seconds * math.ceil(each / cores) / each + waits * WAIT_SECONDS


def model(options: argparse.Namespace) -> None:
    print_heading("Cores", "Micro-batches", "Tasks in a step", "Waits in a step", "Modelled efficiency")
    for cores in (2, 16, 64):
        counts = {row["op"]: row for row in bench(options, {}, "--threads", str(cores), steps=1)["ops"]}
        times = {row["op"]: row["ms_per_step"] / 1000 for row in bench(options, {}, "--threads", "1")["ops"]}
        parallel = sum(
            modelled_seconds(times[op], row["tasks_per_step"], row["waits_per_step"], cores)
            for op, row in counts.items()
        )
        totals = (f"{sum(row[key] for row in counts.values()):,}" for key in ("tasks_per_step", "waits_per_step"))
        print_row(cores, counts["embed"]["calls_per_step"], *totals, f"{sum(times.values()) / cores / parallel:.2f}")


def contexts(options: argparse.Namespace) -> None:
    """Takes one window a step. The update's time does not depend on the context, so it is left out."""
    print_heading("Context", "µs per token, without the update", "Peak RSS, MB")
    for context in options.context or (512, 640, 1024, 2048, 4096, 10240):
        settings = {"model.context": context, "train.batch": 1}
        result = bench(options, settings, steps=1)
        update = sum(row["ms_per_step"] for row in result["ops"] if not row["waits_per_step"])
        seconds = (sum(row["ms_per_step"] for row in result["ops"]) - update) / 1000
        print_row(f"{context:,}", f"{1e6 * seconds / context:.0f}", f"{result['peak_rss_kb'] / 1000:.0f}")


TABLES: dict[str, Callable[[argparse.Namespace], None]] = {"sharing": sharing, "model": model, "contexts": contexts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--hslm", type=Path, default=ROOT / "build" / "bin" / "hslm", help="the program to measure")
    parser.add_argument("--config", default="release.json", metavar="FILE", help="default: release.json")
    parser.add_argument("--precision", default="f32", metavar="P", help="default: f32")
    parser.add_argument("--rounds", type=int, default=5, metavar="N", help="of `sharing`; default: 5")
    parser.add_argument("--seconds", type=float, default=1.5, help="about how long a run of `sharing` takes")
    parser.add_argument("--context", type=int, action="append", metavar="T", help="for `contexts`; may be repeated")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(unknown)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.hslm.exists():
        parser.error(f"{options.hslm} is not there; build it, or name it with --hslm")
    for name in options.tables or TABLES:
        TABLES[name](options)


if __name__ == "__main__":
    main()
