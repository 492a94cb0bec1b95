"""Which state a run's folder stands for, and the warnings that go with results."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, hslm
from training import evals, events, metadata, resume, running, tensor_bytes, train, write_tokens_that_fit_the_merges

DIVERGING = {"optimizer.lr": 1e300, "optimizer.name": "adamw"}


@pytest.fixture(autouse=True)
def sound_project(tiny):
    write_tokens_that_fit_the_merges()


def result_of(*words, **options):
    return json.loads(hslm(*words, "--json", **options).stdout)


def export(source, *words, **options):
    return hslm("export", source, "--format", "safetensors", "--out", "model", "--json", *words, **options)


def exported_step(source, *words):
    return json.loads(export(source, *words).stdout)["step"]


def overfit(out, changes=None):
    """Learns 40 tokens by heart. Returns the step with the lowest held-out loss."""
    write_tokens_that_fit_the_merges(train_count=40)
    train(out, {"train.steps": 300, "optimizer.total": 300, "optimizer.lr": 0.05, "eval.every": 20} | (changes or {}))
    best = min(evals(out)[1:], key=lambda event: event["valid_full_loss"])
    assert evals(out)[-1]["valid_full_loss"] > 1.1 * best["valid_full_loss"]
    return best["step"]


def test_an_overfitted_run_gives_its_best_state():
    best = overfit("run")
    result = export("run", "--quiet")
    assert (
        json.loads(result.stdout)["step"] == best and metadata("model")["digest"] == evals("run")[best // 20]["digest"]
    )
    assert result.stderr == f"warning: {json.loads(result.stdout)['warnings'][0]}\n" and "--last" in result.stderr
    assert exported_step("run", "--last") == exported_step("run/state.safetensors") == 300

    def ids(source, *words):
        return result_of("generate", source, "--documents", 9, *words)["ids"]

    assert ids("run") == ids("run/best.safetensors") != ids("run", "--last") == ids("run/state.safetensors")
    assert "best.safetensors" in hslm("generate", "run").stderr


def test_eval_and_init_keep_to_the_last_state_and_name_the_better_one():
    overfit("run")
    result = result_of("eval", "run")
    assert result["step"] == 300 and "run/best.safetensors" in result["warnings"][0]
    assert result_of("eval", "run/state.safetensors")["warnings"] == []
    hslm("train", "--init", "run", "--out", "tuned", "--set", "train.steps=0")
    assert [event["code"] for event in events("tuned", "warning")] == ["better_state"]
    assert metadata("tuned")["digest"] == metadata("run")["digest"]


def test_a_sound_run_gives_its_last_state_with_no_word():
    assert train("run", {}, "--quiet").stderr == ""
    result = export("run")
    assert (json.loads(result.stdout)["step"], json.loads(result.stdout)["warnings"], result.stderr) == (20, [], "")


def test_with_no_sound_best_state_the_last_is_taken_and_said_to_be_poor():
    overfit("run")
    Path("run/best.safetensors").write_bytes(b"damaged")
    result = export("run")
    assert json.loads(result.stdout)["step"] == 300 and "best.safetensors is damaged" in result.stderr


def test_with_no_log_the_best_state_is_taken():
    best = overfit("run")
    Path("run/metrics.jsonl").unlink()
    assert exported_step("run") == best


def test_overfitting_gets_a_warning_only_while_it_shows():
    overfit("run")
    assert [event["code"] for event in events("run", "warning")][0] == "overfitting"
    assert {event["step"] for event in events("run", "warning")} == {300}


def test_a_warning_on_where_a_run_came_from_outlasts_a_resume():
    overfit("run")
    hslm("train", "--init", "run", "--out", "tuned", "--set", "train.steps=3")
    assert "clearly worse" in json.loads(resume("tuned", {"train.steps": 4}, "--json").stdout)["warnings"][0]


def test_after_an_early_kill_the_best_state_is_taken():
    with running("run"):
        pass
    assert metadata("run")["step"] == "0"
    assert exported_step("run") == int(metadata("run/best.safetensors")["step"]) > 0


def test_an_untrained_step_0_is_neither_the_best_nor_exported():
    train("run", DIVERGING, status=1)
    assert not Path("run/best.safetensors").exists() and result_of("inspect", "run")["best_step"] is None
    for _ in range(2):
        assert "untrained" in export("run", status=2).stderr and not Path("model").exists()
        assert "untrained" in hslm("generate", "run", status=2).stderr
        shutil.copy("run/state.safetensors", "run/best.safetensors")  # as release 0.1.0 left it
    assert "untrained" in result_of("eval", "run")["warnings"][0]
    assert exported_step("run", "--last") == 0


def test_step_0_counts_if_it_was_asked_for_or_is_trained():
    train("zero", {"train.steps": 0})
    assert exported_step("zero") == 0
    train("run")
    train("tuned", {"optimizer.lr": 5, "optimizer.name": "adamw"}, "--init", "run")
    assert result_of("inspect", "tuned")["best_step"] == exported_step("tuned") == 0
    assert tensor_bytes("run").startswith(tensor_bytes("model"))


def test_a_run_that_ends_worse_than_it_began_says_so_every_time():
    changes = {"optimizer.lr": 50, "optimizer.name": "adamw", "optimizer.lr_floor": 50, "optimizer.weight_decay": 0}
    for _ in range(2):  # the second finds it finished
        result = train("run", changes, "--quiet", "--json")
        warnings = json.loads(result.stdout)["warnings"]
        assert "ends worse than it began" in warnings[-1]
        assert result.stderr == "".join(f"warning: {message}\n" for message in warnings)
        assert [event["message"] for event in events("run", "warning")] == warnings
    assert [(event["event"], event.get("code")) for event in events("run")[-2:]] == [
        ("warning", "worse_than_start"),
        ("end", None),
    ]
    inspected = result_of("inspect", "run")
    assert inspected["warnings"] == warnings and inspected["best_step"] > 0
    assert warnings[-1] in hslm("inspect", "run").stdout
    for result in (export("run"), hslm("generate", "run")):
        assert "worse than the run began" in result.stderr


def test_a_resumed_run_has_the_warnings_that_hold_now():
    assert "inside optimizer.warmup" in train("run", {"train.steps": 2}, "--quiet").stderr
    assert json.loads(resume("run", {"train.steps": 20}, "--json").stdout)["warnings"] == []
    assert "goes past" in json.loads(resume("run", {"train.steps": 21}, "--json").stdout)["warnings"][0]
    assert [(event["step"], event["code"]) for event in events("run", "warning")] == [
        (0, "ends_in_warmup"),
        (20, "past_schedule"),
    ]


def test_the_advice_on_a_damaged_state_leads_to_the_best_one():
    train("run")
    Path("run/state.safetensors").write_bytes(Path("run/state.safetensors").read_bytes()[:-1])
    advice = re.search(r"--resume (\S+) --out NEW", resume("run", status=2).stderr)
    resume(advice[1], {}, "--out", "rescued")
    train("unbroken")
    assert tensor_bytes("rescued") == tensor_bytes("unbroken")
    Path("run/state.safetensors").unlink()
    for message in (train("run", status=2).stderr, export("run", status=2).stderr):
        assert "run/best.safetensors" in message


def test_the_manual_lists_each_code_of_the_source():
    sources = [
        path for folder in ("cli", "data", "diagnose", "study", "trainer") for path in (ROOT / folder).rglob("*.[ch]")
    ]
    call = re.compile(r'report_warning\([^;"]*"([a-z_]+)",')
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/warnings.md").read_text(), re.MULTILINE)
    listed = re.findall(r"`(\w+)`", " ".join(first_cells))
    text = "".join(path.read_text() for path in sources)
    assert set(call.findall(text)) <= set(listed) and all(f'"{code}"' in text for code in listed)
