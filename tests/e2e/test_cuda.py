"""The CUDA back end through hslm itself, on the CPU stand-in of tests/support/cuda. stand_in.hpp lists its settings."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import conftest
import pytest
import test_reference
from conftest import BIN, ROOT, hslm
from studies import run_study, write_study
from test_int8 import HEADS
from tracing import trace
from training import evals, events, resume, sets, tensor_bytes, train

sys.path.insert(0, str(ROOT / "tests"))
import digests  # noqa: E402

STAND_IN = BIN.parent / "tests" / "stand-in"
CUDA = ["--backend", "cuda"]
SHORT = {"train.steps": 4, "eval.every": 2, "eval.windows": 4}
LLAMA = {"model.arch": "llama", "optimizer.name": "muon"}
SHUFFLED = {"STAND_IN_SHUFFLE": "7"}
SUM_SITES = ["norm", "scores", "softmax", "product", "quantizer", "loss", "optimizer"]
ROUND_SITES = ["linear_input", "linear_output", "attention", "logits", "gradient", "moment1", "moment2", "weights"]

pytestmark = pytest.mark.usefixtures("tiny")


@pytest.fixture
def stand_in(monkeypatch):
    if not (STAND_IN / "bin" / "hslm").exists():
        pytest.skip("built with HSLM_CUDA=OFF, or with no C++ compiler")
    monkeypatch.setattr(conftest, "BIN", STAND_IN / "bin")
    monkeypatch.setattr(test_reference, "BIN", STAND_IN / "bin")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def gap(run, other):
    """The largest relative difference between two runs' figures."""
    pairs = zip(evals(run), evals(other), strict=True)
    keys = ["valid_full_loss", "train_loss", "grad_norm"]
    return max(abs(a[key] / b[key] - 1) for a, b in pairs for key in keys if key in a)


def calls(log):
    return [(name, int(amount)) for name, amount in map(str.split, Path(log).read_text().splitlines())]


@pytest.mark.parametrize("precision", test_reference.ALLOWED_ERROR)
@pytest.mark.parametrize("case", test_reference.TABLE["cases"])
def test_a_run_agrees_with_pytorch(stand_in, case, precision):
    if case in ["hslm-long-context", "hslm-release-shape"] and "HSLM_TEST_ROUNDS" not in os.environ:
        pytest.skip("slow on the stand-in; HSLM_TEST_ROUNDS=1 runs it")
    least, most = test_reference.ALLOWED_ERROR[precision]
    assert least <= test_reference.worst_error(case, "--precision", precision, *CUDA) <= most


def test_so_does_a_run_in_uneven_shards_and_slices(stand_in):
    assert test_reference.worst_error("hslm-twn-lamb", *CUDA, *sets({"train.shards": 3, "train.slice": 1})) <= 1e-11


@pytest.mark.parametrize("changes", [{}, LLAMA], ids=["hslm", "llama"])
def test_no_bit_depends_on_the_order_of_threads_on_the_graph_or_on_resuming(stand_in, changes):
    changes = SHORT | changes | {"precision": "f32", "backend": "cuda"}
    train("graph", changes)
    train("shuffled", changes, env=SHUFFLED)
    train("traced", changes, "--trace", "1-4", env={"STAND_IN_LOG": "traced.log"})
    train("resumed", changes | {"train.steps": 3})
    resume("resumed", {"train.steps": 4})
    assert "graph" not in dict(calls("traced.log"))
    for run in ["shuffled", "traced", "resumed"]:
        assert tensor_bytes(run) == tensor_bytes("graph"), run


@pytest.mark.parametrize("name", [name for name in digests.RUNS if name.endswith("int8")])
def test_int8_ends_on_the_pinned_bits_of_the_cpu(stand_in, name):
    Path("empty.json").write_text("{}")
    hslm("train", "--config", "empty.json", "--out", "run", *sets(digests.RUNS[name]), *CUDA, env=SHUFFLED)
    pinned, last = json.loads(digests.PINNED.read_text())["runs"][name], evals("run")[-1]
    for key in ("digest", "train_loss", "grad_norm", "valid_full_loss"):
        assert last[key] == pinned[key], key


def test_int8_works_round_the_known_faults_of_cublas(stand_in):
    changes = {"precision": "int8", "train.steps": 3, "train.batch": 40, "eval.windows": 2}
    train("cpu", changes)
    train("cuda", changes, *CUDA, env={"STAND_IN_NO_BATCHES": "1"})
    assert tensor_bytes("cuda") == tensor_bytes("cpu")
    assert "cuBLAS 13.0.0" in train("wrong", changes, *CUDA, env={"STAND_IN_BLAS": "130000"}, status=2).stderr
    train("floats", {"precision": "f32", "train.steps": 1}, *CUDA, env={"STAND_IN_BLAS": "130000"})


ROUNDED = {f"numerics.round.{site}": "e4m3" for site in ROUND_SITES[1:]} | {"numerics.stochastic": "true"}
WIDE = {f"numerics.sums.{site}": "f64" for site in SUM_SITES}


@pytest.mark.parametrize("changes", [{}, LLAMA | ROUNDED, LLAMA | WIDE | {"optimizer.embedding_scale": 2}])
def test_an_int8_run_moves_between_back_ends_bit_for_bit(stand_in, changes):
    changes = SHORT | changes | {"precision": "int8", "train.steps": 6}
    train("cpu", changes)
    for stop, backend in [(1, "cpu"), (5, "cuda"), (6, "cpu")]:
        train("moved", changes | {"train.stop": stop}, "--backend", backend, env=SHUFFLED)
    assert tensor_bytes("moved") == tensor_bytes("cpu")


@pytest.mark.parametrize("model", HEADS)
def test_so_does_one_whose_vocabulary_is_in_pieces(stand_in, model):
    changes = model | {"precision": "int8", "model.vocab": 65_600, "model.embed": 4, "train.steps": 1}
    changes |= {"train.batch": 1, "eval.windows": 1, "data.merges": ""}
    train("cpu", changes)
    train("cuda", changes, *CUDA, env=SHUFFLED)
    assert tensor_bytes("cuda") == tensor_bytes("cpu")


def release_calls(*flags):
    """The calls of a run at the release shape, on a GPU that computes nothing."""
    Path("log").unlink(missing_ok=True)
    shutil.rmtree("run", ignore_errors=True)
    scene = {"STAND_IN_IDLE": "1", "STAND_IN_LOG": "log"}
    hslm("train", "--config", "release.json", "--steps", 2, "--out", "run", "--quiet", *CUDA, *flags, env=scene)
    return calls("log")


@pytest.mark.parametrize("precision", ["int8", "f32", "f64"])
def test_a_release_step_is_few_launches_and_a_save_few_copies(stand_in, precision):
    log = release_calls("--precision", precision)
    assert 57 < dict(log)["end_capture"] <= 150
    assert sum(name == "download" for name, _ in log) < 250


def test_attention_takes_memory_in_proportion_to_the_context(stand_in):
    flags = ["--set", "train.batch=1", "--set", "eval.windows=1", "--precision", "f32"]
    needed = []
    for context in (4096, 8192, 16384):
        scene = {"STAND_IN_MEMORY": "340000000"}
        words = ["train", "--config", "release.json", "--set", f"model.context={context}", *flags, *CUDA]
        needed.append(int(re.search(r"needs about (\d+) MB", hslm(*words, env=scene, status=2).stderr)[1]))
    assert needed[1] < 2 * needed[0] and needed[2] < 2 * needed[1]


def test_f64_uses_tensor_cores_only_when_asked_to(stand_in):
    default_math, pedantic_math = 0, 1
    for asked, mode in [("false", pedantic_math), ("true", default_math)]:
        train(asked, SHORT | {"cuda.f64_tensor_cores": asked}, *CUDA, env={"STAND_IN_LOG": f"{asked}.log"})
        assert {amount for name, amount in calls(f"{asked}.log") if name == "gemm"} == {mode}
    assert "never reached" in train("f32", SHORT | {"cuda.f64_tensor_cores": "true", "precision": "f32"}, *CUDA).stderr


def test_a_study_s_local_jobs_each_take_their_own_gpu(stand_in):
    write_study(set={"backend": "cuda", "train.steps": 2}, candidate={"precision": "int8"}, seeds=[2])
    run_study(
        "--jobs", 2, env={"STAND_IN_DEVICES": "4", "STAND_IN_LOG": str(Path("log").resolve()), "SLURM_LOCALID": "3"}
    )
    chosen = re.findall(r"^device (\d)$", Path("log").read_text(), re.MULTILINE)
    assert chosen[:2] == ["3", "3"] and set(chosen[2:]) == {"0", "1"}  # the dry runs come one at a time


def test_any_gpu_that_the_build_has_code_for_is_taken(stand_in):
    train("run", {"train.steps": 0}, *CUDA, env={"STAND_IN_CAPABILITY": "70", "STAND_IN_BUILT_FOR": "70"})


def test_a_step_is_one_graph_between_small_copies(stand_in):
    train("run", {"train.steps": 5}, *CUDA, env={"STAND_IN_LOG": "log"})
    log = calls("log")
    names = [name for name, _ in log]
    assert names.count("begin_capture") == 1
    graphs = [at for at, name in enumerate(names) if name == "graph"]
    assert len(graphs) == 4
    assert "allocate" not in names[names.index("launch") :]
    between = [call for call in log[graphs[1] + 1 : graphs[2]] if call[0] != "wait"]
    assert [name for name, _ in between] == ["download"] * 2 + ["upload"] * 3
    assert sum(size for _, size in between) < 1000


def test_a_trace_has_the_ops_of_the_cpu(stand_in):
    ops = {}
    for backend in ["cpu", "cuda"]:
        train(backend, SHORT, "--backend", backend, "--trace", "3-3")
        lines = map(json.loads, Path(backend, "trace.jsonl").read_text().splitlines())
        ops[backend] = [line for line in lines if line["event"] == "op" and "shape" in line]
    assert len(ops["cpu"]) > 50
    for cpu, cuda in zip(ops["cpu"], ops["cuda"], strict=True):
        assert (cuda["name"], cuda["shape"], cuda["type"]) == (cpu["name"], cpu["shape"], cpu["type"])
        assert (cuda["min"], cuda["max"]) == pytest.approx((cpu["min"], cpu["max"]), rel=1e-9), cpu["name"]


def test_a_state_moves_between_back_ends(stand_in):
    train("cpu", SHORT | {"train.steps": 6})
    train("moved", SHORT | {"train.steps": 2}, *CUDA)
    resume("moved", {"train.steps": 4}, "--backend", "cpu")
    resume("moved", {"train.steps": 6}, *CUDA)
    assert [start["backend"] for start in events("moved", "start")] == ["cuda", "cpu", "cuda"]
    assert gap("moved", "cpu") < 1e-11


def test_generating_gives_the_text_of_the_cpu(stand_in):
    train("run")
    words = ["generate", "run", "--prompt", "abc", "--tokens", 15, "--documents", 99, "--json"]
    ids = json.loads(hslm(*words).stdout)["ids"]
    assert len(ids) == 15
    assert json.loads(hslm(*words, *CUDA).stdout)["ids"] == ids


@pytest.mark.parametrize("site", SUM_SITES)
def test_each_kind_of_sum_can_be_narrowed(stand_in, site):
    train("cpu", SHORT | LLAMA)
    train("narrow", SHORT | LLAMA | {f"numerics.sums.{site}": "f32"}, *CUDA)
    assert 1e-12 < gap("narrow", "cpu") < 1e-4


def test_rounding_follows_the_cpu_through_a_graph(stand_in):
    """Trits times scaled integers often add up to 0, where last bits would decide a ReLU; so linear layers get bf16."""
    formats = {f"numerics.round.{site}": "bf16" if site.startswith("linear") else "int8" for site in ROUND_SITES}
    changes = SHORT | formats | {"numerics.stochastic": "true"}
    train("cpu", changes)
    train("cuda", changes, *CUDA)
    assert gap("cuda", "cpu") < 1e-11


def test_tf32_is_used_only_when_asked_for(stand_in):
    changes = SHORT | {"precision": "f32", "model.quantizer": "none"}
    train("cpu", changes | {"cuda.tf32": "true"})
    train("off", changes, *CUDA)
    train("on", changes | {"cuda.tf32": "true"}, *CUDA, "--trace", 1)
    rounded = {line["op"] for line in trace("on") if line.get("format") == "tf32"}
    assert rounded == {"linear", "linear_backward", "weight_gradient"}
    assert gap("off", "cpu") < 2e-6 and 2e-5 < gap("on", "cpu") < 1e-2
    assert "cuda.tf32" in train("f64", {"cuda.tf32": "true"}, *CUDA, status=2).stderr
    wide = changes | {"cuda.tf32": "true", "numerics.sums.product": "f64"}
    assert "numerics.sums.product" in train("wide", wide, *CUDA, status=2).stderr


@pytest.mark.parametrize(
    ("scene", "words"),
    [({"STAND_IN_CAPABILITY": "75"}, "TF32 needs 8.0"), ({"NVIDIA_TF32_OVERRIDE": "0"}, "NVIDIA_TF32_OVERRIDE=0")],
)
def test_tf32_is_refused_where_it_would_do_nothing(stand_in, scene, words):
    changes = {"precision": "f32", "train.steps": 0}
    assert words in train("on", changes | {"cuda.tf32": "true"}, *CUDA, env=scene, status=2).stderr
    train("off", changes, *CUDA, env=scene)


def test_the_log_names_the_gpu_and_cublas(stand_in):
    train("run", {"train.steps": 0}, *CUDA)
    assert events("run", "start")[0]["isa"] == "sm_90 CPU stand-in, cuBLAS 13.1.2"


def test_a_diverged_step_changes_nothing(stand_in):
    changes = {"precision": "f32", "optimizer.name": "adamw", "optimizer.lr": 1e12, "checkpoint.every": 1}
    for backend in ["cpu", "cuda"]:
        assert "diverged" in train(backend, changes, "--backend", backend, status=1).stderr
    assert events("cuda", "end")[0]["step"] == events("cpu", "end")[0]["step"]
    hslm("eval", "cuda")


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ({"STAND_IN_DRIVER": "0"}, "needs an NVIDIA driver"),
        ({"STAND_IN_DRIVER": "12040"}, "supports CUDA 12.4, but hslm was built with CUDA 13.0"),
        ({"STAND_IN_DEVICES": "0"}, "shows no GPU"),
        ({"STAND_IN_CAPABILITY": "70"}, "no code for this GPU"),
        ({"STAND_IN_MEMORY": "1000000"}, "too little free memory"),
        ({"STAND_IN_MEMORY": "50000000"}, "MB of GPU memory, but 0 MB are available"),
        ({"STAND_IN_MEMORY": "350000000"}, "MB of GPU memory, but 16 MB are available"),
        ({"STAND_IN_BLAS_FULL": "1"}, "too little free memory"),
    ],
)
def test_what_is_missing_is_named(stand_in, scene, words):
    assert words in train("run", {}, *CUDA, env=scene, status=2).stderr
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        ("LAUNCH", 2, "too little free memory"),
        ("GRAPH", 2, "too little free memory"),
        ("LAUNCH", 36, "needs a newer NVIDIA driver"),
        ("LAUNCH", 209, "no code for this GPU"),
        ("LAUNCH", 222, "too old to compile this build's PTX"),
    ],
)
def test_what_is_found_missing_later_is_named_too(stand_in, call, code, words):
    assert words in train("run", SHORT, *CUDA, env={f"STAND_IN_{call}_ERROR": str(code)}, status=2).stderr


@pytest.mark.parametrize(
    ("launcher", "device"),
    [({}, 0), ({"SLURM_LOCALID": "2"}, 2), ({"SLURM_LOCALID": "0", "OMPI_COMM_WORLD_LOCAL_RANK": "5"}, 1)],
)
def test_a_launcher_s_rank_picks_the_gpu(stand_in, launcher, device):
    train("run", {"train.steps": 0}, *CUDA, env=launcher | {"STAND_IN_DEVICES": "4", "STAND_IN_LOG": "log"})
    assert calls("log")[0] == ("device", device)


def test_a_failing_gpu_spoils_no_state(stand_in):
    changes = SHORT | {"backend": "cuda", "checkpoint.best": "false"}
    train("start", changes | {"train.steps": 2})
    shutil.copytree("start", "whole")
    resume("whole", {"train.steps": 4}, "--quiet", env={"STAND_IN_LOG": "log"})
    names = [name for name, _ in calls("log")]
    in_step = names[: names.index("graph")].count("wait") + 1
    in_last_digest = names[: len(names) - names[::-1].index("download")].count("wait") + 1
    for wait in [5, in_step, in_step + 3, in_step + 4, in_last_digest - 1, in_last_digest]:
        shutil.copytree("start", run := f"failed-{wait}")
        result = resume(run, {"train.steps": 4}, "--quiet", env={"STAND_IN_FAIL_AT": str(wait)}, status=1)
        assert "the GPU failed" in result.stderr
        assert tensor_bytes(run) == tensor_bytes("whole" if wait == in_last_digest else "start")
        assert evals(run) == evals("whole")[: len(evals(run))]
        assert len(events(run, "end")) == 1


def check_gpu(*flags, **scene):
    command = [ROOT / "scripts" / "check-gpu", "--hslm", STAND_IN / "bin" / "hslm", "--small", "--out", "checked"]
    result = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=600, env=os.environ | scene)
    assert result.returncode == 1 and result.stdout.startswith(Path("checked/results.txt").read_text())
    return result.stdout


def test_the_gpu_script_runs_but_takes_no_stand_in_for_a_gpu(stand_in):
    printed = check_gpu()
    failed = [line for line in printed.splitlines() if line.startswith("FAILED") and "compute-sanitizer" not in line]
    assert len(failed) == 1 and "not a GPU" in failed[0], printed
    for check in ["int8 digest, chats", "int8 sampling", "audit", "f32 parity", "speed of 1 of", "f64 graph", "tf32"]:
        assert f"ok      {check}" in printed


def test_the_gpu_script_finds_a_gpu_that_computes_wrongly(stand_in):
    printed = check_gpu(STAND_IN_IDLE="1")
    for check in ["int8 digest, release", "int8 sampling", "audit", "f32 parity", "f64 parity"]:
        assert f"FAILED  {check}" in printed


def test_without_a_module_hslm_says_how_to_get_one(monkeypatch):
    Path("bin").mkdir()
    shutil.copy(BIN / "hslm", "bin")
    monkeypatch.setattr(conftest, "BIN", Path("bin").resolve())
    assert "built without CUDA" in train("run", {}, *CUDA, status=2).stderr
    Path("lib/hslm").mkdir(parents=True)
    Path("lib/hslm/cuda-f64.so").write_text("no library")
    message = train("run", {}, *CUDA, status=2).stderr
    assert "cannot load the cuda back end" in message and "LD_LIBRARY_PATH" in message


def test_the_real_module_seeks_no_library_in_the_working_folder():
    module = BIN.parent / "lib" / "hslm" / "cuda-f32.so"
    if not module.exists():
        pytest.skip("needs a build with nvcc")
    entries = subprocess.run(["readelf", "-d", module], capture_output=True, text=True, check=True).stdout
    for path in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", entries):
        assert all(folder.startswith("/") for folder in path.split(":")), path


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_the_real_module_loads_and_finds_no_driver(precision):
    has_driver = any(Path("/dev", name).exists() for name in ["nvidiactl", "dxg"])
    if has_driver or not (BIN.parent / "lib" / "hslm" / f"cuda-{precision}.so").exists():
        pytest.skip("needs a build with nvcc, on a machine with no NVIDIA driver")
    assert "NVIDIA driver" in train("run", {"precision": precision}, *CUDA, status=2).stderr
