"""`hslm bench`: what it counts. No time is held to a limit here."""

import json
from pathlib import Path

import pytest
from conftest import hslm


def test_bench_counts_a_step_and_writes_nothing(tiny):
    before = set(Path().iterdir())
    shape = ["--set", "model.blocks=2", "--set", "train.batch=4", "--set", "train.slice=2", "--set", "model.context=8"]
    result = json.loads(hslm("bench", "--config", "tiny.json", *shape, "--set", "eval.context=0", "--json").stdout)
    assert set(Path().iterdir()) - before <= {Path("cache")}
    assert result["tok_per_s"] * result["ms_per_step"] / 1000 == pytest.approx(4 * 8)
    calls = {row["op"]: row["calls_per_step"] for row in result["ops"]}
    assert (calls["embed"], calls["scores"], calls["clip"]) == (2, 2 * 2, 1)  # two micro-batches, two blocks
    assert sum(row["percent"] for row in result["ops"]) == pytest.approx(100, abs=2)
