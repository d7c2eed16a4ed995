"""The `enginebench` command. It lies beside the package, so that it starts without NumPy."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "enginebench", "bin", "enginebench")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, which the program would keep
    os.execv(program, [program, *sys.argv[1:]])
