"""Fails if an include points against the layers of docs/design.md: check_layers.py [ROOT]."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

BACKEND = "backends/*"  # any one of them, which may not use the others
# Each part may use those that it lists, and whatever they may use. A backend has to be listed.
MAY_USE = {
    "enginebench": [],
    "examples": ["enginebench"],
    "core": ["enginebench"],
    "core/graph": ["core"],
    "core/backend.h": ["core/graph"],
    "core/passes": ["core/backend.h"],
    "core/training": ["core/graph"],
    BACKEND: ["core/passes"],
    "models": ["core/training"],
    "models/zoo": ["models"],
    "runtime/host": ["core/backend.h", BACKEND],
    "runtime/files": ["runtime/host"],
    "runtime/formats": ["runtime/files", "models"],
    "runtime/data": ["runtime/formats"],
    "runtime/onnx": ["runtime/formats"],
    "runtime/devices": ["runtime/files", BACKEND],
    "runtime/replicas": ["runtime/devices", BACKEND],
    "runtime/training": [
        "runtime/data",
        "runtime/onnx",
        "runtime/replicas",
        "core/passes",
        "models/zoo",
    ],
    "runtime/api": ["runtime/training"],
    "tools/results": ["runtime/training"],
    "tools/verify": ["runtime/training", BACKEND],
    "tools/doctor": ["tools/results", BACKEND],
    "tools/score": ["tools/results", "tools/verify"],
    "tools/report": ["tools/doctor", "tools/score"],
    "tools/cli": ["tools/report"],
    "python": ["tools/cli"],
    "tools/packaging": ["tools/cli"],
    "tools/simulator": ["models/zoo", BACKEND, "core/passes"],
    "tools/peers": ["tools/cli"],
}
TOP_FOLDERS = sorted({part.split("/")[0] for part in MAY_USE})
# Where the headers of each library may be included, by the start of their path.
LIBRARIES = {
    r"fmt/": ("core/", "backends/", "models/", "runtime/", "tools/", "python/"),
    r"nlohmann/": ("runtime/", "tools/", "python/"),
    r"nanobind/": ("python/",),
    r"omp\.h|oneapi/dnnl|dnnl|\w+intrin\.h|arm_neon\.h": ("backends/cpu/",),
    r"cuda|cudnn|cublas|nccl": ("backends/cuda/",),
    r"hwloc": ("runtime/host/topology.cpp",),
    r"mpi\.h": ("runtime/replicas/mpi_plugin.cpp",),
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
SUFFIXES = {".h", ".cpp", ".cu", ".cuh"}


def part_of(path: str) -> str | None:
    """The entry of MAY_USE that a file belongs to, if there is one."""
    if path.startswith("backends/"):
        return BACKEND
    parts = [part for part in MAY_USE if f"{path}/".startswith(f"{part}/")]
    return max(parts, key=len, default=None)


def usable_from(part: str) -> set[str]:
    indirect = {each for used in MAY_USE[part] for each in usable_from(used)}
    return {*MAY_USE[part], *(indirect - {BACKEND})}


def objection(source: str, part: str, header: str) -> str | None:
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(source), header))
    if header.split("/")[0] in (*TOP_FOLDERS, "tests"):
        is_other_backend = part == BACKEND and header.split("/")[1] != source.split("/")[1]
        is_own = part_of(header) == part and not is_other_backend
        if is_own or part_of(header) in usable_from(part):
            return None
        return f"{part} may use only {', '.join(['itself', *sorted(usable_from(part))])}"
    for pattern, places in LIBRARIES.items():
        if re.match(pattern, header):
            return None if source.startswith(places) else f"it belongs in {', '.join(places)}"
    is_standard = "." not in header
    if is_standard or part.startswith(("backends/", "runtime/", "tools/")):
        return None
    return f"{part} may use no header of the system or a vendor"


def violations(root: Path) -> Iterator[str]:
    for path in sorted(path for top in TOP_FOLDERS for path in root.glob(f"{top}/**/*")):
        if path.suffix not in SUFFIXES:
            continue
        source = path.relative_to(root).as_posix()
        if (part := part_of(source)) is None:
            yield f"{source}: is in none of the design's folders; move it, or add to MAY_USE"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            found = INCLUDE.match(line)
            if found and (reason := objection(source, part, found[1])):
                yield f"{source}:{number}: includes {found[1]}, but {reason}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2]
    sys.exit("\n".join(violations(root)) or 0)


if __name__ == "__main__":
    main()
