"""tidy_database.py BUILD FOLDER writes one host compiler's command for each source to FOLDER.

It prints the sources. The CUDA backend's are absent if the build has no CUDA.
"""

import json
import re
import sys
from itertools import chain
from pathlib import Path


def each_source(entry: dict[str, str]) -> list[dict[str, str]]:
    """The command for each of the sources that a unity build compiles together."""
    joined = entry["file"]
    if "/Unity/" not in joined:
        return [entry]
    sources = re.findall(r'#include "(.+)"', Path(joined).read_text())
    return [
        entry | {"file": source, "command": entry["command"].replace(joined, source)}
        for source in sources
    ]


def main() -> None:
    build, folder = map(Path, sys.argv[1:])
    commands: dict[str, dict[str, str]] = {}
    entries = json.loads((build / "compile_commands.json").read_text())
    for entry in chain.from_iterable(map(each_source, entries)):
        if " -x cu " in entry["command"] or "cmake_pch" in entry["file"]:
            continue
        # Clang cannot read GCC's precompiled headers, and without them a missing include shows.
        entry["command"] = re.sub(
            r" -Winvalid-pch| -include \S+cmake_pch.hxx", "", entry["command"]
        )
        # The CPU's kernels differ with the instruction set, so each of their builds is read.
        is_per_isa = "/cpu/kernels/" in entry["file"]
        commands.setdefault(entry["command"] if is_per_isa else entry["file"], entry)
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    print(*sorted({entry["file"] for entry in commands.values()}), sep="\n")


if __name__ == "__main__":
    main()
