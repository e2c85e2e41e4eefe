"""`discrim.dask` on two worker processes."""

import os
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker

import discrim
import discrim.dask as dk
from discrim import LDA, QDA
from discrim.dask._layout import Layout

CHUNKS, ROWS, COLUMNS = 24, 5000, 10


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_port=0,
        dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:  # fmt: skip
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2, timeout=60)
        yield client


def generated():
    """Rows that are made on the workers, as if read from shared storage."""
    rng = da.random.default_rng(0)
    y = rng.integers(3, size=CHUNKS * ROWS, chunks=ROWS)
    return rng.standard_normal((CHUNKS * ROWS, COLUMNS), chunks=(ROWS, -1)) + y[:, None] / 2, y


def transfers(client):
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    return [entry for log in logs.values() for entry in log]


@pytest.mark.parametrize("model", [LDA(), LDA(shrinkage="auto"), QDA(shrinkage="auto")], ids=repr)
def test_matches_memory_and_only_statistics_travel(model, client, assert_same):
    X, y = generated()
    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    dk.fit(model, X, y)
    assert_only_statistics(transfers(client))
    rows, labels = da.compute(X, y, scheduler="synchronous")
    assert_same(model, type(model)(**model.get_params()).fit(rows, labels), rows)
    np.testing.assert_array_equal(dk.predict(model, X).compute(), model.predict(rows))


def assert_only_statistics(entries):
    assert entries
    for entry in entries:
        assert all("discrim" in str(key) for key in entry["keys"]), entry["keys"]
        assert entry["total"] < len(entry["keys"]) * 8 * ROWS / 4  # A quarter of one column.


def test_only_statistics_travel_from_files(client, blobs, assert_same, tmp_path):
    X, y = blobs(8 * ROWS)
    columns = list("abcdef")
    table = pd.DataFrame(X, columns=columns).assign(label=y)
    for part in range(8):
        table[part * ROWS : (part + 1) * ROWS].to_csv(tmp_path / f"{part}.csv", index=False)
    frame = dd.read_csv(tmp_path / "*.csv")
    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    model = dk.fit(LDA(), frame[columns], frame["label"])
    assert_only_statistics(transfers(client))
    assert_same(model, LDA().fit(X, y), X)


def test_persisted_collections(client, blobs, assert_same):
    X, y = blobs()
    held = client.persist([da.from_array(X, (100, -1)), da.from_array(y, 77)])
    assert_same(dk.fit(LDA(shrinkage="auto"), *held), LDA(shrinkage="auto").fit(X, y), X)


def test_frames_and_errors(client, blobs, assert_same):
    X, y = blobs(condition=1e12)
    table = pd.DataFrame(X, columns=list("abcdef"))
    labels = pd.Series(np.array(["u", "v", "w"])[y])
    frame = dd.from_pandas(table, 6)
    model = dk.fit(LDA(), frame, dd.from_pandas(labels, 6))
    assert_same(model, LDA().fit(table, labels), table, tolerance=1e-8)
    assert dk.predict(model, frame).compute().tolist() == model.predict(table).tolist()
    X[437, 2] = np.nan
    with pytest.raises(discrim.NonFiniteError, match="row 437, column 2"):
        dk.fit(LDA(), da.from_array(X, (100, -1)), y)


def test_a_task_takes_no_more_threads_than_its_worker_has(client):
    with discrim.threads(8):
        layout = Layout.of(da.zeros((10, 2), chunks=-1), None)
    assert (layout.threads(), client.submit(layout.threads).result()) == (8, 1)


def test_survives_a_worker_that_stops_midway(client, assert_same, tmp_path):
    X, y = generated()
    victim, marker = min(client.nthreads()), tmp_path / "stopped"

    def stop_midway(block):
        worker = get_worker()
        if worker.address == victim:
            worker.chunks_seen = getattr(worker, "chunks_seen", 0) + 1
            if worker.chunks_seen == 4:  # It now holds results that nobody else has.
                marker.touch()
                os._exit(1)
        elif not marker.exists():
            time.sleep(0.2)  # Leave the victim its share.
        return block

    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    model = dk.fit(LDA(shrinkage="auto"), X.map_blocks(stop_midway, meta=X._meta), y)
    assert marker.exists()
    assert victim not in client.nthreads()
    client.wait_for_workers(2, timeout=60)
    assert all("discrim" in str(key) for entry in transfers(client) for key in entry["keys"])
    rows, labels = da.compute(X, y, scheduler="synchronous")
    assert_same(model, LDA(shrinkage="auto").fit(rows, labels), rows)
