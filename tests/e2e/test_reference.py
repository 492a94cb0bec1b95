"""Short runs against the PyTorch definition in reference/, whose f64 results reference/record.py has stored.

The token files are the first 3000 tokens of the builtin stories, and the 400 after them. wide.tok has an id in each of
the four pieces that int8 cuts the largest vocabulary into.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BIN, ROOT
from training import events, sets

FIXTURES = ROOT / "tests" / "fixtures" / "reference"
TABLE = json.loads((FIXTURES / "cases.json").read_text())
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())["cases"]

# Relative. An f32 run that comes closer than 1e-10 did not compute in f32.
ALLOWED_ERROR = {"f64": (0, 1e-11), "f32": (1e-10, 1e-3)}


def worst_error(case, *words):
    for tokens in FIXTURES.glob("*.tok"):
        shutil.copy(tokens, ".")
    Path("empty.json").write_text("{}")
    changes = (TABLE["cases"] | TABLE["int8_cases"])[case]
    settings = {key: json.dumps(value).strip('"') for key, value in (TABLE["base"] | changes).items()}
    shutil.rmtree("run", ignore_errors=True)
    command = [BIN / "hslm-train", "--config", "empty.json", "--out", "run", "--quiet", *sets(settings), *words]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    pairs = zip(events("run", "eval"), EXPECTED[case], strict=True)
    return max(abs(got[key] - value) / (abs(value) or 1) for got, row in pairs for key, value in row.items())


@pytest.mark.parametrize("backend", ["cpu", "openblas"])
@pytest.mark.parametrize("precision", ALLOWED_ERROR)
@pytest.mark.parametrize("case", TABLE["cases"])
def test_a_run_agrees_with_pytorch(case, precision, backend):
    least, most = ALLOWED_ERROR[precision]
    assert least <= worst_error(case, "--precision", precision, "--backend", backend) <= most


@pytest.mark.parametrize("backend", ["cpu", "openblas"])
@pytest.mark.parametrize("case", ["hslm-twn-lamb", "llama-twn-muon"])
def test_so_does_a_run_in_uneven_shards_and_slices(case, backend):
    assert worst_error(case, "--backend", backend, *sets({"train.shards": 3, "train.slice": 2})) <= 1e-11


@pytest.mark.parametrize("case", TABLE["int8_cases"])
def test_an_int8_run_agrees_with_its_emulation(case):
    """A value near a tie may round the other way, so the bound is a small part of what rounding does as a whole."""
    assert worst_error(case, "--precision", "int8") <= worst_error(case, "--precision", "f32") / 20


def test_the_comparison_sees_a_small_change():
    assert worst_error("hslm-twn-lamb", *sets({"optimizer.weight_decay": 0.01001})) > 1e-11
