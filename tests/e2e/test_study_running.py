"""Stopping and going on, timing, parallel jobs and launchers."""

import contextlib
import fcntl
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import BIN, hslm
from scipy import stats
from studies import events, read, read_json, run_study, script, study, write_study, write_tokens

REPORTS = ["verdict.json", "report.md", "report.html"]
TIMED = {"seeds": [2], "timing": {"rounds": 2}, "rule": {"min_speedup": 1e-6}}
ENDLESS = {"threads": 1, "train.steps": 10**9, "eval.every": 1000, "checkpoint.every": 10**9}
RUNS = ["control-2", "candidate-2"]


def start(*flags, out="out", stderr=subprocess.DEVNULL):
    command = [BIN / "hslm", "study", "--config", "trial.json", "--out", out, *flags]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, start_new_session=True)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def losses(folder):
    runs = read(f"{folder}/verdict.json")["runs"]
    evaluations = [event for run in runs for event in events(f"{folder}/{run['arm']}-{run['seed']}", "eval")]
    return runs, [(event["step"], event["valid_full_loss"], event["digest"]) for event in evaluations]


def footprint(folder):
    """The size of every file, which changes whenever the study does something."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                sizes[parent, name] = os.stat(os.path.join(parent, name)).st_size
    return sizes


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_study_killed_at_any_moment_ends_on_the_same_losses(jobs):
    settings = {"threads": 1, "checkpoint.every": 7}
    write_study(candidate={"precision": "f32"}, twin=True, set=settings, timing={"rounds": 1})
    run_study(out="unbroken")
    generator, kills = random.Random(jobs), 0
    while True:
        process = start("--jobs", jobs)
        for _ in range(generator.randrange(1, 4 + 4 * kills)):  # later each time, so that the study ends
            seen = footprint("out")
            wait_for(lambda seen=seen, process=process: process.poll() is not None or footprint("out") != seen)
        if process.poll() is None:
            (os.killpg if kills % 2 else os.kill)(process.pid, signal.SIGKILL)  # with and without its runs
        if process.wait() == 0:
            break
        assert process.returncode == -signal.SIGKILL
        kills += 1
    assert kills >= 2
    assert losses("out") == losses("unbroken")


def test_a_signal_saves_the_runs_and_a_second_study_is_refused():
    write_study(set=ENDLESS)
    process = start("--jobs", "2")
    try:
        for run in RUNS:
            wait_for(Path("out", run, "loss.svg").exists)
        assert "in use" in run_study(status=2).stderr
    finally:
        process.send_signal(signal.SIGINT)
    assert process.wait() == 128 + signal.SIGINT
    for run in RUNS:
        assert events(f"out/{run}", "end")[-1]["status"] == "interrupted"
        assert Path("out", run, "state.safetensors").exists()


def test_a_lock_that_is_about_to_go_is_waited_for():
    write_study(seeds=[2])
    os.mkdir("out")
    with open("out/.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
    assert process.wait() == 0


def logging_launcher(extra=""):
    return [script("launch", f'[ -e out/study.json ] || exit 9\necho "$*" >>calls\necho banner\n{extra}\nexec "$@"')]


def test_timing_comes_last_in_turns_and_can_wait():
    verdict = study("--skip-timing", "--jobs", 2, **TIMED, launcher=logging_launcher())
    assert verdict["verdict"] == "INCONCLUSIVE" and verdict["speedup"]["low"] is None
    Path("calls").unlink()
    run_study("--check", "--jobs", 2)
    arms = [Path(line.split()[3]).stem for line in Path("calls").read_text().splitlines()]
    assert arms == ["control-timing", "candidate-timing", "candidate-timing", "control-timing"] * 2

    rounds = [[math.log(block["tok_per_s"]) for block in blocks] for blocks in read("out/timing.json")["rounds"]]
    expected = stats.ttest_1samp([(b + c - a - d) / 2 for a, b, c, d in rounds], 0).confidence_interval()
    speedup = read("out/verdict.json")["speedup"]
    assert (speedup["low"], speedup["high"]) == pytest.approx([math.exp(end) for end in expected], rel=1e-6)


def test_speed_is_not_compared_across_unlike_machines():
    other = """[ "$2" = train ] && case "$4" in *candidate*)
        "$@" && sed -i 's/"cpu":"/&other /' "$6/metrics.jsonl"; exit;; esac"""
    verdict = study(**TIMED, launcher=logging_launcher(other))
    assert verdict["verdict"] == "INCONCLUSIVE"
    assert verdict["speedup"] == {"mean": None, "low": None, "high": None}
    assert "unlike machines" in " ".join(verdict["warnings"])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_speed_is_not_compared_where_one_arm_starts_fewer_threads(monkeypatch):
    monkeypatch.delenv("HSLM_OVERSUBSCRIBE")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    confined = f'case "$4" in *control*) taskset -cp {min(os.sched_getaffinity(0))} $$ >&2;; esac'
    verdict = study(**TIMED, set=None, launcher=logging_launcher(confined))
    assert [events(f"out/{run}", "start")[0]["threads"] for run in RUNS] == [2, 2]
    assert verdict["round_speedups"] == [None, None]


def test_speed_is_not_compared_across_unequal_shares_of_a_machine():
    uneven = 'case "$4" in *candidate*) export OMP_NUM_THREADS=2;; *) export OMP_NUM_THREADS=1;; esac'
    verdict = study(**TIMED, set=None, launcher=logging_launcher(uneven))
    assert [events(f"out/{run}", "start")[0]["threads"] for run in RUNS] == [1, 2]
    assert verdict["round_speedups"] == [None, None]
    assert "unlike machines" in " ".join(verdict["warnings"])


# Takes signals as srun does: any of them ends the wait in the queue; later SIGUSR1 is passed on, and the others kill.
LIKE_SRUN = """
import os, signal, subprocess, sys
heeded = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, heeded | {signal.SIGCHLD})
if sys.argv[-3].endswith("control-3"):
    open("queued", "w").close()
    sys.exit(f"left the queue on {signal.sigwait(heeded).name}")
unblock = lambda: signal.pthread_sigmask(signal.SIG_SETMASK, [])
task = subprocess.Popen(sys.argv[1:], start_new_session=True, preexec_fn=unblock)
with open(os.path.basename(sys.argv[-3]) + ".pid", "w") as file:
    print(task.pid, file=file)
while task.poll() is None:
    number = signal.sigwait(heeded | {signal.SIGCHLD})
    if number != signal.SIGCHLD:
        task.send_signal(number if number == signal.SIGUSR1 else signal.SIGKILL)
sys.exit(task.returncode)
"""


def saved_step(run):
    return read_json(hslm("inspect", f"out/{run}/state.safetensors", "--json"))["step"]


@pytest.fixture
def launched_study():
    """Two runs that have trained past their only state, and a third in the queue. Gives the study and the runs' ids."""
    Path("srun.py").write_text(LIKE_SRUN)
    write_study(set=ENDLESS | {"eval.every": 20}, launcher=[sys.executable, "-S", "srun.py"])
    process = start("--jobs", "3", stderr=subprocess.PIPE)
    try:
        wait_for(Path("queued").exists)
        for run in RUNS:
            wait_for(Path("out", run, "loss.svg").exists)
            wait_for(lambda run=run: '"step":20,' in Path("out", run, "metrics.jsonl").read_text())
        yield process, [int(Path(f"{run}.pid").read_text()) for run in RUNS]
    finally:
        process.terminate()
        process.communicate()


def check_all_saved_and_gone(tasks):
    assert all(saved_step(run) >= 20 for run in RUNS)
    assert not any(Path(f"/proc/{task}").exists() for task in tasks)
    assert "left the queue on SIGTERM" in Path("out/logs/control-3.log").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_launched_runs_save_before_their_launcher_ends_them(launched_study, number):
    process, tasks = launched_study
    os.killpg(process.pid, number)
    assert process.wait() == 128 + number
    check_all_saved_and_gone(tasks)


def test_a_request_to_save_spares_the_queue_and_a_cancelled_run_stops_the_study(launched_study):
    process, tasks = launched_study
    process.send_signal(signal.SIGUSR1)
    wait_for(lambda: all("saved at step" in Path(f"out/logs/{run}.log").read_text() for run in RUNS))
    os.kill(tasks[0], signal.SIGTERM)
    assert process.wait() == 1
    message = process.stderr.read().decode()
    assert "control-2 was stopped from outside" in message and "The same command with --out out goes on" in message
    check_all_saved_and_gone(tasks)


def test_a_launcher_may_label_lines_and_print_its_own():
    chatter = """echo '{"job": 7}'; echo 'nodes {a, b}' >&2; "$@" | sed 's/^/0: /'; echo 'used {1 s}'"""
    study(seeds=[2], launcher=[script("launch", chatter)])
    write_study(seeds=[2])
    run_study(out="local")
    assert losses("out") == losses("local")


@pytest.mark.parametrize(
    "body",
    [
        pytest.param('cd / && exec sh -c "$*"', id="joins its words, as ssh does"),
        pytest.param('case "$*" in *" eval "*) "$@" & "$@" & esac; "$@" && wait', id="starts several tasks"),
        pytest.param('exec "$@" >/dev/null', id="drops the output"),
    ],
)
def test_a_launched_evaluation_leaves_its_result_in_a_file(body):
    write_study(seeds=[2])
    run_study(out="local")
    study(seeds=[2], launcher=[script("launch", body)])
    assert losses("out") == losses("local")
    Path("out/control-2/final.json").unlink()
    run_study()
    assert losses("out") == losses("local")


def test_an_earlier_result_does_not_stand_in_for_a_missing_one():
    study(seeds=[2], launcher=["env"])
    Path("out/control-2/final.json").unlink()
    write_study(seeds=[2], launcher=["true"])
    assert "control-2.result: the command ended well, but printed no JSON" in run_study(status=1).stderr


def test_a_missing_launcher_is_named_and_leaves_no_folder():
    write_study(launcher=["no-such-srun", "-n1"])
    message = run_study(status=2).stderr
    assert "cannot start no-such-srun" in message and "change the study's launcher" in message
    assert not Path("out").exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("bind", ["false", "true"])
def test_parallel_runs_get_their_own_cores_and_share_of_threads(bind):
    build = script("build", '[ "$1" = train ] && grep Cpus_allowed: /proc/$$/status >"$3.cpus"\nexec "$HSLM" "$@"')
    write_study(seeds=[2], set={"executable": build})
    run_study("--jobs", 2, env={"OMP_NUM_THREADS": "4", "OMP_PROC_BIND": bind})
    masks = []
    for run in RUNS:
        masks.append(int(Path(f"out/logs/{run}.json.cpus").read_text().split()[1].replace(",", ""), 16))
        assert events(f"out/{run}", "start")[0]["threads"] == 2
    assert masks[0] & masks[1] == 0
    assert masks[0] | masks[1] == sum(1 << cpu for cpu in os.sched_getaffinity(0))


def test_an_arm_gets_the_threads_that_it_claims(monkeypatch):
    monkeypatch.delenv("HSLM_OVERSUBSCRIBE")
    threads = os.cpu_count() + 1
    write_study(seeds=[2], set={"threads": threads})
    run_study("--jobs", 2)
    assert [events(f"out/{run}", "start")[0]["working_threads"] for run in RUNS] == [threads, threads]


@pytest.mark.parametrize("flag", [False, True])
def test_threads_pass_a_launcher_that_drops_the_environment(flag):
    threads = os.cpu_count() + 1
    own = {} if flag else {"threads": threads}
    launcher = script("launch", 'unset HSLM_OVERSUBSCRIBE; exec sh -c "$*"')
    write_study(seeds=[2], set={"train.steps": 2}, control=own, candidate={"threads": 1}, launcher=[launcher])
    run_study("--jobs", 2, "--threads", threads if flag else 1)
    assert [events(f"out/{run}", "start")[0]["working_threads"] for run in RUNS] == [threads, 1]


def rebuild():
    """Other bytes that run the same."""
    shutil.copy(BIN / "hslm", "next")
    with open("next", "ab") as file:
        file.write(os.urandom(8))
    os.replace("next", "build")


def test_reports_are_made_again_from_the_folder_alone():
    rebuild()
    study(**TIMED, candidate={"executable": "build"})
    before = [Path("out", report).read_text() for report in REPORTS]
    rebuild()
    for path in [*Path("out").glob("*/*.safetensors"), *Path().glob("*.tok"), *(Path("out", r) for r in REPORTS)]:
        path.unlink()
    assert "another build" in run_study().stderr
    assert before == [Path("out", report).read_text() for report in REPORTS]


def test_an_arm_that_mixes_builds_is_flagged():
    rebuild()
    study("--skip-timing", **TIMED, candidate={"executable": "build"})
    rebuild()
    run_study()
    verdict = read("out/verdict.json")
    assert [len(verdict["arms"][arm]["binary_sha256"]) for arm in ("control", "candidate")] == [1, 2]
    assert "candidate's executable changed" in " ".join(verdict["warnings"])


def test_changed_data_or_a_changed_run_stops_the_study():
    study(seeds=[2])
    hslm("train", "--resume", "out/control-2", "--set", "train.steps=41")
    assert "train.steps" in run_study(status=1).stderr
    shutil.rmtree("out/control-2")
    write_tokens("train.tok", 3000, seed=8)
    assert "tokens have changed" in run_study(status=2).stderr
