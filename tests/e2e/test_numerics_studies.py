"""A change of numerics on fixed weights, by `hslm eval`, and in training, by `hslm study`."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, hslm
from safetensors.numpy import load_file
from scipy import special, stats
from tracing import result, trace
from training import TINY, evals, rewrite_state, sets, some_tokens, tensor_bytes, train, write_tiny_project


@pytest.fixture(autouse=True)
def project(sandbox):
    write_tiny_project()


def test_the_figures_of_a_change_are_those_of_scipy():
    """With a head of zeros the logits are head_bias, so the whole model is known."""
    train("run", {"model.quantizer": "none", "train.steps": 0})
    state = load_file("run/state.safetensors")
    bias = np.random.default_rng(1).normal(size=264)
    bias[[101, 102]] = 4.99, 5  # a tie once rounded, which the lower id wins
    body = tensor_bytes("run").replace(
        state["head"].tobytes() + state["head_bias"].tobytes(), bytes(state["head"].nbytes) + bias.tobytes()
    )
    rewrite_state("run", body)
    change = result("eval", "run", "--change", "numerics.round.logits=int8")["change"]

    before, after = special.log_softmax(bias), special.log_softmax(np.rint(bias * 127 / 5) * 5 / 127)
    tokens, stride = some_tokens(200, seed=2), (200 - 6 - 1) // 9
    targets = np.array([tokens[k * stride + 1 : k * stride + 7] for k in range(9)])
    increases = (before - after)[targets].mean(axis=1)
    low, high = stats.ttest_1samp(increases, 0).confidence_interval()
    assert change["loss_increase"] == pytest.approx({"mean": increases.mean(), "low": low, "high": high}, rel=1e-9)
    assert change["valid_full_loss"] == pytest.approx(-after[targets].mean(), rel=1e-12)
    assert change["kl_divergence"] == pytest.approx(stats.entropy(np.exp(before), np.exp(after)), rel=1e-9)
    assert change["top1_flip_share"] == 1 and change["had_effect"]


def test_narrower_formats_move_a_trained_model_further():
    train("run", {"model.context": 70, "eval.windows": 2})
    changes = ["precision=f32", *(f"numerics.round.weights={name}" for name in ["f16", "bf16", "e5m2"])]
    reports = [result("eval", "run", "--change", change) for change in changes]
    divergences = [report["change"]["kl_divergence"] for report in reports]
    assert 0 < divergences[0] < 1e-11 and divergences == sorted(set(divergences))
    for report, change in zip(reports, changes, strict=True):
        assert report["valid_full_loss"] == evals("run")[-1]["valid_full_loss"]
        assert report["change"]["valid_full_loss"] == result("eval", "run", "--set", change)["valid_full_loss"]


def test_a_rounded_run_evaluates_as_it_did_in_training():
    rounded = {"numerics.round.weights": "int8", "numerics.round.moment1": "bf16", "numerics.stochastic": "true"}
    train("run", rounded | {"numerics.round.linear_input": "e4m3"})
    report, last = result("eval", "run"), evals("run")[-1]
    assert (report["valid_full_loss"], report["digest"]) == (last["valid_full_loss"], last["digest"])
    assert "idle_numerics" not in report


@pytest.mark.parametrize("change", ["numerics.round.moment2=bf16", "numerics.sums.optimizer=f32"])
def test_a_site_that_evaluation_never_reaches_is_reported(change):
    train("run")
    process = hslm("eval", "run", "--change", change, "--json")
    report = json.loads(process.stdout)
    assert "never reached" in process.stderr and "had no effect" in process.stderr
    assert list(report["idle_numerics"]) == [change.split("=")[0]]
    assert (report["change"]["had_effect"], report["change"]["kl_divergence"]) == (False, 0)


def test_a_change_of_windows_cannot_be_paired():
    train("run")
    assert "cannot be paired" in hslm("eval", "run", "--change", "eval.context=3", status=2).stderr


def test_overlapping_windows_do_not_narrow_the_interval():
    """194 windows at stride 1 hold no more text than 33 end to end. Counted as 194, they give 0.4 of the width."""
    train("run")

    def width(*words):
        result = hslm("eval", "run", "--change", "numerics.round.linear_input=e5m2", "--json", *words)
        increase = json.loads(result.stdout)["change"]["loss_increase"]
        return increase["high"] - increase["low"]

    assert 0.7 < width("--set", "eval.windows=194") / width("--whole") < 1.4


def test_eval_traces_all_its_windows_and_replaces_only_a_trace():
    train("run")
    hslm("eval", "run", "--trace", "one.jsonl")
    hslm("eval", "run", "--trace", "other.jsonl", "--change", "numerics.round.logits=bf16")
    assert trace("other.jsonl")[-2]["name"] == "head.round_logits"
    hslm("eval", "run", "--trace", "other.jsonl", "--set", "train.slice=2", "--threads", 3)
    lines = trace("one.jsonl")
    assert lines == trace("other.jsonl") and {line["step"] for line in lines} == {20}
    assert (lines[0]["op"], lines[-1]["name"], lines[-1]["shape"]) == ("quantize", "loss.forward", [9 * 6, 1])
    assert "is no trace" in hslm("eval", "run", "--trace", "run/state.safetensors", status=2).stderr


@pytest.mark.parametrize("arm", ["control", "candidate", "set"])
@pytest.mark.parametrize("rule", ["min_speedup", "max_time_to_loss_ratio", "max_rss_ratio"])
def test_a_study_refuses_speed_and_memory_rules_on_an_emulated_format(rule, arm):
    study = {"base": "tiny.json", "control": {}, "candidate": {"precision": "f32"}, "seeds": [5], "rule": {rule: 1}}
    Path("study.json").write_text(json.dumps(study | {arm: {"numerics.round.moment1": "bf16"}}))
    said = hslm("study", "--config", "study.json", "--out", "study", status=2).stderr
    assert rule in said and "numerics.round.moment1 emulates bf16" in said and not Path("study").exists()


@pytest.mark.parametrize("name", ["bf16-moments", "bf16-moments-stochastic", "int8-activations", "f64-norm-sums"])
def test_a_shipped_study_runs_and_its_arms_differ(name):
    small = {f"{section}.{key}": value for section in TINY for key, value in TINY[section].items()}
    path = ROOT / "configs" / "studies" / f"{name}.json"
    report = result("study", "--config", path, "--out", "study", *sets(small))
    assert report["verdict"] in {"ADOPT", "REJECT", "INCONCLUSIVE"}
    assert tensor_bytes("study/control-1729") != tensor_bytes("study/candidate-1729")
