"""The sweep of check_sweep.py, at a size that takes seconds."""
from sweep import MIB, sweep


def test_an_input_crosses_between_two_sites_once(bench):
    sweep(bench, tasks=16, size=16 * MIB)
