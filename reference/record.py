#!/usr/bin/env python3
"""Runs the cases of tests/fixtures/reference and writes expected.json there, so that tests need no PyTorch."""

import json
import os
from pathlib import Path

import torch
from config import make_config
from loop import train

FIXTURES = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / "reference"


def main() -> None:
    os.chdir(FIXTURES)
    table = json.loads(Path("cases.json").read_text())
    expected = {}
    for kind, precision in (("cases", "f64"), ("int8_cases", "int8")):
        for name, changes in table[kind].items():
            rows = train(make_config(table["base"] | changes), precision)
            expected[name] = [{key: value for key, value in row.items() if key != "tok_per_s"} for row in rows]
    source = f"reference/record.py, PyTorch {torch.__version__}, f64"
    Path("expected.json").write_text(json.dumps({"source": source, "cases": expected}, indent=1) + "\n")


if __name__ == "__main__":
    main()
