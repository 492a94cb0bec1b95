"""Readers of traces, and the hslm that has faults planted in it."""

import json
import os
import subprocess
from pathlib import Path

from conftest import BIN, hslm


def trace(path):
    path = Path(path) / "trace.jsonl" if Path(path).is_dir() else Path(path)
    return [json.loads(line) for line in path.read_text().splitlines()]


def outputs(line):
    return [line, *line.get("also", [])]


def result(*words, **options):
    return json.loads(hslm(*words, "--json", **options).stdout)


def faulty(fault, *words, status=0):
    """Like `result`, with one of the faults in tests/support/instruments/faults.c, or with none."""
    command = [BIN.parent / "tests" / "hslm-faulty", *map(str, words), "--json"]
    env = os.environ | ({"HSLM_FAULT": fault} if fault else {})
    process = subprocess.run(command, capture_output=True, text=True, timeout=300, env=env)
    assert process.returncode == status, process.stderr
    return json.loads(process.stdout)
