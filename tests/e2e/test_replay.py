"""`hslm replay`, and the search in `hslm compare` for the first step and op that differ."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import hslm
from safetensors.numpy import load_file
from tracing import faulty, result, trace
from training import resume, snapshot, some_tokens, train, write_tiny_project, write_tokens

REPLAY = ["replay", "--config", "tiny.json", "--threads", 2]


@pytest.fixture(autouse=True)
def project(sandbox):
    write_tiny_project()


def rows(report):
    return {row["run"]: (row["threads"], row["step"], row["first_op"]) for row in report["runs"]}


@pytest.mark.parametrize("backend", ["cpu", "openblas"])
def test_replay_passes_when_a_repeats_and_b_differs(backend):
    if "cannot load OpenBLAS" in hslm(*REPLAY, "--backend", backend, status=None).stderr:
        pytest.skip("OpenBLAS is not installed")
    before = sorted(Path().iterdir())
    report = result(*REPLAY, "--backend", backend, "--change", "numerics.sums.softmax=f32")
    assert report["passed"] and rows(report) == {
        "A": (2, None, None),
        "B": (2, 1, "blocks.0.attention.softmax"),
        "A2": (3, None, None),
        "A3": (2, None, None),
        "A4": (1, None, None),
    }
    assert sorted(Path().iterdir()) == before


def test_replay_sees_a_change_that_only_the_last_moments_show():
    report = result(*REPLAY, "--set", "train.steps=1", "--repeat", 1, "--change", "numerics.round.moment2=bf16")
    assert report["steps"] == 1 and list(rows(report)) == ["A", "B", "A2"]
    assert rows(report)["B"] == (2, 1, "blocks.0.q.round_moment2")


@pytest.mark.parametrize(
    "change",
    ["train.slice=1", "optimizer.trust_clamp=1e9", "numerics.round.linear_output=f32", "numerics.round.attention=f32"],
)
def test_replay_fails_a_change_with_no_effect(change):
    said = hslm(*REPLAY, "--precision", "f32", "--change", change, status=1).stderr
    assert "the change had no effect in 5 steps" in said


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_replay_names_the_op_with_an_atomic_counter(precision):
    assert faulty(None, *REPLAY, "--precision", precision)["passed"]
    report = faulty("atomic_counter", *REPLAY, "--precision", precision, "--out", "kept", status=1)
    assert rows(report)["A3"] == (2, 1, "blocks.0.down_bias.gradient")
    assert "even with the same threads" in report["summary"] and "blocks.0.down_bias.gradient" in report["summary"]
    assert trace("kept/trace-A.jsonl") != trace("kept/trace-A3.jsonl")


def test_replay_names_the_op_that_follows_the_thread_count():
    report = faulty("thread_count", *REPLAY, status=1)
    assert rows(report)["A2"] == (3, 1, "blocks.0.down_bias.gradient") and rows(report)["A3"] == (2, None, None)
    assert "with other threads" in report["summary"]


def test_replay_goes_on_from_a_run_and_leaves_it_alone():
    train("run")
    before = snapshot("run")
    report = result("replay", "--resume", "run", "--change", "optimizer.weight_decay=0.5")
    assert rows(report)["B"][1:] == (21, "blocks.0.q.adam") and snapshot("run") == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--change", "numerics.sums.nrom=f32"], "numerics.sums.norm"),
        (["--change", "numerics.round.logits=fp8"], "e4m3"),
        (["--change", "model.heads=5"], "model.heads"),
        (["--set", "train.steps=0"], "no step to replay"),
        (["--repeat", 0], "--repeat"),
    ],
)
def test_replay_refuses_before_any_work(words, message):
    assert message in hslm(*REPLAY, *words, status=2).stderr


def first_divergence(a, b):
    report = result("compare", a, b)
    return report["first_op"], report["first_op_remark"]


def test_compare_finds_a_step_between_evaluations_and_counts_the_ulps():
    same_up_to_step_8 = {"precision": "f32", "optimizer.warmup": 7}
    for name, total in [("a", 20), ("b", 21)]:
        train(name, same_up_to_step_8 | {"optimizer.total": total})
        train(f"{name}9", same_up_to_step_8 | {"optimizer.total": total, "train.steps": 9})
    before = snapshot("a")
    found, remark = first_divergence("a", "b")
    a, b = (load_file(f"{run}/state.safetensors")["blocks.0.q"] for run in ["a9", "b9"])
    assert np.all(np.sign(a) == np.sign(b))
    ulps = np.abs(a.view(np.int32).astype(np.int64) - b.view(np.int32))
    assert (found["step"], found["name"], found["found_by"], remark) == (9, "blocks.0.q.descend", "running", None)
    assert (found["values"], found["differing_values"], found["ulps"]) == (a.size, np.count_nonzero(ulps), ulps.max())
    assert (found["largest_difference"], found["largest_value"]) == (np.abs(a - b.astype(float)).max(), np.abs(a).max())
    assert "first op that differs is blocks.0.q.descend, in step 9" in hslm("compare", "a", "b").stdout
    assert result("compare", "a", "b", "--no-search")["first_op"] is None and snapshot("a") == before


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"numerics.sums.norm": "f32"}, {"step": 1, "name": "blocks.0.attention_norm.forward", "ulp_type": "f64"}),
        ({"precision": "f32"}, {"step": 0, "name": "blocks.0.q.quantize", "output": "alpha", "ulp_type": "f32"}),
        ({"train.seed": 5}, {"step": 0, "name": "blocks.0.q.quantize", "output": "trits", "ulps": None}),
        ({"train.batch": 5}, {"step": 1, "name": "embedding.forward", "output": None}),
        (
            {"numerics.round.moment1": "bf16"},
            {"step": 1, "name": "blocks.0.q.round_moment1", "only_in": "candidate", "shared_name": "blocks.0.q.adam"},
        ),
    ],
)
def test_compare_names_the_op_that_a_setting_changes(changes, expected):
    train("a")
    train("b", changes)
    found, _ = first_divergence("a", "b")
    assert {key: found[key] for key in expected} == expected


def test_compare_repeats_a_branch_from_its_parent():
    train("a")
    train("trunk", {"train.steps": 7})
    resume("trunk", {"train.steps": 20, "optimizer.eps": 0.001}, "--out", "b")
    found, _ = first_divergence("a", "b")
    assert (found["step"], found["name"]) == (8, "blocks.0.q.adam")
    resume("trunk", {"train.steps": 8})
    found, remark = first_divergence("a", "b")
    assert found is None and "b cannot be run again" in remark and "has changed since" in remark


def test_compare_finds_a_parent_whose_path_is_not_utf8():
    trunk = os.fsdecode(b"caf\xe9")
    train("a")
    train("trunk", {"train.steps": 7})
    os.rename("trunk", trunk)
    resume(trunk, {"train.steps": 20, "optimizer.eps": 0.001}, "--out", "b", "--quiet")
    found, remark = first_divergence("a", "b")
    assert remark is None and (found["step"], found["name"]) == (8, "blocks.0.q.adam")


@pytest.mark.parametrize("start", ["--resume", "--init"])
@pytest.mark.parametrize("inside", ["", "/state.safetensors"])
def test_compare_finds_the_data_and_the_parent_that_moved_along(start, inside):
    write_tiny_project("old")
    hslm("train", "--config", "old/tiny.json", "--out", "old/trunk", "--set", "train.steps=7")
    for run, eps in [("old/a", 0.001), ("old/b", 0.002)]:
        hslm("train", start, "old/trunk", "--out", run, "--set", "train.steps=20", "--set", f"optimizer.eps={eps}")
    before = first_divergence(f"old/a{inside}", f"old/b{inside}")
    os.rename("old", "new")
    assert before[0] and first_divergence(f"new/a{inside}", f"new/b{inside}") == before


def test_compare_says_that_runs_of_another_build_may_differ_earlier():
    train("a")
    faulty(None, "train", "--config", "tiny.json", "--out", "b", "--set", "optimizer.eps=0.001")
    found, remark = first_divergence("a", "b")
    assert found["name"] == "blocks.0.q.adam" and remark.startswith("This is where the configs first differ")


def test_compare_says_when_the_data_has_changed():
    train("a")
    train("b", {"optimizer.lr": 0.01})
    write_tokens("train.tok", some_tokens(2000, seed=9))
    found, remark = first_divergence("a", "b")
    assert found is None and "other tokens" in remark


def test_compare_blames_no_config_for_another_build_and_then_reads_the_traces():
    train("a", {}, "--trace", 2)
    faulty("narrow_tensor", "train", "--config", "tiny.json", "--out", "b", "--trace", 1)
    found, _ = first_divergence("a", "b")
    assert (found["step"], found["name"], found["found_by"]) == (1, "blocks.0.up.forward", "traces")
    Path("b/trace.jsonl").unlink()
    found, remark = first_divergence("a", "b")
    assert found is None and "b has other bits" not in remark and "which are those of a" in remark


def test_compare_runs_again_with_the_threads_that_each_run_had():
    for threads in (1, 2):
        faulty("thread_count", "train", "--config", "tiny.json", "--out", threads, "--threads", threads)
    assert faulty("thread_count", "compare", 1, 2)["first_op"]["name"] == "blocks.0.down_bias.gradient"


def test_equal_runs_need_no_search():
    train("a")
    shutil.copytree("a", "b")
    assert first_divergence("a", "b") == (None, None)


def test_compare_goes_back_to_where_the_moments_first_differ():
    every_step = {"eval.every": 1, "train.steps": 3}
    train("a", every_step)
    train("b", every_step | {"numerics.round.moment2": "bf16"})
    found, _ = first_divergence("a", "b")
    assert (found["step"], found["name"], found["shared_step"]) == (1, "blocks.0.q.round_moment2", 2)


@pytest.mark.parametrize(("ours", "theirs"), [(1, 2), (2, 3)])
def test_compare_counts_ulps_across_shards(ours, theirs):
    train("a", {"train.shards": ours, "train.steps": 5})
    train("b", {"train.shards": theirs, "train.steps": 5})
    found, _ = first_divergence("a", "b")
    assert found["name"].endswith(f".gradient.in_{theirs}_shards") and "shards" not in found["shared_name"]
    assert found["ulps"] >= 1
