import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def points():
    """Three classes that a small network can tell apart."""
    random = np.random.default_rng(0)
    y = random.integers(3, size=600)
    return (random.normal(size=(600, 8)) + 3 * np.eye(3, 8)[y]).astype(np.float32), y


@pytest.fixture
def command():
    def run(*arguments):
        program = Path(sys.executable).with_name("enginebench")
        return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def python():
    def run(code):
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
