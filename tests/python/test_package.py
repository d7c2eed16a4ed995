import ast
import importlib.metadata
import json
from pathlib import Path

import pytest

import enginebench as eb
from enginebench._native import engine


def test_needs_only_numpy():
    needs = [each for each in importlib.metadata.requires("enginebench") if "extra" not in each]
    assert [each.split(">")[0] for each in needs] == ["numpy"]
    assert eb.__version__ == importlib.metadata.version("enginebench")


def test_holds_the_licences_of_the_libraries_that_it_copies():
    files = importlib.metadata.files("enginebench")
    licences = {file.name for file in files if "licenses" in file.parts}
    for library in "libdnnl", "libexif", "libjbig":
        assert any(file.name.startswith(library) for file in files)
        assert any(name.startswith(library) for name in licences)
    assert "LGPL-2.1" in licences


def test_the_stub_has_the_modules_names():
    def functions_in(node):
        return {each.name for each in node.body if isinstance(each, ast.FunctionDef)}

    def public(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    stub = ast.parse(Path(engine.__file__).with_name("engine.pyi").read_text())
    job = next(each for each in stub.body if getattr(each, "name", "") == "Job")
    assert functions_in(stub) | {"Job", "version"} == public(engine)
    assert functions_in(job) - {"__init__"} == public(engine.Job)


def test_loads_nothing_of_the_system_but_its_runtime(python):
    def libraries(module):
        maps = python(f"import {module}; print(open('/proc/self/maps').read())")
        return {
            Path(line.split()[-1])
            for line in maps.splitlines()
            if ".so" in line and ".cpython" not in line
        }

    site = Path(eb.__file__).resolve().parents[1]
    ours = libraries("enginebench") - libraries("numpy, json, tempfile, subprocess")
    assert any("dnnl" in path.name for path in ours)
    outside = {path.name.split(".")[0] for path in ours if not path.is_relative_to(site)}
    assert outside <= {"libstdc++", "libgcc_s", "libz", "libm", "libmvec"}


def test_bench_and_doctor_give_the_commands_keys(command):
    ours = eb.bench("mnist_mlp", device="cpu", batch_size=16, num_batches=5)
    theirs = command("--device=cpu", "--batch_size=16", "--num_batches=5", "--json=-")
    theirs = json.loads(theirs.stdout)
    assert ours.keys() - {"why_not_pinned"} == theirs.keys() - {"why_not_pinned"}
    assert ours["losses"] == theirs["losses"]
    model = eb.Model("mlp", hidden=[7], device="cpu")
    assert eb.bench(model, forward_only=True, num_batches=3)["hidden"] == [7]
    assert eb.doctor(device="cpu")["measurements"]


def test_the_cuda_wheel_finds_nvidias_wheels(python, monkeypatch):
    try:
        importlib.metadata.version("enginebench-cuda")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("the CUDA wheel is installed only by python_check.sh --all")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    said, *maps = python("""
import enginebench as eb
try:
    eb.Model("mlp").fit([[1.0]], [0], device="gpu")
except eb.UnavailableError as error:
    print(error, open("/proc/self/maps").read(), sep="\\n")""").splitlines()
    assert "no NVIDIA driver" in said or "CUDA_VISIBLE_DEVICES" in said
    for name in "libcudnn.so", "libcublasLt.so", "libnccl.so":
        paths = {line.split()[-1] for line in maps if name in line}
        assert len(paths) == 1 and "site-packages/nvidia" in paths.pop()
