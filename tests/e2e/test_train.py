"""A run from start to end, and what it leaves in its folder."""

import hashlib
import json
import math
import os
import struct
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from conftest import BIN, hslm
from training import (
    evals,
    events,
    metadata,
    resume,
    some_tokens,
    tensor_bytes,
    train,
    write_tokens,
    write_tokens_that_fit_the_merges,
    xorshift,
)

pytestmark = pytest.mark.usefixtures("tiny")
LLAMA = {"model.arch": "llama", "optimizer.name": "muon"}


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_the_folder_and_its_log(precision):
    write_tokens_that_fit_the_merges()
    result = train("run", {"train.steps": 17}, "--precision", precision, "--threads", 3, "--json")
    names = {"config.json", "metrics.jsonl", "state.safetensors", "best.safetensors", "loss.svg", ".lock"}
    assert set(os.listdir("run")) == names
    assert ElementTree.parse("run/loss.svg").getroot().tag.endswith("svg")

    start, *middle, end = events("run")
    parameters = 4 * 12 * 12 + 2 * 12 * 16 + 12 + 16 + 12 + 2 * 12 * 264 + 264
    expected = {"event": "start", "step": 0, "precision": precision, "backend": "cpu", "threads": 3}
    expected |= {"parameters": parameters, "binary_sha256": sha256(BIN / "hslm")}
    expected |= {"train_sha256": sha256("train.tok"), "valid_sha256": sha256("valid.tok")}
    assert start.items() >= expected.items()
    assert all(start[key] for key in ("version", "commit", "isa", "cpu", "numerics_version"))

    assert [event["step"] for event in middle] == [0, 5, 10, 15, 17]
    assert "train_loss" not in middle[0] and middle[-1]["valid_full_loss"] < middle[0]["valid_full_loss"]
    for event in middle[1:]:
        assert all(event[key] > 0 for key in ("train_loss", "lr", "grad_norm", "tok_per_s", "peak_rss_kb"))
        assert 0 < event["zero_share"] < 1 and 0 <= event["flipped_share"] < 1
        assert event["perplexity"] == pytest.approx(math.exp(event["valid_full_loss"]), rel=1e-14)

    body = tensor_bytes("run")
    assert end["digest"] == middle[-1]["digest"] == hashlib.sha256(body[: len(body) // 3]).hexdigest()
    assert (end["event"], end["step"], end["status"]) == ("end", 17, "done")
    summary = json.loads(result.stdout)
    assert (summary["run"], summary["valid_full_loss"]) == ("run", middle[-1]["valid_full_loss"])


def test_bits_per_byte_counts_the_bytes_of_the_targets():
    train("run", {"train.steps": 0})
    (event,) = evals("run")
    tokens, spelled = some_tokens(200, seed=2), {2: 0, 260: 2, 261: 3, 262: 2, 263: 5}
    targets = [token for k in range(9) for token in tokens[k * (193 // 9) + 1 :][:6]]
    bits = event["valid_full_loss"] * len(targets) / math.log(2)
    assert event["bits_per_byte"] == pytest.approx(bits / sum(spelled.get(token, 1) for token in targets), rel=1e-14)
    train("bare", {"train.steps": 0, "data.merges": ""})
    assert evals("bare")[0]["bits_per_byte"] is None


def test_evaluation_in_several_batches_is_the_mean_of_its_parts():
    tokens = some_tokens(3006, seed=3)
    losses = []
    for name, part in {"whole": tokens, "first": tokens[:1506], "second": tokens[1500:]}.items():
        write_tokens("valid.tok", part)
        train(name, {"train.steps": 0, "eval.windows": 10000})
        losses.append(evals(name)[0]["valid_full_loss"])
    assert losses[1] != losses[2] and losses[0] == pytest.approx((losses[1] + losses[2]) / 2, rel=1e-13)


def test_speed_covers_the_training_time_of_this_process_only():
    train("run", {"train.steps": 7})
    resume("run", {"train.steps": 20})
    first, second = events("run", "end")
    assert first["tok_per_s"] * first["train_seconds"] == pytest.approx(7 * 24)
    assert second["tok_per_s"] * (second["train_seconds"] - first["train_seconds"]) == pytest.approx(13 * 24)
    logged = events("run", "eval")
    for before, after in zip(logged, logged[1:], strict=False):
        seconds = after["train_seconds"] - before["train_seconds"]
        assert after["tok_per_s"] * seconds == pytest.approx((after["step"] - before["step"]) * 24)


@pytest.mark.parametrize("changes", [{"precision": "f32"}, {"precision": "f64"}, LLAMA])
def test_threads_and_slices_change_no_bit(changes):
    for threads in (1, 2, 3, 8):
        train(f"run{threads}", changes | {"train.slice": threads % 8}, "--threads", threads)
        assert tensor_bytes(f"run{threads}") == tensor_bytes("run1")
        assert evals(f"run{threads}") == evals("run1")


def test_config_json_repeats_the_run_from_any_folder():
    train("run", {"train.seed": 2**64 - 1, "optimizer.lr": 0.1 + 0.2 - 0.28}, "--precision", "f32")
    os.mkdir("elsewhere")
    command = [BIN / "hslm-train", "--config", "../run/config.json"]
    subprocess.run(command, cwd="elsewhere", check=True, capture_output=True)
    subprocess.run(command, cwd="elsewhere", check=True, capture_output=True)
    assert [tensor_bytes(run) for run in Path("elsewhere/runs").iterdir()] == [tensor_bytes("run")] * 2


def test_a_nudge_makes_a_twin():
    train("run", {"train.steps": 0})
    train("twin", {"train.steps": 0, "train.nudge": 1})
    (run,), (twin,) = evals("run"), evals("twin")
    assert run["digest"] != twin["digest"] and run["valid_full_loss"] == pytest.approx(twin["valid_full_loss"])


def test_going_past_the_schedule_gets_a_warning():
    assert "optimizer.total" not in train("within").stderr
    assert "past optimizer.total (20)" in train("past", {"train.steps": 21}).stderr


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("valid.tok", [101] * 6, ["valid.tok", "6 held-out tokens", "needs 7"]),
        ("train.tok", [101] * 6, ["train.tok", "6 training tokens", "needs 7"]),
        ("train.tok", [101] * 50 + [264], ["train.tok", "264"]),
        ("valid.tok", struct.pack("<4sII", b"HTOK", 1, 100) + bytes(198), ["valid.tok", "100"]),
        ("train.tok", struct.pack("<4sII", b"HTOK", 1, 100) + bytes(202), ["train.tok", "100"]),
    ],
)
def test_bad_token_files_are_refused_before_any_work(name, content, words):
    if isinstance(content, bytes):
        Path(name).write_bytes(content)
    else:
        write_tokens(name, content)
    message = train("run", status=2).stderr
    assert all(word in message for word in words), message
    assert not Path("run").exists()


def test_a_token_file_past_2_gib_is_read_in_place():
    count, window = 2**30 + 2**24, some_tokens(7, seed=4)
    seed = next(seed for seed in range(1, 10**6) if xorshift(seed) % (count - 6) > 2**30)
    changes = {"train.seed": seed, "train.batch": 1, "train.steps": 1}
    write_tokens("train.tok", window)
    train("small", changes)
    with open("train.tok", "wb") as sparse:
        sparse.write(struct.pack("<4sII", b"HTOK", 1, count))
        sparse.truncate(12 + 2 * count)
        sparse.seek(12 + 2 * (xorshift(seed) % (count - 6)))
        sparse.write(struct.pack("<7H", *window))
    train("large", changes)
    os.unlink("train.tok")
    assert tensor_bytes("large") == tensor_bytes("small")
    assert events("large")[-1]["peak_rss_kb"] < events("small")[-1]["peak_rss_kb"] + 20_000


def test_a_shape_too_large_for_memory_is_refused_with_the_estimate():
    huge = {"model.embed": 65536, "model.hidden": 65536, "model.blocks": 1024, "model.vsa": "false"}
    message = train("run", huge, "--data", "missing.txt", status=2).stderr
    assert "memory" in message and any(character.isdigit() for character in message)
    assert not Path("run").exists()


def test_the_best_state_is_kept_and_overfitting_is_noted():
    write_tokens("train.tok", some_tokens(40, seed=1))
    changes = {"train.steps": 300, "optimizer.total": 300, "optimizer.name": "adamw", "eval.every": 10}
    result = train("run", changes, "--json")
    best = min(evals("run"), key=lambda event: event["valid_full_loss"])
    assert 0 < best["step"] < 300
    assert (int(metadata("run/best.safetensors")["step"]), metadata("run/best.safetensors")["digest"]) == (
        best["step"],
        best["digest"],
    )
    assert result.stderr.count("begun to overfit") == 1
    assert json.loads(result.stdout).items() >= {"best_step": best["step"], "overfitting": True}.items()

    train("broken", changes | {"train.steps": 200})
    resume("broken", {"train.steps": 300})
    assert tensor_bytes("broken/best.safetensors") == tensor_bytes("run/best.safetensors")


def test_a_best_state_that_is_later_than_the_last_outlives_a_resume():
    train("run", {"train.steps": 5})
    last_saved = Path("run/state.safetensors").read_bytes()
    resume("run", {"train.steps": 20})
    best = Path("run/best.safetensors").read_bytes()
    assert metadata("run/best.safetensors")["step"] == "20"
    Path("run/state.safetensors").write_bytes(last_saved)  # as a kill would have left it
    resume("run", {"train.steps": 10})
    assert [event["step"] for event in evals("run")] == [0, 5, 10]
    assert Path("run/best.safetensors").read_bytes() == best
    resume("run", {"train.steps": 40})
    lowest = min(evals("run"), key=lambda event: event["valid_full_loss"])
    assert metadata("run/best.safetensors")["digest"] == lowest["digest"]


def test_a_run_that_keeps_improving_gets_no_such_note():
    assert "overfit" not in train("run", {"eval.every": 1, "checkpoint.best": "false"}).stderr
    assert not Path("run/best.safetensors").exists()


def test_inspect_reads_runs_states_tokens_and_merges():
    train("run", {"checkpoint.every": 15})
    run = json.loads(hslm("inspect", "run", "--json").stdout)
    assert (run["kind"], run["status"], run["step"]) == ("run", "done", 20)
    assert run["config"] == json.loads(Path("run/config.json").read_text())
    assert [(row["file"], row["step"], row["check"]) for row in run["states"][:2]] == [
        ("state.safetensors", 20, "ok"),
        ("state-15.safetensors", 15, "ok"),
    ]
    state = json.loads(hslm("inspect", "run/state.safetensors", "--json").stdout)
    assert (state["kind"], state["merges"], state["digest"]) == ("state", 4, run["digest"])
    tokens = hslm("inspect", "train.tok", "--valid", "valid.tok", "--merges", "tiny.merges", "--json")
    assert json.loads(tokens.stdout).keys() >= {"tokens", "bigram_loss", "bytes_per_token"}
    assert json.loads(hslm("inspect", "tiny.merges", "--json").stdout)["merges"] == 4
    assert run["digest"] in hslm("inspect", "run").stdout
    for path in ("tiny.json", "missing", "."):
        assert f"hslm: {path}: " in hslm("inspect", path, status=2).stderr
