"""Installs conda-forge's libduckdb in a folder, for the tests of Parquet.

Debian has no package of it, and the library in DuckDB's wheel cannot be loaded without Python. rattler is a conda
client that pip can install.
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def get_duckdb(folder: str) -> None:
    packages = await solve(["conda-forge"], ["libduckdb >=1.3"], virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(get_duckdb(sys.argv[1]))
