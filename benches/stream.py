"""Stream generated rows through `partial_fit`; print the rate, its steadiness and peak memory.

python benches/stream.py [--rows 100000000] [--columns 50] [--chunk 100000]
"""

import argparse
import resource
import sys
import time

import numpy as np

from discrim import LDA

CLASSES = 5
STAGES = 10
MEMORY_TARGET = 500e6


def peak_memory():
    """The process's largest resident size, in bytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def chunks(rows, columns, size):
    """Uniform noise about the class means. Every row is new; the buffer is reused."""
    rng = np.random.Generator(np.random.SFC64(0))
    buffer = np.empty((size, columns))
    for start in range(0, rows, size):
        X = rng.random(out=buffer[: rows - start])
        y = rng.integers(CLASSES, size=len(X))
        X[np.arange(len(X)), y % columns] += 0.5
        yield X, y


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--chunk", type=int, default=100_000)
    options = parser.parse_args()
    means = np.full((CLASSES, options.columns), 0.5)
    means[np.arange(CLASSES), np.arange(CLASSES) % options.columns] += 0.5

    print("| Rows | Seconds in discrim | Million rows a second, this stage | Peak memory, MB |")
    print("| ---: | ---: | ---: | ---: |")
    model, seen, seconds, marks = LDA(), 0, 0.0, [(0, 0.0)]
    began = time.perf_counter()
    for X, y in chunks(options.rows, options.columns, options.chunk):
        start = time.perf_counter()
        model.partial_fit(X, y)
        seconds += time.perf_counter() - start
        seen += len(X)
        if seen * STAGES >= len(marks) * options.rows:
            rate = (seen - marks[-1][0]) / (seconds - marks[-1][1]) / 1e6
            print(f"| {seen:,} | {seconds:.2f} | {rate:.1f} | {peak_memory() / 1e6:.0f} |")
            marks.append((seen, seconds))

    # The known means and variance show that the rows were counted, and counted rightly.
    error = max(
        np.abs(model.means_ - means).max(),
        np.abs(model.covariance_ - np.eye(options.columns) / 12).max(),
    )
    print(f"\n{8e-9 * seen * options.columns:,.1f} GB in {time.perf_counter() - began:.1f} s,")
    print(f"with their generation. Largest error of a mean or covariance: {error:.1e}.")
    if error > 6 * np.sqrt(CLASSES / 12 / seen):
        sys.exit("the estimates are over six standard errors from the truth")
    if peak_memory() > MEMORY_TARGET:
        sys.exit(f"peak memory is above {MEMORY_TARGET / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
