"""`python -m enginebench` is the command."""

from _enginebench_command import main

main()
