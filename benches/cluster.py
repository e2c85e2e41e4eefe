"""Time `discrim.dask.fit` on two local worker processes against a fit in memory on two threads.

python benches/cluster.py
"""

import pickle
import timeit

import dask.array as da
from distributed import Client, LocalCluster, wait

import discrim
import discrim.dask

ROWS, COLUMNS, CLASSES = 4_000_000, 50, 5


def best(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), number=1, repeat=5))


def generated(size):
    rng = da.random.default_rng(0)
    y = rng.integers(CLASSES, size=ROWS, chunks=size)
    return rng.random((ROWS, COLUMNS), chunks=(size, -1)), y


def main():
    X, y = da.compute(*generated(ROWS))
    with discrim.threads(2):
        in_memory = best(discrim.LDA().fit, X, y)
    size = len(pickle.dumps(discrim.ClassStatistics().update(X, y)))
    del X, y
    print(f"In memory: {1e3 * in_memory:.0f} ms. Pickled statistics: {size:,} bytes.\n")
    print("| Chunks | Dask, ms | Overhead, ms |\n| ---: | ---: | ---: |")
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", memory_limit=None,
        dashboard_address=None,
    )  # fmt: skip
    with cluster, Client(cluster) as client:
        for count in (8, 80):
            held = client.persist(generated(ROWS // count))
            wait(held)
            seconds = best(discrim.dask.fit, discrim.LDA(), *held)
            print(f"| {count} | {1e3 * seconds:.0f} | {1e3 * (seconds - in_memory):.0f} |")
            client.cancel(held)


if __name__ == "__main__":
    main()
