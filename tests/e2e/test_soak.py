"""A short soak, and what the long one has found."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BIN, ROOT
from training import resume, tensor_bytes, train

TROUBLES = ["kills", "interrupts", "full-disks", "damages", "renames", "edits"]


@pytest.mark.parametrize(
    ("counts", "seen"),
    [
        ({"kills": 8, "interrupts": 2, "damages": 2}, "SIGKILL in the middle of a save"),
        ({"full-disks": 4}, "full disk at "),
        ({"renames": 4}, "renames of a live run"),
        ({"edits": 6}, "with its time set back"),
    ],
)
def test_a_short_soak_loses_nothing(counts, seen):
    words = [f"--{trouble}={counts.get(trouble, 0)}" for trouble in TROUBLES]
    command = [sys.executable, ROOT / "scripts" / "soak", "--hslm", BIN / "hslm", *words]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": os.getcwd()})
    if "cannot mount a private disk" in result.stderr:
        pytest.skip("this user may not mount a tmpfs")
    assert result.returncode == 0, result.stderr
    assert seen in result.stdout and "Nothing was lost" in result.stdout


def test_advice_passes_over_a_second_name_of_the_damaged_state(tiny):
    train("run", {"checkpoint.every": 8})
    whole, state = tensor_bytes("run"), Path("run/state.safetensors")
    os.link(state, "run/state-20.safetensors")  # as a kill in the middle of the next save leaves it
    state.write_bytes(state.read_bytes()[:-1])
    message = resume("run", status=2).stderr
    assert "run/state-16.safetensors is kept" in message
    for name in re.search("move (.+) away", message)[1].split(" and "):
        Path("run", name).unlink()
    resume("run")
    assert tensor_bytes("run") == whole
