"""One run on several ranks, through the real mpirun. The ranks talk through shared memory, or over loopback."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import conftest
import pytest
from conftest import BIN, ROOT, hslm
from test_absurd_sizes import HAS_ASAN
from test_cuda import STAND_IN, calls
from training import (
    ENDLESS,
    TINY,
    evals,
    events,
    metadata,
    resume,
    rewrite_state,
    running,
    sets,
    snapshot,
    some_tokens,
    tensor_bytes,
    train,
    wait_until,
    write_tiny_project,
    write_tokens,
)

MODULE = Path("lib/hslm/mpi.so")
SHARDS = {"train.shards": 4, "train.batch": 7, "train.slice": 2}  # neither shards nor slices come out even
PTY_SHELL = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "1"}  # srun -n4 --pty bash
PMI2_SHELL = PTY_SHELL | {"PMI_JOBID": "7.0", "PMI_SIZE": "4"}

pytestmark = pytest.mark.usefixtures("tiny")


@pytest.fixture
def mpi(monkeypatch):
    if not (BIN.parent / MODULE).exists():
        pytest.skip("built without MPI")
    for line in (ROOT / "tests/support/open-mpi.env").read_text().splitlines():
        if not line.startswith("#"):
            monkeypatch.setenv(*line.split("=", 1))
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")  # or mpirun sleeps for two seconds after a failure
    monkeypatch.setenv("HWLOC_COMPONENTS", "-gl")  # which would look for X displays
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI leaks, from libraries that it then unloads
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


def trainer(out, changes=None, *words, tree=BIN.parent):
    return [tree / "bin/hslm-train", "--config", "tiny.json", "--out", out, *sets(SHARDS | (changes or {})), *words]


def resumer(run, changes=None, *words):
    return [BIN / "hslm-train", "--resume", run, *sets(changes), *words]


@contextlib.contextmanager
def job(*words):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with subprocess.Popen(["mpirun", *map(str, words)], stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()  # which takes the ranks along


def finish(process, status):
    output, errors = process.communicate(timeout=120)
    assert process.returncode == status, errors
    return subprocess.CompletedProcess(process.args, status, output, errors)


def mpirun(ranks, *words, status=0):
    with job("-n", ranks, *words) as process:
        return finish(process, status)


def the_error(result):
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("hslm: ")]
    return line


@contextlib.contextmanager
def endless_job(changes=None):
    """mpirun and the process ids of its two ranks, once they are under way."""
    note_id = ["sh", "-c", 'echo $$ > "id-$OMPI_COMM_WORLD_RANK"; exec "$@"', "sh"]
    with job("-n", 2, *note_id, *trainer("run", ENDLESS | (changes or {}), "--quiet")) as process:
        wait_until(lambda: len(evals("run")) >= 2, process)
        yield process, [int(Path(f"id-{rank}").read_text()) for rank in range(2)]


def assert_goes_on_as_an_unbroken_run():
    steps = {"train.steps": int(metadata("run")["step"]) + 3}
    resume("run", steps, "--quiet")
    train("unbroken", SHARDS | ENDLESS | steps, "--quiet")
    assert tensor_bytes("run") == tensor_bytes("unbroken")
    assert evals("run", every=5) == evals("unbroken", every=5)


def copy_of_hslm(module=None):
    tree = Path("copy").resolve()
    (tree / MODULE).parent.mkdir(parents=True)
    shutil.copytree(BIN, tree / "bin", symlinks=True)
    if module:
        (tree / MODULE).write_bytes(module)
    return tree


@pytest.mark.parametrize("precision", ["f32", "f64", "int8"])
def test_any_number_of_ranks_gives_the_bits_of_one_process(mpi, precision):
    changes = {"precision": precision}
    train("alone", SHARDS | changes, "--quiet")
    for ranks in [1, 2, 4]:
        result = mpirun(ranks, *trainer(run := f"on-{ranks}", changes, "--json"))
        assert tensor_bytes(run) == tensor_bytes("alone") and evals(run) == evals("alone")
        assert json.loads(result.stdout)["digest"] == events("alone", "end")[0]["digest"]
        assert result.stderr.count("steps 0 to 20") == result.stderr.count("A sample") == 1
        assert [start["ranks"] for start in events(run, "start")] == [ranks]
    train("one-shard", SHARDS | changes | {"train.shards": 1}, "--quiet")
    assert tensor_bytes("one-shard") != tensor_bytes("alone")  # so the order of the sum does show


def test_so_do_three_ranks_over_tcp_with_muon_rounding_and_fewer_windows_than_ranks(mpi, monkeypatch):
    changes = {"train.shards": 6, "model.arch": "llama", "optimizer.name": "muon", "eval.windows": 1}
    changes |= {"numerics.round.linear_input": "bf16", "numerics.round.gradient": "bf16", "numerics.stochastic": "true"}
    train("alone", SHARDS | changes, "--quiet")
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    mpirun(3, *trainer("run", changes))
    assert tensor_bytes("run") == tensor_bytes("alone") and evals("run") == evals("alone")


def test_a_state_resumes_on_another_number_of_ranks(mpi):
    train("whole", SHARDS, "--quiet")
    mpirun(4, *trainer("run", {"train.steps": 3}))
    resume("run", {"train.steps": 7}, "--quiet")
    mpirun(2, *resumer("run", {"train.steps": 20}))
    assert tensor_bytes("run") == tensor_bytes("whole") and evals("run", every=5) == evals("whole")
    assert [start["ranks"] for start in events("run", "start")] == [4, 1, 2]

    before = snapshot("run")
    assert mpirun(2, *trainer("run")).stderr.count("nothing to do") == 1
    assert snapshot("run") == before


@pytest.mark.parametrize("start", [["--init", "parent"], ["--resume", "parent"], ["--resume", "parent.t27s"]])
def test_ranks_start_from_another_run(mpi, start):
    train("parent", {"train.steps": 7}, "--quiet")
    hslm("export", "parent", "--format", "t27s", "--out", "parent.t27s")
    train("alone", SHARDS, *start, "--quiet")
    mpirun(2, *trainer("run", {}, *start))
    assert tensor_bytes("run") == tensor_bytes("alone") and evals("run") == evals("alone")


def test_ranks_make_one_default_folder_and_share_the_cpus(mpi, monkeypatch):
    Path("text.json").write_text(json.dumps(TINY | {"data": {"train": "notes.txt"}}))
    Path("notes.txt").write_text(" ".join(map(str, some_tokens(2000, seed=3))))
    words = ["--config", "text.json", *sets(SHARDS | {"train.steps": 1})]
    hslm("train", *words, "--out", "alone", "--quiet", env={"XDG_CACHE_HOME": "other-cache"})
    mpirun(2, BIN / "hslm-train", *words)
    (run,) = Path("runs").iterdir()
    assert evals(run) == evals("alone")
    assert events(run, "start")[0]["threads"] == max(1, events("alone", "start")[0]["threads"] // 2)
    mpirun(2, *trainer("chosen", {"train.steps": 0}, "--threads", 3))
    assert events("chosen", "start")[0]["working_threads"] == 3
    monkeypatch.delenv("HSLM_OVERSUBSCRIBE")
    mpirun(2, *trainer("capped", {"train.steps": 0}, "--threads", 1000))
    assert events("capped", "start")[0]["working_threads"] == events(run, "start")[0]["threads"]
    assert "Ranks" in hslm("compare", "alone", "capped", "--no-search").stdout
    assert "Ranks" not in hslm("compare", "alone", "alone", "--no-search").stdout


@pytest.mark.parametrize(("ranks", "shards"), [(2, 2), (4, 4), (2, 4)])
def test_the_bytes_that_a_rank_sends(mpi, monkeypatch, ranks, shards):
    """As Open MPI counts them, over the whole run. On two ranks a piece is larger than one of the module's messages."""
    changes = {"train.shards": shards, "train.steps": 2, "model.embed": 256, "model.hidden": 1600, "eval.windows": 2}
    changes |= {"checkpoint.best": "false"}
    counting = {"": "ob1,monitoring", "_monitoring_enable": "1", "_monitoring_enable_output": "3"}
    for name, value in (counting | {"_monitoring_filename": "sent"}).items():
        monkeypatch.setenv(f"OMPI_MCA_pml{name}", value)
    mpirun(ranks, *trainer("run", changes, "--quiet"))
    gradient = 8 * events("run", "start")[0]["parameters"]
    assert gradient / 2 > 4 << 20
    for rank in range(ranks):
        lines = [line.split() for line in Path(f"sent.{rank}.prof").read_text().splitlines()]
        per_step = sum(int(line[3]) for line in lines if line[:1] == ["E"]) / 2
        assert per_step == pytest.approx((shards / ranks + 1) * (ranks - 1) / ranks * gradient, rel=0.01)
        assert shards > ranks or per_step < 2 * gradient
    train("alone", SHARDS | changes, "--quiet")
    assert evals("run") == evals("alone")


@pytest.mark.parametrize(
    ("ranks", "words", "message"),
    [
        (3, [], "3 ranks cannot share train.shards (4)"),
        (2, ["--trace", 1], "--trace needs one process"),
        (2, ["--set", "optimizer.warmpu=1"], "optimizer.warmpu"),
    ],
)
def test_what_is_wrong_on_all_ranks_is_said_once(mpi, ranks, words, message):
    assert message in the_error(mpirun(ranks, *trainer("run", {}, *words), status=2))
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("out", "changes", "message"),
    [
        ("run", {"data.train": "other.tok"}, "its data.train is"),
        ("run", {"data.valid": "other.tok"}, "its data.valid is"),
        ("run", {"data.train": "/no/such.tok"}, "/no/such.tok"),
        ("run", {"precision": "f32"}, "rank 0 has precision"),
        ("other", {}, "its folder is other"),
    ],
)
def test_a_rank_with_another_run_is_refused_on_all(mpi, out, changes, message):
    write_tokens("other.tok", some_tokens(2000, seed=9))
    note_status = ["sh", "-c", '"$@"; echo $? > "status-$OMPI_COMM_WORLD_RANK"', "sh"]
    result = mpirun(1, *note_status, *trainer("run"), ":", "-n", 1, *note_status, *trainer(out, changes))
    assert the_error(result).startswith("hslm: rank 1: ") and message in the_error(result)
    assert [Path(f"status-{rank}").read_text() for rank in range(2)] == ["2\n", "2\n"]
    assert not Path("run").exists() and not Path("other").exists()


def test_a_rank_may_have_its_own_copy_of_the_data_but_no_other_state(mpi):
    write_tiny_project("elsewhere")
    words = [*trainer("run", {"train.steps": 3}), ":", "-n", 1, "-wdir", Path("elsewhere").resolve()]
    mpirun(1, *words, *trainer("run", {"train.steps": 3}))
    assert not Path("elsewhere/run").exists()

    words = [*trainer("run"), ":", "-n", 1, "-wdir", Path("elsewhere").resolve(), *trainer("run")]
    before = tensor_bytes("run")
    assert "rank 1: its state is of step 0" in the_error(mpirun(1, *words, status=2))
    shutil.copytree("run", "elsewhere/run")
    rewrite_state("elsewhere/run", before[:-8] + bytes(7) + b"\x3f")  # the last second moment
    assert "rank 1: its state is of step 3" in the_error(mpirun(1, *words, status=2))
    assert tensor_bytes("run") == before


def test_a_rank_of_another_build_is_refused(mpi):
    train("alone", {"train.steps": 0})
    commit = events("alone", "start")[0]["commit"].encode() + b"\0"
    other = b"x" + commit[1:]
    tree = copy_of_hslm((BIN.parent / MODULE).read_bytes().replace(commit, other))
    assert "from another build" in mpirun(2, *trainer("run", tree=tree), status=2).stderr
    (tree / "bin/hslm").write_bytes((BIN / "hslm").read_bytes().replace(commit, other))
    result = mpirun(1, *trainer("run"), ":", "-n", 1, *trainer("run", tree=tree), status=2)
    assert "rank 1: its hslm is" in the_error(result) and "numerics version" in the_error(result)


def test_ranks_whose_weights_drift_apart_fail_at_the_next_evaluation(mpi):
    faulty = [BIN.parent / "tests/hslm-faulty", "train", *trainer("run")[1:]]
    result = mpirun(1, *faulty, ":", "-n", 1, "env", "HSLM_FAULT=other_update", *faulty, status=1)
    assert "rank 1: its weights' digest is" in the_error(result)
    assert [event["step"] for event in evals("run")] == [0]


def test_a_study_on_several_ranks_is_refused():
    result = hslm("study", "--config", "studies/small.json", env={"OMPI_COMM_WORLD_SIZE": "2"}, status=2)
    assert "launcher" in result.stderr and not Path("runs").exists()


def test_a_folder_in_use_is_refused(mpi):
    with running("run", SHARDS):
        assert "in use" in the_error(mpirun(2, *resumer("run"), status=2))


@pytest.mark.parametrize("rank", [0, 1])
def test_when_a_rank_dies_the_job_ends_with_its_state_whole(mpi, rank):
    with endless_job({"checkpoint.every": 1}) as (process, ids):
        os.kill(ids[rank], signal.SIGKILL)
        finish(process, 128 + signal.SIGKILL)
    assert int(metadata("run")["step"]) >= 4 and not events("run", "end")
    assert_goes_on_as_an_unbroken_run()


def test_when_a_rank_fails_its_error_ends_the_job(mpi):
    shutil.copy("train.tok", "own.tok")
    changes = ENDLESS | {"checkpoint.every": 3}
    second = trainer("run", changes | {"data.train": "own.tok"})
    with job("-n", 1, *trainer("run", changes, "--quiet"), ":", "-n", 1, *second) as process:
        wait_until(lambda: len(evals("run")) >= 2, process)
        os.truncate("own.tok", 0)
        message = the_error(finish(process, 1))
    assert message.startswith("hslm: rank 1: ") and "own.tok" in message
    assert_goes_on_as_an_unbroken_run()


@pytest.mark.skipif(HAS_ASAN, reason="ASan needs terabytes of addresses")
def test_when_a_rank_runs_out_of_memory_the_job_ends(mpi):
    starved = ["env", "OMP_STACKSIZE=8G", "sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh"]
    words = trainer("run", {}, "--threads", 2)
    assert "out of memory" in the_error(mpirun(1, *words, ":", "-n", 1, *starved, *words, status=1))


def test_ranks_on_one_machine_divide_its_memory(mpi):
    huge = {"model.embed": 65536, "model.hidden": 65536, "model.blocks": 1024, "model.vsa": "false"}
    results = train("run", SHARDS | huge, status=2), mpirun(4, *trainer("run", huge), status=2)
    alone, each = (int(the_error(result).partition(" MB are available")[0].split()[-1]) for result in results)
    assert each < alone / 2  # a quarter, but other processes come and go


def test_when_rank_0_cannot_write_all_end(mpi):
    assert "tiny.json" in the_error(mpirun(2, *trainer("tiny.json/run"), status=1))


@pytest.mark.parametrize(("rank", "number"), [(1, signal.SIGINT), (0, signal.SIGTERM)])
def test_signals_to_one_rank_count_for_all(mpi, rank, number):
    with endless_job() as (process, ids):
        os.kill(ids[rank], signal.SIGUSR1)
        wait_until(lambda: metadata("run")["step"] != "0", process)
        os.kill(ids[rank], number)
        finish(process, 128 + number)
    (end,) = events("run", "end")
    assert (end["status"], end["step"]) == ("interrupted", int(metadata("run")["step"]))
    assert_goes_on_as_an_unbroken_run()


def test_mpirun_passes_on_a_request_to_save_and_to_stop(mpi, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "2")
    with endless_job({"eval.every": 100, "checkpoint.keep": 9}) as (process, _):
        process.send_signal(signal.SIGUSR1)
        wait_until(lambda: metadata("run")["step"] != "0", process)
        process.send_signal(signal.SIGINT)
        finish(process, 1)
    (end,) = events("run", "end")
    assert (end["status"], end["step"]) == ("interrupted", int(metadata("run")["step"]))
    assert len(list(Path("run").glob("state-*"))) == 1  # though each rank was asked


def test_ranks_save_by_the_clock(mpi):
    mpirun(2, *trainer("run", {"train.steps": 3, "checkpoint.seconds": 1e-9, "checkpoint.keep": 9}))
    assert sorted(path.name for path in Path("run").glob("state-*")) == ["state-1.safetensors", "state-2.safetensors"]


def test_ranks_diverge_as_one_process_does(mpi):
    changes = {"precision": "f32", "optimizer.name": "adamw", "optimizer.lr": 1e12, "checkpoint.every": 1}
    message = the_error(train("run", SHARDS | changes, status=1))
    os.rename("run", "alone")
    assert the_error(mpirun(2, *trainer("run", changes), status=1)) == message
    assert events("run", "end")[0]["status"] == "diverged" and tensor_bytes("run") == tensor_bytes("alone")


@pytest.fixture
def gpus(mpi, monkeypatch):
    """A tree with both the MPI module and the CUDA stand-in, which shows two GPUs."""
    if not (STAND_IN / "bin" / "hslm").exists():
        pytest.skip("built with HSLM_CUDA=OFF, or with no C++ compiler")
    tree = copy_of_hslm((BIN.parent / MODULE).read_bytes())
    shutil.copytree(STAND_IN / "lib", tree / "lib", dirs_exist_ok=True)
    monkeypatch.setattr(conftest, "BIN", tree / "bin")
    monkeypatch.setenv("STAND_IN_DEVICES", "2")
    return tree


def test_each_rank_takes_a_gpu_and_replays_its_graphs(gpus):
    changes = {"backend": "cuda", "precision": "f32", "train.steps": 4}
    train("alone", SHARDS | changes, "--quiet")
    words = trainer("run", changes, "--quiet", tree=gpus)
    mpirun(1, "env", "STAND_IN_LOG=log-0", *words, ":", "-n", 1, "env", "STAND_IN_LOG=log-1", *words)
    assert tensor_bytes("run") == tensor_bytes("alone") and evals("run") == evals("alone")
    for rank in range(2):
        log = calls(f"log-{rank}")
        names = [name for name, _ in log]
        assert log[0] == ("device", rank)
        assert (names.count("begin_capture"), names.count("graph")) == (3, 3 * 3)  # two shards, and the update
        assert "allocate" not in names[names.index("launch") :]

    waits = names[: names.index("graph")].count("wait")
    words = trainer("failed", changes | {"checkpoint.every": 1}, "--quiet", tree=gpus)
    result = mpirun(1, *words, ":", "-n", 1, "env", f"STAND_IN_FAIL_AT={waits + 1}", *words, status=1)
    assert "rank 1: " in the_error(result) and "the GPU failed" in the_error(result)
    train("one-step", SHARDS | changes | {"train.steps": 1}, "--quiet")
    assert tensor_bytes("failed") == tensor_bytes("one-step")


def test_unlike_gpus_are_refused(gpus):
    words = trainer("run", {"backend": "cuda"}, tree=gpus)
    result = mpirun(1, *words, ":", "-n", 1, "env", "STAND_IN_CAPABILITY=80", *words, status=2)
    assert "rank 1: its isa is sm_80" in the_error(result)


@pytest.mark.parametrize(
    "launcher",
    [
        {"SLURM_NTASKS": "4", "SLURM_PROCID": "0"},  # a batch script
        {"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"},  # srun -n1
        PMI2_SHELL | {"SLURM_STEP_ID": "1", "SLURM_STEP_NUM_TASKS": "1"},  # srun -n1 from that shell
        {"SLURM_STEP_NUM_TASKS": "4", "OMPI_COMM_WORLD_SIZE": "1"},
        {"OMPI_COMM_WORLD_SIZE": "4", "HSLM_ALONE": "1"},
    ],
)
def test_a_single_process_under_a_launcher_needs_no_mpi(monkeypatch, launcher):
    monkeypatch.setattr(conftest, "BIN", copy_of_hslm() / "bin")
    train("run", {"train.steps": 0}, env=launcher)
    assert events("run", "start")[0]["ranks"] == 1


@pytest.mark.parametrize(
    ("launcher", "module", "message"),
    [
        ({"OMPI_COMM_WORLD_SIZE": "2"}, None, "built without MPI"),
        ({"PMI_SIZE": "2"}, b"no library", "cannot load the MPI module"),
        ({"SLURM_STEP_NUM_TASKS": "2", "PMIX_RANK": "0"}, None, "built without MPI"),
        ({"SLURM_STEP_NUM_TASKS": "2"}, None, "--mpi=pmix"),
    ],
)
def test_several_processes_that_cannot_meet_are_refused(monkeypatch, launcher, module, message):
    monkeypatch.setattr(conftest, "BIN", copy_of_hslm(module) / "bin")
    error = the_error(train("run", env=launcher, status=2))
    assert message in error and "HSLM_ALONE=1" in error
    assert not Path("run").exists()


def test_so_are_those_that_mpi_counts_otherwise(mpi):
    assert "MPI counts 1" in the_error(mpirun(1, "env", "OMPI_COMM_WORLD_SIZE=2", *trainer("run"), status=2))


def as_task(launcher, *, leads_session, name="sh", parent="hidden"):
    """Runs hslm from a shell that stands for the process that Slurm started. `parent` is the title of its parent."""
    script = ["sh", "-c", 'SLURM_TASK_PID=$$ "$@"; exit', name]
    if not leads_session:
        script = ["sh", "-c", '"$@"; exit', parent, *script]
    command = [*script, *trainer("run", {"train.steps": 0}, tree=copy_of_hslm())]
    environment = os.environ | launcher
    return subprocess.run(command, env=environment, start_new_session=leads_session, capture_output=True, text=True)


@pytest.mark.parametrize("launcher", [PTY_SHELL, PMI2_SHELL])
@pytest.mark.parametrize("task", [{"leads_session": True}, {"leads_session": False, "name": "job7/slurm_script"}])
def test_a_run_is_alone_in_the_shell_of_srun_pty_and_in_a_batch_job_sent_from_it(launcher, task):
    assert as_task(launcher, **task).returncode == 0
    assert events("run", "start")[0]["ranks"] == 1


@pytest.mark.parametrize(
    ("inherited", "message"),
    [
        ({}, "--mpi=pmix"),
        ({"PMI_JOBID": "7.0", "PMI_SIZE": "1"}, "--mpi=pmix"),
        ({"PMIX_NAMESPACE": "slurm.pmix.7.0", "PMIX_RANK": "0"}, "--mpi=pmix"),
        ({"PMI_JOBID": "7.1", "PMI_SIZE": "2"}, "built without MPI"),  # these two are the new step's own
        ({"PMIX_NAMESPACE": "slurm.pmix.7.1", "PMIX_RANK": "0"}, "built without MPI"),
    ],
)
def test_the_tasks_of_an_srun_from_that_shell_share_a_run(inherited, message):
    result = as_task(PTY_SHELL | {"SLURM_STEP_ID": "1", "SLURM_STEP_NUM_TASKS": "2"} | inherited, leads_session=False)
    assert result.returncode == 2 and "2 processes share this run" in result.stderr and message in result.stderr


def test_so_do_those_of_mpich_in_that_shell():
    result = as_task(PMI2_SHELL | {"PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}, leads_session=True)
    assert result.returncode == 2 and "PMI_SIZE says that 2 processes" in result.stderr


@pytest.mark.parametrize(("step", "status"), [("batch", 0), ("0", 2)])
def test_a_batch_script_may_start_itself_as_the_tasks_of_a_step(step, status):
    task = {"leads_session": False, "name": "job7/slurm_script", "parent": f"slurmstepd: [7.{step}]"}
    result = as_task({"SLURM_STEP_NUM_TASKS": "2"}, **task)
    assert result.returncode == status and ("2 processes share this run" in result.stderr) == bool(status)
