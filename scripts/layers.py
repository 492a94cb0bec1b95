"""Checks the source against the table of folders in docs/architecture.md.

A file may include headers from its own folder and from the folders below it in that table. No folder may be missing
from the table or be crowded, and no two files may define a type of the same name.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

UNITS_MAX = 25
SOURCE_SUFFIXES = {".c", ".h", ".cu", ".cuh"}
TYPE_NAME = re.compile(
    r"""^\}\ (\w+);                          # the end of a struct or an enum
      | ^typedef\ [^(;\n]*?\b(\w+)(?:\[.*)?; # a typedef on one line
      | ^typedef\ [^(;\n]*?\b([A-Z]\w+)(?:\(|\ __attribute__) # a function or vector type""",
    re.MULTILINE | re.VERBOSE,
)


def folders_from_the_top(root: Path) -> list[Path]:
    page = (root / "docs" / "architecture.md").read_text()
    table = page.split("\n## Layers\n")[1].split("\n## ")[0]
    return [Path(name) for name in re.findall(r"^\| `([\w/]+)/` \|", table, re.MULTILINE)]


def faults(root: Path) -> Iterator[str]:
    order = folders_from_the_top(root)
    files = sorted(
        path.relative_to(root)
        for top in {folder.parts[0] for folder in order}
        for path in (root / top).rglob("*")
        if path.suffix in SOURCE_SUFFIXES
    )
    units: dict[Path, set[str]] = defaultdict(set)
    definers: dict[str, set[str]] = defaultdict(set)
    for file in files:
        text = (root / file).read_text()
        units[file.parent].add(file.stem)
        for match in TYPE_NAME.finditer(text):
            definers[match[match.lastindex or 0]].add(str(file))
        allowed = order[order.index(file.parent) :] if file.parent in order else order
        for header in re.findall(r'^\s*#\s*include "(.+)"', text, re.MULTILINE):
            if Path(header).parent not in allowed:
                yield f"{file} includes {header}, which is not in or below {file.parent}/"
    for folder in sorted({*units, *order}):
        if folder not in order:
            yield f"{folder}/ is not in the table of layers in docs/architecture.md"
        elif folder not in units:
            yield f"{folder}/ is in the table of layers, but has no source"
        elif len(units[folder]) > UNITS_MAX:
            yield f"{folder}/ has {len(units[folder])} units; split it by job, to at most {UNITS_MAX}"
    for name, places in sorted(definers.items()):
        if len(places) > 1:
            yield f"the type {name} is defined in {' and '.join(sorted(places))}"


def main() -> int:
    found = list(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]))
    print(*found, f"layers: {len(found)} faults", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
