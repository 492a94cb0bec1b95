"""`--precision int8`: its arithmetic against docs/int8.md, and each command that takes a precision."""

import json
from pathlib import Path

import mirrors
import numpy as np
import pytest
from conftest import hslm
from test_sums import Plain, assert_same_bits
from tracing import result, trace
from training import evals, events, metadata, read_state, resume, sets, tensor_bytes, train

pytestmark = pytest.mark.usefixtures("tiny")

F32 = np.float32
INT8 = {"precision": "int8"}
# With a context of 6, a block is 32 windows. So a batch of 100 has four, and the last is short.
BLOCKS = INT8 | {"train.batch": 100, "train.steps": 5}
MODELS = {
    "hslm": {},
    "llama": {"model.arch": "llama", "optimizer.name": "muon"},
    "dense": {"model.quantizer": "none", "optimizer.name": "adamw"},
}
# A ternary head, a dense one and a tied one.
HEADS = [{"model.vsa": "false"}, {"model.arch": "llama"}, {"model.arch": "llama", "model.tied": "true"}]


def mix(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def noise_at(key, step, row, col):
    high, low = divmod(mix(mix(key + step) + row), 2**32)
    x = (low + col) % 2**32
    x = (x ^ x >> 16) * 0x85EBCA6B % 2**32 ^ high
    x = (x ^ x >> 13) * 0xC2B2AE35 % 2**32
    return ((x ^ x >> 16) >> 8 | 1) / 2**24 - 0.5


def rounded(x, axis, noise=0):
    peak = np.abs(x).max(axis, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = np.rint(np.clip(x * (F32(127) / peak) + noise, -127, 127))
    return np.where(peak > 0, whole, 0).astype(np.int64), peak / F32(127)


def run_layer(w, alpha, x, dy, context):
    """y, dx and dw from the plain ops. An alpha of 0 makes w dense."""
    sizes = (*x.shape, dy.shape[1])
    return Plain(32, 32).run("int8", sizes, [w, [alpha], x, dy, [context]], [dy.shape, x.shape, w.shape])


@pytest.mark.parametrize("ternary", [True, False])
@pytest.mark.parametrize(("context", "starts"), [(5, [0]), (60, [0, 180]), (301, [0, 151, 301, 452])])
def test_a_layer_has_the_bits_of_the_manual(ternary, context, starts):
    plain, rows = Plain(32, 32), {5: 15, 60: 300, 301: 602}[context]
    x, dy = plain.draw(rows, 13), plain.draw(rows, 11)
    w, alpha = (plain.random.integers(-1, 2, (13, 11)).astype(F32), F32(0.3)) if ternary else (plain.draw(13, 11), 0)
    x[1] = dy[2] = dy[:, 3] = 0
    y, dx, dw = run_layer(w, alpha, x, dy, context)

    factor = alpha if ternary else F32(1)
    forward, backward = ((w.astype(np.int64), np.ones((1, 1), F32)) if ternary else rounded(w, axis) for axis in (0, 1))
    noise = np.array([[noise_at(5, 3, row, col) for col in range(11)] for row in range(rows)], F32)
    (x_whole, x_scales), (dy_whole, dy_scales) = rounded(x, 1), rounded(dy, 1, noise)
    assert_same_bits(y, (x_whole @ forward[0]).astype(F32) * (x_scales * factor) * forward[1])
    assert_same_bits(dx, (dy_whole @ backward[0].T).astype(F32) * (dy_scales * factor) * backward[1].T)

    total, fma = np.zeros_like(dw), np.vectorize(lambda a, b, c: mirrors.fma(F32, a, b, c), otypes=[F32])
    for block in map(slice, starts, [*starts[1:], rows]):
        whole, scales = rounded((dy * x_scales)[block], 0, noise[block])
        total = fma(x_whole[block].T @ whole, scales, total)
    assert_same_bits(dw, total * factor)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_reaches_what_it_would_in_f32(bad):
    plain = Plain(32, 32)
    w, x, dy = np.ones((4, 3), F32), plain.draw(5, 4), plain.draw(5, 3)
    dy[3, 1] = bad
    _, dx, dw = run_layer(w, 1, x, dy, 5)
    assert (np.isfinite(dx) == np.isfinite(dy @ w.T)).all() and (np.isfinite(dw) == np.isfinite(x.T @ dy)).all()
    x[2, 0] = bad
    y, _, dw = run_layer(w, 1, x, np.ones_like(dy), 5)
    assert (np.isfinite(y) == np.isfinite(x @ w)).all() and not np.isfinite(dw[0]).any()


def test_stochastic_rounding_keeps_what_the_nearest_value_would_lose():
    """Each row is a 1 and 3999 values of a tenth of a step, as in the gradient of a large vocabulary's logits."""
    dy = np.full((20, 4000), 0.1 / 127, F32)
    dy[:, 0] = 1
    w = np.ones((1, 4000), F32)
    w[0, 0] = 0
    _, dx, _ = run_layer(w, 1, np.ones((20, 1), F32), dy, 20)
    kept, draws = dx.sum() * 127, 20 * 3999
    assert abs(kept - 0.1 * draws) < 4 * (0.1 * 0.9 * draws) ** 0.5


def test_the_widest_layers_do_not_overflow():
    """With equal weights and inputs, every term of a sum is 127 times 127."""
    y, _, _ = run_layer(np.ones((65536, 1), F32), 0, np.ones((1, 65536), F32), np.ones((1, 1), F32), 1)
    assert y[0, 0] == pytest.approx(65536, rel=1e-6)
    widest = {"model.hidden": 65536, "model.quantizer": "none", "model.embed": 4, "train.steps": 1, "train.batch": 1}
    for isa in ("plain", ""):
        train(f"run-{isa}", INT8 | widest | {"eval.windows": 1}, env={"HSLM_ISA": isa})
    assert tensor_bytes("run-plain") == tensor_bytes("run-")


@pytest.mark.parametrize("model", HEADS)
def test_a_vocabulary_in_pieces_has_one_result_on_every_path(model):
    changes = INT8 | model | {"model.vocab": 131_100, "model.embed": 4, "train.batch": 2, "train.steps": 1}
    changes |= {"eval.windows": 1, "data.merges": ""}  # so it ends with no sample, which would take longest
    train("fast", changes, "--threads", 3, "--trace", 1)
    train("plain", changes, "--trace", 1, env={"HSLM_ISA": "plain"})
    assert tensor_bytes("fast") == tensor_bytes("plain") and trace("fast") == trace("plain")
    shapes = {line["name"]: line["shape"] for line in trace("fast")}
    assert [shapes[f"head.piece{number}.dy.round_rows"][1] for number in (1, 2, 3)] == [65536, 65536, 28]


@pytest.mark.parametrize("model", HEADS)
def test_pieces_give_the_same_bits_in_strips_as_in_micro_batches(model):
    """The logits of 64 windows are too many to keep, so the head takes 32 at a time."""
    changes = INT8 | model | {"model.vocab": 65_537, "model.embed": 4, "train.batch": 64, "train.steps": 1}
    for windows in (32, 64):
        train(f"run-{windows}", changes | {"train.slice": windows, "eval.windows": 1, "data.merges": ""})
    assert tensor_bytes("run-32") == tensor_bytes("run-64")


@pytest.mark.parametrize("model", HEADS)
def test_ids_that_never_occur_are_learned_as_fast_as_in_f32(model):
    """Each has a tiny gradient at every step, which Adam makes a whole step. Rounding must not leave it with none."""
    changes = model | {"model.vocab": 30_000, "optimizer.name": "adamw", "data.merges": "", "train.steps": 10}
    for precision in ("f32", "int8"):
        train(precision, changes, "--precision", precision)
    first, last, control = (evals(run)[i]["valid_full_loss"] for run, i in (("f32", 0), ("int8", -1), ("f32", -1)))
    assert abs(last - control) < (first - control) / 10


@pytest.mark.parametrize("model", MODELS)
def test_it_learns_as_f32_does_and_stores_f32(model):
    train("int8", INT8 | MODELS[model])
    train("f32", MODELS[model], "--precision", "f32")
    first, last, control = (evals(run)[i]["valid_full_loss"] for run, i in (("int8", 0), ("int8", -1), ("f32", -1)))
    assert 0 < abs(last - control) < (first - control) / 10
    assert events("int8", "start")[0]["precision"] == result("inspect", "int8/state.safetensors")["precision"] == "int8"
    assert {entry["dtype"] for name, entry in read_state("int8")[0].items() if name != "__metadata__"} == {"F32"}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shards", [1, 2])
def test_threads_slices_code_paths_and_resuming_change_no_bit(model, shards):
    changes = BLOCKS | MODELS[model] | {"train.shards": shards}
    train("whole", changes, "--threads", 1)
    train("pieces", changes | {"train.steps": 1, "train.slice": 1}, "--threads", 3)
    resume("pieces", {"train.steps": 3, "train.slice": 85}, env={"HSLM_ISA": "plain"})
    resume("pieces", {"train.steps": 5, "train.slice": 1000})
    assert tensor_bytes("pieces") == tensor_bytes("whole")


def test_branches_go_from_f32_and_back():
    train("f32", {"precision": "f32", "train.steps": 10})
    hslm("train", "--resume", "f32", "--out", "int8", "--precision", "int8", *sets({"train.steps": 10}))
    hslm("train", "--resume", "int8", "--out", "back", "--precision", "f32", *sets({"train.steps": 10}))
    assert tensor_bytes("f32") == tensor_bytes("int8") == tensor_bytes("back")
    for run in ("int8", "back"):
        resume(run, {"train.steps": 12})
    assert json.loads(metadata("int8")["config"])["precision"] == "int8"
    assert tensor_bytes("int8") != tensor_bytes("back")
    assert "precision" in resume("f32", INT8, status=2).stderr


def test_eval_and_generate_take_either_precision():
    train("run", INT8)
    own, as_f32 = result("eval", "run"), result("eval", "run", "--precision", "f32")
    assert (own["precision"], own["valid_full_loss"]) == ("int8", evals("run")[-1]["valid_full_loss"])
    assert 0 < abs(as_f32["valid_full_loss"] - own["valid_full_loss"]) < 0.01
    change = result("eval", "run", "--precision", "f32", "--change", "precision=int8")["change"]
    assert change["valid_full_loss"] == own["valid_full_loss"] and 0 < change["kl_divergence"] < 1e-3

    words = ["generate", "run", "--prompt", "abc", "--tokens", 30, "--seed", 1]
    assert hslm(*words).stdout == hslm(*words, env={"HSLM_ISA": "plain"}).stdout != ""


def test_a_run_that_diverges_is_caught():
    wild = {"optimizer.lr": 1e30, "optimizer.name": "adamw", "optimizer.weight_decay": 0}
    for precision in ("f32", "int8"):
        train(precision, wild, "--precision", precision, status=1)
    assert events("int8", "end")[0]["status"] == events("f32", "end")[0]["status"] == "diverged"
    train("sound", INT8)
    for runs in (("int8", "sound"), ("sound", "int8")):
        assert f"{evals('sound')[-1]['bits_per_byte']:.4f}" in hslm("compare", *runs).stdout


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"backend": "openblas"}, "the openblas back end cannot run int8"),
        ({"backend": "cuda", "cuda.tf32": "true"}, "cuda.tf32 cannot go with precision int8"),
        ({"numerics.round.linear_input": "bf16"}, "numerics.round.linear_input cannot go with precision int8"),
    ],
)
def test_what_cannot_run_it_is_refused_by_name(changes, said):
    assert said in train("run", INT8 | changes, status=2).stderr
    assert not Path("run").exists()


def test_a_trace_shows_the_types_and_what_became_zero():
    train("run", BLOCKS | {"model.arch": "llama"}, "--trace", 1)
    train("other", BLOCKS | {"model.arch": "llama", "train.slice": 1}, "--trace", 1, env={"HSLM_ISA": "plain"})
    assert trace("run") == trace("other")
    lines = {line["name"]: line for line in trace("run") if line["step"] == 1}
    assert not {"linear", "linear_backward", "weight_gradient"} & {line["op"] for line in lines.values()}
    for name, inputs in {
        "blocks.0.q.forward": {"x": "int8", "trits": "trit"},
        "head.backward": {"dy": "int8", "weights": "int8"},
        "blocks.0.down.gradient": {"x": "int8", "dy": "int8"},
    }.items():
        assert (lines[name]["inputs"], lines[name]["accumulator"], lines[name]["type"]) == (inputs, "int32", "f32")
    columns = lines["head.dy.round_columns"]
    assert (columns["type"], columns["shape"], columns["also"][0]["shape"]) == ("int8", [600, 264], [4, 264])

    # An untrained model gives each of 264 ids about 127 / 264 of a step, and so about half of them become 0.
    assert lines["head.dy.round_rows"]["zeroed_share"] == pytest.approx(1 - 127 / 264, abs=0.1)
    assert {name for name in lines if lines[name].get("stochastic")} == {"head.dy.round_rows", "head.dy.round_columns"}
    to_nearest = [line for line in trace("run") if "zeroed_share" in line and not line["name"].startswith("head.dy")]
    largest = max(to_nearest, key=lambda line: line["zeroed_share"])
    assert result("inspect", "run/trace.jsonl")["most_zeroed"]["name"] == largest["name"]


def test_the_zeroed_share_is_of_the_values_that_were_not_zero():
    train("run", INT8 | {"model.arch": "llama", "train.steps": 1}, "--trace", 1)
    header, body = read_state("run")
    head = np.frombuffer(body[slice(*header["head"]["data_offsets"])], F32).reshape(header["head"]["shape"])
    (line,) = (line for line in trace("run") if (line["step"], line["name"]) == (1, "head.round_rows"))
    assert line["zeroed_share"] == pytest.approx((rounded(head, 1)[0] == 0).mean()) and line["zeroed_share"] > 0

    train("masked", INT8 | {"train.loss_positions": 1, "train.steps": 1}, "--trace", 1)  # 5 of 6 rows of dy are 0
    (line,) = (line for line in trace("masked") if line["name"] == "blocks.0.down.dy.round_rows")
    assert line["zeroed_share"] < 0.1


def test_an_emulated_rounding_of_inputs_zeroes_as_many():
    wide = {"model.embed": 96, "train.steps": 1}
    train("real", INT8 | wide, "--trace", 1)
    train("emulated", wide | {"precision": "f32", "numerics.round.linear_input": "int8"}, "--trace", 1)
    real, emulated = ({line["name"]: line.get("zeroed_share") for line in trace(run)} for run in ("real", "emulated"))
    assert real["blocks.0.q.x.round_rows"] == emulated["blocks.0.q.round_linear_input"] > 0


def test_replay_and_compare_name_the_first_rounding():
    replayed = result("replay", "--config", "tiny.json", "--precision", "f32", "--change", "precision=int8")
    assert replayed["passed"] and replayed["runs"][1]["first_op"] == "blocks.0.q.x.round_rows"
    assert result("replay", "--config", "tiny.json", "--precision", "int8")["passed"]
    train("f32", {"precision": "f32"})
    train("int8", INT8)
    assert "blocks.0.q." in hslm("compare", "f32", "int8").stdout


def test_bench_and_audit_have_the_int8_ops():
    ops = {"round_rows", "round_columns", "int8_linear", "int8_linear_backward", "int8_weight_gradient"}
    bench = result("bench", "--config", "tiny.json", "--precision", "int8", "--steps", 1)
    assert bench["precision"] == "int8" and ops <= {row["op"] for row in bench["ops"]}
    assert {(row["op"], row["differing"]) for row in result("audit", "--width", 300)["int8"]} == {(op, 0) for op in ops}
    assert "int8" not in result("audit", "--width", 2, "--backend", "openblas")


def test_a_study_may_rule_on_its_speed_and_memory():
    rule = {"max_loss_increase": 10, "min_speedup": 0.001, "max_rss_ratio": 100}
    arms = {"control": {"precision": "f32"}, "candidate": INT8}
    timing = {"rounds": 3, "seconds": 0.1}
    Path("study.json").write_text(
        json.dumps({"base": "tiny.json", "seeds": [2, 3], "rule": rule, "timing": timing} | arms)
    )
    verdict = result("study", "--config", "study.json", "--out", "study")
    assert set(verdict["rules"]) == set(rule) and verdict["speedup"]["mean"] > 0 and not verdict["same_bits"]
    assert verdict["arms"]["candidate"]["precision"] == ["int8"]
