"""Fails if an include points against the layers of docs/design.md: check_layers.py [ROOT]."""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

BACKEND = "backends/*"  # any one of them, which may not use the others
MAY_USE = {
    "enginebench": [],
    "examples": ["enginebench"],
    "core": ["enginebench"],
    BACKEND: ["core"],
    "models": ["core"],
    "runtime": ["enginebench", "core", BACKEND, "models"],
    "tools": ["core", "models", "runtime"],
}
# Where the headers of each library may be included, by the start of their path.
LIBRARIES = {
    r"fmt/": ("core/", "backends/", "models/", "runtime/", "tools/"),
    r"nlohmann/": ("runtime/", "tools/"),
    r"omp\.h|oneapi/dnnl|dnnl|\w+intrin\.h|arm_neon\.h": ("backends/cpu/",),
    r"cuda|cudnn|cublas|nccl": ("backends/cuda/",),
    r"mpi\.h": ("runtime/replicas/mpi_plugin.cpp",),
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)')
SUFFIXES = {".h", ".cpp", ".cu", ".cuh"}


def folder_of(path: str) -> str:
    parts = path.split("/")
    return "/".join(parts[:2]) if parts[0] == "backends" else parts[0]


def layer_of(path: str) -> str:
    return BACKEND if path.startswith("backends/") else folder_of(path)


def objection(source: str, header: str) -> str | None:
    layer = layer_of(source)
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(source), header))
    if layer_of(header) in (*MAY_USE, "tests"):
        if folder_of(header) == folder_of(source) or layer_of(header) in MAY_USE[layer]:
            return None
        return f"{folder_of(source)} may use only {', '.join(['itself', *MAY_USE[layer]])}"
    for pattern, places in LIBRARIES.items():
        if re.match(pattern, header):
            return None if source.startswith(places) else f"it belongs in {', '.join(places)}"
    is_standard = "." not in header
    if is_standard or layer in (BACKEND, "runtime", "tools"):
        return None
    return f"{layer} may use no header of the system or a vendor"


def violations(root: Path) -> Iterator[str]:
    for layer in MAY_USE:
        for path in sorted(root.glob(f"{layer}/**/*")):
            if path.suffix not in SUFFIXES:
                continue
            source = path.relative_to(root).as_posix()
            for number, line in enumerate(path.read_text().splitlines(), 1):
                found = INCLUDE.match(line)
                if found and (reason := objection(source, found[1])):
                    yield f"{source}:{number}: includes {found[1]}, but {reason}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(violations(root)) or 0)


if __name__ == "__main__":
    main()
