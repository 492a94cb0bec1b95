"""hslm audit: sound back ends pass, and each planted fault is named."""

import json
import os
import subprocess

import pytest
from conftest import BIN, hslm

FAULTY = BIN.parent / "tests" / "hslm-audit-faults"


def rows(result):
    return [row | {"precision": precision} for precision in ("f32", "f64", "int8") for row in result.get(precision, [])]


def test_cpu_passes_at_the_default_widths_with_the_plain_bits():
    result = json.loads(hslm("audit", "--json").stdout)
    assert (result["backend"], result["passed"]) == ("cpu", True)
    assert {row["width"] for row in rows(result)} == {6, 243, 729, 3840}
    for row in rows(result):
        assert (row["verdict"], row["differing"]) == ("ok", 0), row
        assert row["values"] > 0 and row["error_ulps"] == row["plain_error_ulps"] <= row["limit_ulps"], row
    # A reference that is no more precise than the op would show no error at all.
    assert all(row["error_ulps"] > 0.1 for row in rows(result) if row["op"] in ("linear", "softmax", "adam"))


def test_openblas_passes_with_other_bits_in_its_products():
    result = json.loads(hslm("audit", "--backend", "openblas", "--width", 243, "--json").stdout)
    differing = {row["op"] for row in rows(result) if row["differing"]}
    assert result["passed"] and "linear" in differing
    assert differing <= {"linear", "linear_backward", "weight_gradient", "multiply", "prepare"}


def test_the_table_has_a_column_for_each_width_once():
    text = hslm("audit", "--width", 1, "--width", 17, "--width", 1, env={"HSLM_ISA": "plain"}).stdout
    lines = [line.split() for line in text.splitlines()]
    assert ["isa", "plain"] in lines and ["passed", "true"] in lines
    assert lines.count(["op", "width", "1", "width", "17", "verdict"]) == 3
    assert [line[-1] for line in lines if line[0] == "rms_norm"] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--width", 0], "--width must be a whole number from 1 to 16384"),
        (["--width", 6, "--width", "wide"], '"wide"'),
        ([word for width in range(1, 18) for word in ("--width", width)], "at most 16"),
        (["--backend", "gpu"], "openblas"),
    ],
)
def test_wrong_flags_are_refused(words, message):
    result = hslm("audit", *words, status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.skipif(not FAULTY.exists(), reason="the test programs are not built")
@pytest.mark.parametrize(
    ("fault", "backend", "op", "precisions", "verdict"),
    [
        ("none", "cpu", None, [], None),
        ("double-sum", "cpu", "square_sum", ["f32"], "differs"),
        ("narrowed-dot", "cpu", "scores", ["f64"], "too_narrow"),
        ("narrowed-dot", "openblas", "scores", ["f64"], "too_narrow"),
        ("float-sum", "openblas", "rms_norm", ["f64"], "too_narrow"),
        ("overrun", "cpu", "normalize", ["f32", "f64"], "stray_write"),
        ("stale-carry", "openblas", "bias_gradient", ["f32", "f64"], "too_narrow"),
    ],
)
def test_a_planted_fault_is_named_at_each_width_and_nothing_else_is(fault, backend, op, precisions, verdict):
    command = [FAULTY, "audit", "--backend", backend, "--width", "6", "--width", "243", "--threads", "1", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HSLM_FAULT": fault})
    result = json.loads(done.stdout)
    failed = {(r["op"], r["precision"], r["width"], r["verdict"]) for r in rows(result) if r["verdict"] != "ok"}
    assert failed == {(op, precision, width, verdict) for precision in precisions for width in (6, 243)}
    assert (done.returncode, result["passed"]) == ((1, False) if op else (0, True))
    assert all(f"{op} in {precision} at width 6" in done.stderr for precision in precisions)
