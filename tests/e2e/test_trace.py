"""--trace, what `hslm inspect` makes of it, and each `numerics` site as a trace shows it."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, hslm
from safetensors.numpy import load_file
from tracing import faulty, outputs, result, trace
from training import events, resume, sets, tensor_bytes, train, write_tiny_project

ONE_STEP = {"train.steps": 1}
LLAMA = {"model.arch": "llama", "optimizer.name": "muon"}


@pytest.fixture(autouse=True)
def project(sandbox):
    write_tiny_project()


def steps(run):
    return sorted({line["step"] for line in trace(run)})


def by_name(run, step=1):
    return {line["name"]: line for line in trace(run) if line["step"] == step}


@pytest.mark.parametrize("precision", ["f32", "f64"])
@pytest.mark.parametrize(
    "changes",
    [{}, LLAMA, {"train.shards": 2, "numerics.round.attention": "e4m3", "numerics.round.linear_input": "int8"}],
)
def test_a_trace_changes_no_bit_and_is_the_same_at_any_thread_count_slice_and_code_path(changes, precision):
    changes = changes | {"train.steps": 3, "train.batch": 5, "precision": precision}
    train("untraced", changes)
    train("one", changes, "--trace", 2, "--threads", 1)
    train("other", changes | {"train.slice": 2}, "--trace", 2, "--threads", 3, env={"HSLM_ISA": "plain"})
    assert tensor_bytes("one") == tensor_bytes("untraced")
    assert trace("one") == trace("other")
    assert not Path("untraced/trace.jsonl").exists()
    assert len({(line["step"], line["name"]) for line in trace("one")}) == len(trace("one"))
    summary = result("inspect", "one/trace.jsonl")
    assert (summary["narrower_than_type"], summary["first_non_finite"]) == ([], None)
    assert sum(row["lines"] for row in summary["ops"]) == summary["lines"] == len(trace("one"))


@pytest.mark.parametrize(("precision", "bits"), [("f32", 24), ("f64", 53)])
def test_a_line_describes_the_values_that_the_state_holds(precision, bits):
    changes = {"precision": precision, "optimizer.beta1": 0, "optimizer.clip": 0, "train.slice": 3}
    train("run", ONE_STEP | changes, "--trace", 1)
    state, lines = load_file("run/state.safetensors"), by_name("run")
    for output, tensor in [
        (lines["blocks.0.up.descend"], "blocks.0.up"),
        (lines["blocks.0.up.gradient"], "optimizer.m.blocks.0.up"),
        (lines["head.adam"]["also"][1], "optimizer.v.head"),
    ]:
        values = state[tensor]
        assert output["sha256"] == hashlib.sha256(values.tobytes()).hexdigest()
        assert (output["min"], output["max"], np.prod(output["shape"])) == (values.min(), values.max(), values.size)
        assert (output["type"], output["bits"], output["non_finite"]) == (precision, bits, 0)
    up = lines["blocks.0.up.forward"]
    assert (up["op"], up["shape"], up["accumulator"]) == ("linear", [4 * 6, 16], precision)
    assert up["inputs"] == {"x": precision, "trits": "trit", "bias": precision}


@pytest.mark.parametrize(("name", "bits"), [("f32", 24), ("f16", 11), ("bf16", 8)])
def test_the_bits_are_those_that_the_values_use(name, bits):
    train("run", ONE_STEP | {"numerics.round.linear_output": name}, "--trace", 1)
    line = by_name("run")["head.round_linear_output"]
    assert (line["type"], line["format"], line["bits"]) == ("f64", name, bits)
    assert result("inspect", "run/trace.jsonl")["narrower_than_type"] == []


SUM_OPS = {
    "norm": {"rms_norm", "rms_norm_backward"},
    "scores": {"scores"},
    "softmax": {"softmax"},
    "product": {"linear", "linear_backward", "weight_gradient", "mix", "attention_backward"},
    "quantizer": {"quantize"},
    "loss": {"cross_entropy", "sum"},
    "optimizer": {"square_sum", "clip", "adam"},
}


def hashes(line):
    return [output["sha256"] for output in outputs(line)]


def first_difference(before, after):
    known = {(line["step"], line["name"]): hashes(line) for line in before}
    return next(line for line in after if known.get((line["step"], line["name"]), hashes(line)) != hashes(line))


@pytest.mark.parametrize(("precision", "other"), [("f32", "f64"), ("f64", "f32")])
def test_a_sum_site_changes_its_own_ops_and_none_before(precision, other):
    base = ONE_STEP | {"precision": precision, "model.embed": 48, "model.blocks": 2}
    train("base", base, "--trace", 1)
    for site, ops in SUM_OPS.items():
        train(site, base | {f"numerics.sums.{site}": other}, "--trace", 1)
        assert {line["op"] for line in trace(site) if line["accumulator"] == other} == ops
        assert {line["accumulator"] for line in trace(site) if line["op"] in ops} == {other}
        assert first_difference(trace("base"), trace(site))["op"] in ops


@pytest.mark.parametrize(
    ("site", "first_rounded", "first_changed"),
    [
        ("linear_input", (1, "blocks.0.q"), (1, "blocks.0.q.forward")),
        ("linear_output", (1, "blocks.0.q"), (1, "blocks.0.q.forward")),
        ("attention", (1, "blocks.0.attention"), (1, "blocks.0.attention.mix")),
        ("logits", (1, "head"), (1, "loss.forward")),
        ("gradient", (1, "blocks.0.q"), (1, "blocks.0.q.square_sum")),
        ("moment1", (1, "blocks.0.q"), (2, "blocks.0.q.adam")),
        ("moment2", (1, "blocks.0.q"), (2, "blocks.0.q.adam")),
        ("weights", (0, "blocks.0.q"), (0, "blocks.0.q.quantize")),
    ],
)
def test_a_rounding_site_changes_what_reads_it_and_nothing_before(site, first_rounded, first_changed):
    train("base", {"train.steps": 2}, "--trace", 2)
    train("run", {"train.steps": 2, f"numerics.round.{site}": "bf16"}, "--trace", 2)
    lines = trace("run")
    rounding = [line for line in lines if line["op"] == "round_to_format"]
    changed = first_difference(trace("base"), lines)
    assert all(f".round_{site}" in line["name"] and line["bits"] <= 8 for line in rounding)
    assert (rounding[0]["step"], rounding[0]["name"]) == (first_rounded[0], f"{first_rounded[1]}.round_{site}")
    assert (changed["step"], changed["name"]) == first_changed
    assert lines.index(rounding[0]) < lines.index(changed)


@pytest.mark.parametrize(
    ("changes", "key", "reason"),
    [
        ({"numerics.sums.quantizer": "f32", "model.quantizer": "none"}, "numerics.sums.quantizer", "never reached"),
        ({"numerics.stochastic": "true"}, "numerics.stochastic", "never reached"),
        ({"numerics.sums.norm": "f64"}, "numerics.sums.norm", "changes nothing"),
        ({"numerics.round.logits": "f32", "precision": "f32"}, "numerics.round.logits", "changes nothing"),
    ],
)
def test_a_setting_that_can_have_no_effect_is_reported(changes, key, reason):
    said = train("run", ONE_STEP | changes).stderr
    idle = events("run", "start")[0]["idle_numerics"]
    assert list(idle) == [key] and reason in idle[key] and f"warning: {key} {idle[key]}" in said
    said = train("without", ONE_STEP | {name: changes[name] for name in changes if name != key}).stderr
    assert "warning: numerics" not in said and tensor_bytes("without") == tensor_bytes("run")


def test_steps_are_a_count_from_here_or_a_list():
    train("count", {"train.steps": 4}, "--trace", 2)
    resume("count", {"train.steps": 8}, "--trace", 1)
    train("list", {"train.steps": 8}, "--trace", "5,1-2,100")
    assert steps("count") == [0, 1, 2, 5] and trace("count") == trace("list")
    assert "names no step" in resume("list", {"train.steps": 9}, "--trace", "3-8").stderr
    assert trace("count") == trace("list")


@pytest.mark.parametrize("text", ["0", "-1", "3-2", "1,", "1-", "a", "1.5", "0-3", "9" * 30, ",".join("1" * 65)])
def test_other_steps_are_refused(text):
    assert "--trace" in train("run", {}, "--trace", text, status=2).stderr
    assert not Path("run").exists()


def test_a_resume_drops_torn_lines_and_steps_that_it_takes_again():
    train("whole", {"train.steps": 4}, "--trace", "2-4")
    train("cut", {"train.steps": 2})
    Path("cut/trace.jsonl").write_bytes(Path("whole/trace.jsonl").read_bytes()[:-100])
    resume("cut", {"train.steps": 4}, "--trace", "2-4")
    assert trace("cut") == trace("whole")


def test_the_step_that_diverges_is_traced_and_its_first_bad_op_named():
    changes = {
        "precision": "f32",
        "optimizer.name": "adamw",
        "optimizer.lr": 1e7,
        "numerics.round.linear_output": "f16",
    }
    train("run", changes, "--trace", 20, status=1)
    place = {"step": 2, "name": "blocks.0.q.round_linear_output", "output": "y"}
    assert result("inspect", "run/trace.jsonl")["first_non_finite"] == place


@pytest.mark.parametrize("fault", [None, "narrow_tensor"])
def test_inspect_names_a_tensor_that_is_narrower_than_its_type(fault):
    faulty(fault, "train", "--config", "tiny.json", "--out", "run", *sets({"train.steps": 3}), "--trace", 3)
    found = {"step": 1, "name": "blocks.0.up.forward", "output": "y", "type": "f64", "bits": 24, "fits": "f32"}
    assert result("inspect", "run/trace.jsonl")["narrower_than_type"] == ([found] if fault else [])


def test_a_stored_trace_opens_and_a_later_or_empty_one_is_refused():
    stored = ROOT / "tests" / "fixtures" / "traces" / "version-1.jsonl"
    assert result("inspect", stored)["lines"] == len(trace(stored))
    Path("later.jsonl").write_text(json.dumps(trace(stored)[0] | {"version": 2}) + "\n")
    assert "version 2" in hslm("inspect", "later.jsonl", status=2).stderr
    Path("trace.jsonl").touch()
    assert "no whole line" in hslm("inspect", "trace.jsonl", status=2).stderr


def test_inspect_takes_lines_with_any_key_of_another_type():
    line = trace(ROOT / "tests" / "fixtures" / "traces" / "version-1.jsonl")[0]
    odd = [
        line | {key: value} for key in line if key != "version" for value in [None, "", -1, [[]], {"a": {}}, "x" * 999]
    ]
    Path("trace.jsonl").write_text("".join(json.dumps(line) + "\n" for line in odd))
    summary = result("inspect", "trace.jsonl")
    assert 0 < summary["unreadable_lines"] == len(odd) - summary["lines"]


def test_eval_leaves_a_training_trace_a_text_and_a_pipe_alone():
    train("run", ONE_STEP, "--trace", 1)
    before = trace("run")
    Path("trace.jsonl").write_text("notes\n")
    Path("stream").symlink_to("/dev/fd/1")
    for path, words in [("run/trace.jsonl", "run's own use"), ("trace.jsonl", "no trace"), ("stream", "a pipe")]:
        assert words in hslm("eval", "run", "--trace", path, status=2).stderr
    assert trace("run") == before and Path("trace.jsonl").read_text() == "notes\n"


def test_the_extra_backward_call_of_rounded_attention_has_its_own_name():
    train("run", ONE_STEP | {"numerics.round.attention": "bf16"}, "--trace", 1)
    names = [line["name"] for line in trace("run") if line["op"] == "attention_backward"]
    assert names == ["blocks.0.attention.rounded.backward", "blocks.0.attention.backward"]


def test_tf32_is_idle_on_the_cpu():
    said = train("run", ONE_STEP | {"precision": "f32", "cuda.tf32": "true"}, "--trace", 1).stderr
    assert "warning: cuda.tf32 is never reached" in said
    assert not any("format" in line for line in trace("run"))
