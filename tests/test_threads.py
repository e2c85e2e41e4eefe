"""Threads: the same bits at any count, safe forks, and models shared between threads."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import blobs

import discrim
from discrim import LDA, QDA


def results(model, X, y):
    model.fit(X, y)
    return np.hstack([model.predict_proba(X), model.decision_function(X), model.mahalanobis(X)])


@pytest.mark.parametrize(
    ("model", "counts", "p"),
    [
        (LDA(), [40_000] * 3, 20),
        (LDA(solver="eigen", shrinkage="auto"), [700] * 3, 530),
        (LDA(solver="lsqr"), [60] * 50, 130),
        (LDA(shrinkage="cv"), [40] * 3, 6000),
        (QDA(), [5000] * 3, 40),
    ],
    ids=repr,
)
def test_any_thread_count_gives_the_same_bits(model, counts, p):
    X, y = blobs(counts, p, separation=0.1)
    with discrim.threads(1):
        expected = results(model, X, y)
    for count in range(2, 9):
        with discrim.threads(count):
            assert np.array_equal(results(model, X, y), expected)


def fit_medium():
    with discrim.threads(3):
        return LDA().fit(*blobs([20_000] * 2, 40)).coef_


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_a_fit_can_fit():
    expected = fit_medium()
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert np.array_equal(children.apply_async(fit_medium).get(timeout=120), expected)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_predictions_during_refits_come_from_one_whole_model(kind):
    sets = [blobs([3000] * classes, 30, classes) for classes in (2, 5)]
    queries = sets[0][0]
    allowed = {kind().fit(X, y).predict_proba(queries).tobytes() for X, y in sets}
    model, done = kind().fit(*sets[0]), threading.Event()

    def predict():
        seen = set()
        while not done.is_set():
            seen.add(model.predict_proba(queries).tobytes())
        return seen

    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(predict) for _ in range(8)]
        try:
            for index in range(30):
                model.fit(*sets[index % 2])
        finally:
            done.set()
    assert set().union(*(future.result() for future in futures)) == allowed


def output_of(code, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.endswith("NUM_THREADS")} | variables
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stdout


def test_thread_count_comes_from_the_block_then_the_environment(capsys):
    show = "import discrim; discrim.show_config()"
    assert "threads: 3\n" in output_of(show, DISCRIM_NUM_THREADS="3", OMP_NUM_THREADS="5")
    assert "threads: 5\n" in output_of(show, OMP_NUM_THREADS="5,2")
    with discrim.threads(7):
        with discrim.threads(1):
            discrim.show_config()
        discrim.show_config()
    lines = capsys.readouterr().out.splitlines()
    assert [line for line in lines if "threads" in line] == ["threads: 1", "threads: 7"]
    with pytest.raises(discrim.InvalidParameterError), discrim.threads(0):
        pass


NO_THREADS = """
import ctypes, os, threading
import numpy as np
import discrim

# No thread can start once each would need a larger stack than there are addresses.
libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(128)
libc.pthread_attr_init(attributes)
libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(2**60))
libc.pthread_setattr_default_np(attributes)
try:
    threading.Thread(target=print).start()
except RuntimeError:
    X = np.random.default_rng(0).normal(size=(60_000, 40))
    print(discrim.LDA().fit(X, X[:, 0] > 0).score(X, X[:, 0] > 0) > 0.99)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs pthread_setattr_default_np")
def test_fits_where_threads_cannot_start():
    assert output_of(NO_THREADS, DISCRIM_NUM_THREADS="4") == "True\n"
