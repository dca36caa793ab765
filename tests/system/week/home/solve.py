"""Computes, with no I/O, until the file `released` appears."""
import time
from pathlib import Path


def steps():
    """Yields each step's number. It rests between steps, since many jobs share the machine."""
    Path("ready").touch()
    step = 0
    while not Path("released").exists():
        until = time.process_time() + 0.2
        while time.process_time() < until:
            sum(range(10000))
        time.sleep(0.8)
        step += 1
        yield step


def solve():
    for _ in steps():
        pass


if __name__ == "__main__":
    solve()
