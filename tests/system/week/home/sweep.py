"""Submits the work that its argument names, through submitit, and does not wait for it."""

import os
import sys

import submitit

import solve


def trial(rate):
    if rate > 0.2:
        raise ValueError("the rate is too high")


class Training:
    """Works until Slurm warns it of its limit. If it is requeued, it ends at once."""

    def __call__(self):
        if not os.path.exists("checkpoint"):
            solve.solve()

    def checkpoint(self):
        open("checkpoint", "w").close()
        return submitit.helpers.DelayedSubmission(self)


work = sys.argv[1]
executor = submitit.AutoExecutor(folder="logs/%j", slurm_max_num_timeout=int(work == "resumes"))
executor.update_parameters(name="sweep", timeout_min=2, slurm_signal_delay_s=70, slurm_mem="200M")
if work == "array":
    executor.map_array(trial, [0.1, 0.3, 0.2, 0.4])
else:
    executor.submit(Training())
