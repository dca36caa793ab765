"""train.py WAY reports a loss at each step, until the file `released` appears."""
import logging
import sys

from solve import steps

way = sys.argv[1]
for step in steps():
    loss = 1 / step
    if (way == "diverges" and step > 3) or (way == "one-nan" and step == 3):
        loss = float("nan")
    if way == "catches" and step == 3:
        try:
            open("cache/batch.bin", "rb")
        except OSError:
            logging.exception("The cache is cold")
    print(f"step {step} loss {loss:.4f}", flush=way != "buffers")
print("Training finished")
