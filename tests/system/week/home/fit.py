"""A pool's worker raises, under a progress bar."""
from concurrent.futures import ProcessPoolExecutor

from tqdm import tqdm


def fit(sample):
    return float("n/a" if sample == 7 else sample)


with ProcessPoolExecutor(2) as pool:
    progress = tqdm(total=20)
    for _ in pool.map(fit, range(20)):
        progress.update()
