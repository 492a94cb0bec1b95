"""scripts/layers.py, on small trees with one fault each."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT

SOUND = {
    "docs/architecture.md": "# A\n\n## Layers\n\n| `top/` | x |\n| `low/in/` | x |\n| `low/` | x |\n\n## B\n",
    "top/a.c": '#include "low/in/b.h"\ntypedef struct {\n    int x;\n} Top;\n',
    "low/in/b.h": '#include "low/c.h"\n',
    "low/c.h": "typedef int Low;\n",
}


def check(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return subprocess.run([sys.executable, ROOT / "scripts" / "layers.py", "."], capture_output=True, text=True)


def test_a_sound_tree_passes():
    assert check(SOUND).returncode == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"low/d.c": '#include "top/a.h"\n'}, "low/d.c includes top/a.h"),
        ({"low/d.c": '#include "low/in/b.h"\n'}, "low/d.c includes low/in/b.h"),
        ({"low/d.c": '#include "../top/a.h"\n'}, "low/d.c includes ../top/a.h"),
        ({"low/new/d.c": ""}, "low/new/ is not in the table"),
        ({"low/d.c": "typedef enum { A, B } Top;\n"}, "the type Top is defined in low/d.c and top/a.c"),
        ({"top/d.c": "typedef void Low(int x);\n"}, "the type Low"),
        ({f"top/{i}.c": "" for i in range(25)}, "top/ has 26 units"),
    ],
)
def test_each_fault_is_named(change, words):
    result = check(SOUND | change)
    assert result.returncode == 1 and words in result.stdout
