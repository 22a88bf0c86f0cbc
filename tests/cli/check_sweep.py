"""For `make check-sweep`. It needs root, and about 12 GiB of disk."""
from sweep import MIB, sweep


def test_200_tasks_share_an_input_of_1_gib_that_crosses_between_two_sites_once(bench):
    sweep(bench, tasks=200, size=1024 * MIB)
