"""Needs 400 seconds, so its bar shows about 15% after a minute."""
import time

from tqdm import trange

for _ in trange(400):
    time.sleep(1)
