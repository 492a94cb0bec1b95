"""Small shared libraries that stand in for the system's, to bring about what this machine would never do."""

import shutil
import subprocess
from pathlib import Path

import pytest


def build_library(name, source):
    """Returns the absolute path of a library made from C source."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    path = Path("shims", name).absolute()
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-ldl"], input=source, text=True, check=True)
    return path


def preloading(source):
    """The environment in which a program gets these functions in place of the C library's."""
    return {"LD_PRELOAD": str(build_library("preloaded.so", source)), "ASAN_OPTIONS": "verify_asan_link_order=0"}
