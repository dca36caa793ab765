"""mesh.py abort|well: an MPI program, whose rank 1 may say why it gives up."""
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
if sys.argv[1] == "abort" and world.rank == 1:
    print("Cell 812 has a negative volume", file=sys.stderr, flush=True)
    world.Abort(2)
print("cells:", world.allreduce(1000))
