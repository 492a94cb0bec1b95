import shutil
from pathlib import Path

import pytest
from conftest import hslm
from studies import Page, events, read_json, train, write_config


@pytest.fixture(autouse=True)
def first_run(sandbox):
    write_config()
    train("a")


def compare(first, second, status):
    return read_json(hslm("compare", first, second, "--check", "--json", status=status))


def test_a_repeated_run_is_bit_identical():
    train("b", "eval.every=15")
    result = compare("a", "b", status=0)
    assert result["same_bits"] and result["curve_gap"] == 0 and result["first_differing_step"] is None
    assert result["differences"] == {"eval.every": [10, 15]}
    assert "bit-identical" in hslm("compare", "a", "b").stdout


def test_the_first_evaluation_that_differs_is_named():
    train("b", "optimizer.total=15", "optimizer.warmup=14")
    train("c", "optimizer.total=40", "optimizer.warmup=14")
    result = compare("b", "c", status=3)
    assert (result["last_equal_step"], result["first_differing_step"]) == (10, 20)
    assert "first differ at step 20" in hslm("compare", "b", "c", status=0).stdout

    b, c = events("b", "eval"), events("c", "eval")
    gaps = [y["valid_full_loss"] - x["valid_full_loss"] for x, y in zip(b, c, strict=True)]
    assert result["curve_gap"] == max(map(abs, gaps))
    assert result["loss_increase"] == {"mean": gaps[-1], "low": None, "high": None}
    (b_end,), (c_end,) = events("b", "end"), events("c", "end")
    assert result["speedup"]["mean"] == pytest.approx(c_end["tok_per_s"] / b_end["tok_per_s"])
    assert result["rss_ratio"] == pytest.approx(c_end["peak_rss_kb"] / b_end["peak_rss_kb"])


def test_a_run_that_diverged_has_no_final_loss():
    hslm("train", "--config", "a/config.json", "--out", "b", "--set", "optimizer.lr=1e300", status=1)
    assert events("b", "eval")[-1]["valid_full_loss"] > 0
    result = compare("a", "b", status=4)
    assert result["control"]["final_loss"] == events("a", "eval")[-1]["valid_full_loss"]
    assert result["candidate"]["final_loss"] is None and result["loss_increase"]["mean"] is None
    runs = read_json(hslm("compare", "a", "b", "a", "--json"))["runs"]
    assert [run["valid_full_loss"] is None for run in runs] == [False, True, False]


def test_a_shorter_run_agrees_only_as_far_as_it_goes():
    train("b", "train.steps=20")
    result = compare("a", "b", status=4)
    assert not result["same_bits"] and result["last_equal_step"] == 20 and result["first_differing_step"] is None


def test_a_run_that_has_just_resumed_stands_at_its_last_digest():
    train("b", "eval.every=15")
    start, *evaluations = Path("b/metrics.jsonl").read_text().splitlines(keepends=True)[:3]
    Path("b/metrics.jsonl").write_text("".join([start, *evaluations, start.replace('"step":0', '"step":20')]))
    result = compare("a", "b", status=4)
    assert result["first_differing_step"] is None and result["candidate"]["step"] == 15


@pytest.mark.parametrize("change", ["data.valid=train.tok", "eval.windows=5"])
def test_losses_on_other_text_or_windows_are_not_compared(change):
    train("b", change)
    result = compare("a", "b", status=0)
    assert result["curve_gap"] is None and result["loss_increase"]["mean"] is None
    assert "do not compare" in result["warnings"][0]


def test_state_files_compare_by_their_bits():
    train("b", "train.seed=5")
    shutil.copy("a/state.safetensors", "alone.safetensors")
    assert compare("a", "alone.safetensors", status=0)["same_bits"]
    result = compare("alone.safetensors", "b/state.safetensors", status=3)
    assert result["first_differing_step"] == 40 and result["differences"] == {"train.seed": [1729, 5]}


@pytest.mark.parametrize("path", ["nowhere", "empty", "tiny.json"])
def test_what_is_no_run_is_refused_by_name(path):
    Path("empty").mkdir()
    assert path in hslm("compare", "a", path, status=2).stderr


def test_many_runs_make_one_table_and_one_chart():
    train("b", "optimizer.lr=0.001")
    train("<i>c", "optimizer.lr=0.005", "precision=f32")
    runs = ["a", "b", "<i>c"]
    result = read_json(hslm("compare", *runs, "--json", "--report", "runs.html"))
    losses = [events(run, "eval")[-1]["valid_full_loss"] for run in runs]
    assert [run["valid_full_loss"] for run in result["runs"]] == losses
    assert result["differences"] == {"optimizer.lr": [0.02, 0.001, 0.005], "precision": ["f64", "f64", "f32"]}
    page = Page("runs.html")
    assert "3: <i>c, lr 0.005, f32" in page.text and "i" not in page.tags
    printed = hslm("compare", *runs, "--check", "--report", "runs.html", status=3).stdout
    assert all(f"{loss:.4f}" in printed for loss in losses) and "optimizer.lr" in printed
    hslm("compare", "a", "a", "a", "--check")


def test_a_report_replaces_only_a_report():
    Path("mine.html").write_text("<!doctype html><p>mine")
    hslm("compare", "a", "a", "--report", "mine.html", status=2)
    assert Path("mine.html").read_text() == "<!doctype html><p>mine"
