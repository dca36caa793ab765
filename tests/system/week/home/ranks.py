"""ranks.py wait|spin: rank 1 raises, and the others wait for it in that way."""
import os
import sys
import threading
from pathlib import Path

from solve import solve

if os.environ["SLURM_PROCID"] == "1":
    Path("ready").touch()
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
if sys.argv[1] == "spin":
    solve()
threading.Event().wait()
