"""Usage: tidy.py BUILD FILE...   Runs clang-tidy on each file once, on every core.

A kernel is compiled for several instruction sets, and one of them is enough to check. A file that
the build does not compile is checked against the public and private headers.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def commands(build: Path, files: list[Path]) -> list[dict[str, str]]:
    compiled = json.loads((build / "compile_commands.json").read_text())
    known = {Path(entry["file"]): entry for entry in compiled if "avx512" not in entry["command"]}
    plain = "cc -std=c11 -D_GNU_SOURCE -Iinclude -Isrc -c"
    return [
        known.get(file)
        or {"directory": str(Path.cwd()), "file": str(file), "command": f"{plain} {file}"}
        for file in files
    ]


def is_clean(database: str, file: Path) -> bool:
    run = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, file], capture_output=True, text=True, check=False
    )
    if run.returncode:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build, *files = (Path(word).resolve() for word in sys.argv[1:])
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(commands(build, files)))
        clean = sum(pool.map(lambda file: is_clean(database, file), files))
    print(f"clang-tidy: {clean} of {len(files)} files are clean")
    return clean != len(files)


if __name__ == "__main__":
    sys.exit(main())
