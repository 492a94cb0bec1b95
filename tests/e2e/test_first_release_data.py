"""Runs of release 0.1.0 on data that is now split or read otherwise. That release wrote tests/fixtures/first-data."""

import json
import re
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, hslm
from training import events, metadata, resume, snapshot

LONGER = {"train.steps": 6}


@pytest.fixture(autouse=True)
def expected(sandbox):
    shutil.copytree(ROOT / "tests" / "fixtures" / "first-data", ".", dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_text())


def start(run):
    return events(run, "start")[-1]


def test_a_run_whose_split_leaked_goes_on_with_its_tokens_and_a_warning(expected):
    assert "also trained on" in resume("twice", {"train.steps": 4}, "--quiet").stderr
    shutil.rmtree("cache")
    result = hslm("train", "--config", "run.json", "--data", "twice.txt", "--set", "train.steps=6", "--out", "twice")
    assert "also trained on" in result.stderr and start("twice")["held_out_overlap"] > 0.5
    assert metadata("twice")["digest"] == expected["digest_at_step_6"] and metadata("twice")["split"] == "passages"


def test_eval_uses_the_runs_own_split(expected):
    result = json.loads(hslm("eval", "twice", "--json").stdout)
    assert {key: result[key] for key in expected["eval"]} == expected["eval"]
    assert len(result["warnings"]) == 1 and "also trained on" in str(result["warnings"])


def test_a_branch_keeps_the_split_only_for_the_same_text(expected):
    resume("twice", LONGER, "--out", "same")
    assert metadata("same")["digest"] == expected["digest_at_step_6"]
    Path("more.txt").write_text("One more line.\n" + Path("twice.txt").read_text())
    resume("twice", LONGER, "--out", "other", "--data", "more.txt")
    assert metadata("other")["split"] == "lines" and start("other")["held_out_overlap"] == 0


def test_compare_runs_it_again_on_its_own_split():
    shutil.copy("twice/state.safetensors", "twice/parent.safetensors")
    resume("twice/parent.safetensors", LONGER | {"optimizer.lr": 0.01}, "--out", "branch")
    resume("twice", LONGER)
    report = hslm("compare", "twice", "branch", status=None).stdout
    assert "cannot be run again" not in report and "step 3" in report


def test_a_misread_source_is_refused_with_a_branch_that_goes_on():
    before = snapshot("array")["state.safetensors"]
    message = resume("array", LONGER, status=2).stderr
    assert "0.1.0" in message and "misread JSON arrays" in message
    assert snapshot("array")["state.safetensors"] == before
    hslm(*re.findall("`hslm (.*)`", message)[0].split(), "--set", "train.steps=6")
    assert start("NEW")["step"] == 2 and events("NEW")[-1]["status"] == "done"
    assert "parent_saw_held_out" in [event["code"] for event in events("NEW", "warning")]
    assert "misread" in hslm("eval", "array").stderr


def test_a_later_run_is_not_said_to_be_misread():
    resume("twice", {"train.steps": 4})
    Path("twice.txt").write_text("One more line.\n" + Path("twice.txt").read_text())
    message = resume("twice", LONGER, status=2).stderr
    assert "other tokens" in message and "misread" not in message


def test_an_unfinished_study_is_refused_with_the_cause():
    message = hslm("study", "--config", "study/study.json", "--data", "twice.txt", "--out", "study", status=2).stderr
    assert "0.1.0" in message and "held out lines that it also trained on" in message and "new --out" in message
