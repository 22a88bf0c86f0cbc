"""Stands in for an owner's interactive program, and prints how late it finishes its frames, in microseconds.

A frame is due every 5 ms and takes about 1 ms of work. Usage: owner.py SECONDS
"""
import hashlib
import sys
import time

PERIOD_NS = 5_000_000
FRAME = bytes(256 * 1024)
ROUNDS = 2


def main() -> None:
    late = []
    for _ in range(int(float(sys.argv[1]) * 1e9 / PERIOD_NS)):
        now = time.monotonic_ns()
        due = now - now % PERIOD_NS + PERIOD_NS
        time.sleep((due - now) / 1e9)
        for _ in range(ROUNDS):
            hashlib.md5(FRAME).digest()
        late.append((time.monotonic_ns() - due) // 1000)
    print(*late, sep="\n")


if __name__ == "__main__":
    main()
