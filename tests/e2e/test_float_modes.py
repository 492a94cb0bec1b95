"""Neither a library that changes the CPU's floating-point modes, nor a flag such as -ffast-math, changes a result."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT
from training import evals, tensor_bytes, train

pytestmark = [pytest.mark.usefixtures("tiny"), pytest.mark.skipif(not shutil.which("cc"), reason="no compiler")]

# It spoils the modes of OpenMP's threads at the start, and those of the caller whenever a library is loaded.
SPOILER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>

static void spoil(void)
{
#if defined(ROUND_UP)
    fesetround(FE_UPWARD);
#endif
#if defined(FLUSH) && defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(FLUSH)
    __asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24));
#endif
}

__attribute__((constructor)) static void at_start(void)
{
#pragma omp parallel num_threads(3)
    spoil();
}

void *dlopen(const char *name, int flags)
{
    void *library = ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
    spoil();
    return library;
}

#if defined(FOR_GOOD)
int fesetenv(const fenv_t *modes) { return 0; }
#endif
"""


def preloaded(*macros):
    Path("spoiler.c").write_text(SPOILER)
    flags = ["-shared", "-fPIC", "-fopenmp", *(f"-D{macro}" for macro in macros)]
    subprocess.run(["cc", *flags, "spoiler.c", "-o", "spoiler.so", "-lm", "-ldl"], check=True)
    return {"LD_PRELOAD": str(Path("spoiler.so").resolve()), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("backend", ["cpu", "openblas"])
def test_a_library_that_changes_the_modes_changes_no_bit(backend):
    changes = {"backend": backend, "precision": "f32", "train.steps": 3}
    train("clean", changes, "--threads", 3)
    train("spoiled", changes, "--threads", 3, env=preloaded("FLUSH", "ROUND_UP"))
    assert tensor_bytes("spoiled") == tensor_bytes("clean") and evals("spoiled") == evals("clean")


@pytest.mark.parametrize("macro", ["FLUSH", "ROUND_UP"])
def test_modes_that_cannot_be_put_right_are_refused(macro):
    assert "could not be undone" in train("run", env=preloaded(macro, "FOR_GOOD"), status=2).stderr
    assert not Path("run").exists()


@pytest.mark.skipif(not shutil.which("cmake"), reason="no CMake")
def test_inexact_flags_reach_neither_the_compiler_nor_the_linker():
    """scripts/check-bits builds with such flags, and checks the bits."""
    flags = {"CFLAGS": "-Ofast -ffast-math -DKEPT -ffinite-math-only", "LDFLAGS": "-funsafe-math-optimizations"}
    options = ["-DHSLM_TESTS=OFF", "-DHSLM_CUDA=OFF", "-DHSLM_MPI=OFF", "-DCMAKE_C_FLAGS_RELEASE=-ffp-contract=fast"]
    subprocess.run(
        ["cmake", "-G", "Unix Makefiles", "-S", ROOT, "-B", ".", *options], env=os.environ | flags, check=True
    )
    commands = [entry["command"] for entry in json.loads(Path("compile_commands.json").read_text())]
    for words in map(str.split, [*commands, Path("cli/CMakeFiles/hslm.dir/link.txt").read_text()]):
        assert {"-O3", "-DKEPT"} <= set(words)
        assert not {"-Ofast", "-ffast-math", "-ffinite-math-only", "-ffp-contract=fast", flags["LDFLAGS"]} & set(words)


def test_one_that_gets_past_cmake_stops_the_build():
    command = ["cc", "-fsyntax-only", "-I", ROOT, ROOT / "base/math/float_modes.c"]
    subprocess.run(command, check=True)
    assert "would change the results" in subprocess.run([*command, "-Ofast"], capture_output=True, text=True).stderr
