"""mesh.py abort|raise|solve|well: an MPI program, whose rank 1 does that before a collective."""
import sys
from pathlib import Path

from mpi4py import MPI

from solve import solve

world = MPI.COMM_WORLD
if sys.argv[1] == "abort" and world.rank == 1:
    print("Cell 812 has a negative volume", file=sys.stderr, flush=True)
    world.Abort(2)
if sys.argv[1] == "raise" and world.rank == 1:
    Path("ready").touch()
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
if sys.argv[1] == "solve" and world.rank == 1:
    solve()
print("cells:", world.allreduce(1000))
