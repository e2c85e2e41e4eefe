"""Requests at and beyond the limits of memory and of 32-bit indices. Needs Linux and 5 GB.

python -m pytest tests/release/check_limits.py
"""

import io
import multiprocessing
import resource
import struct
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from oracle import assert_close, blobs

import discrim
from discrim import LDA, QDA, ClassStatistics, ModelFileError, linalg

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

MB = 2**20
QUICK = 2  # Seconds of CPU time in which a refusal must come.


@contextmanager
def room(size):
    """Cap the address space at `size` bytes more than is in use."""
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def isolated(function, seconds=20):
    """Run in a child process with a cap on CPU time, so that a crash or a spin fails one test."""

    def main():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        function()

    child = multiprocessing.get_context("fork").Process(target=main)
    child.start()
    child.join(30 * seconds)
    child.kill()
    assert child.exitcode == 0


def refuses(call, size, error, message):
    def check():
        start = time.process_time()
        with room(size), pytest.raises(error, match=message) as caught:
            call()
        assert time.process_time() - start < QUICK
        print(caught.value)

    isolated(check)


def virtual(n, p):
    """A matrix of distinct rows that takes only n + p entries of memory."""
    entries = np.random.default_rng(0).normal(size=n + p)
    return np.lib.stride_tricks.sliding_window_view(entries, p)[:n]


def labelled(n, p, classes=2):
    return virtual(n, p), np.arange(n) % classes


def sparse(n, p):
    return scipy.sparse.eye_array(n, p, format="csr"), np.arange(n) % 2


def endless(p):
    return np.broadcast_to(np.ones(p), (10**11, p))


def small(kind):
    return kind(shrinkage=None).fit(*blobs([20] * 3, 4))


TOO_LARGE = {
    "tall LDA": lambda: LDA().fit(*labelled(10**6, 2 * 10**5)),
    "tall QDA": lambda: QDA().fit(*labelled(10**6, 10**5)),
    "wide LDA": lambda: LDA().fit(*labelled(10**5, 10**6)),
    "wide QDA": lambda: QDA().fit(*labelled(10**5, 10**6)),
    "LDA beyond the cap alone": lambda: LDA().fit(*labelled(50_000, 15_000)),
    "QDA beyond the cap alone": lambda: QDA().fit(*labelled(50_000, 10_000)),
    "QDA of many classes": lambda: QDA().fit(*labelled(5 * 10**6, 2000, 1000)),
    "sparse and square": lambda: LDA(shrinkage=0.5).fit(*sparse(300_000, 300_000)),
    "many classes": lambda: LDA().fit(*labelled(10**6, 10**4, 5 * 10**5)),
    "stream": lambda: LDA().partial_fit(*labelled(10**6, 2 * 10**5)),
    "statistics": lambda: ClassStatistics().update(*labelled(6, 10**6)).scatter,
    "covariance": lambda: LDA(shrinkage=0.5).fit(*labelled(6, 10**6)).covariance_,
    "leave-one-out": lambda: LDA().leave_one_out(*labelled(400_000, 2, 100_000)),
    "predict": lambda: small(LDA).predict(endless(4)),
    "predict_proba": lambda: small(QDA).predict_proba(endless(4)),
    "transform": lambda: small(LDA).transform(endless(4)),
    "mahalanobis": lambda: small(LDA).mahalanobis(endless(4)),
    "eigh": lambda: linalg.eigh(virtual(10**6, 10**6)),
    "svd": lambda: linalg.svd(virtual(10**6, 10**6)),
    "lsqr": lambda: linalg.lsqr(sparse(10**4, 10**6)[0], np.ones((10**4, 1000))),
    "pooled_scatter": lambda: linalg.pooled_scatter(*labelled(6, 10**6)),
}


@pytest.mark.parametrize("request_name", TOO_LARGE)
def test_a_request_that_cannot_fit_is_refused_quickly(request_name):
    refuses(TOO_LARGE[request_name], 1000 * MB, MemoryError, "GB|Unable to allocate|memory")


def posteriors(model, counts, p):
    X, y = blobs(counts, p, separation=0.1)
    return lambda: model.fit(X, y).predict_proba(X)


def on_matrix(function, n, p):
    A = np.random.default_rng(0).normal(size=(n, p))
    return lambda: function(A)[0]


SQUEEZED = {
    "LDA": lambda: posteriors(LDA(), [600] * 3, 300),
    "eigen": lambda: posteriors(LDA(solver="eigen", shrinkage="auto"), [300] * 3, 300),
    "lsqr": lambda: posteriors(LDA(solver="lsqr"), [30] * 40, 130),
    "wide": lambda: posteriors(LDA(shrinkage="cv"), [40] * 3, 2000),
    "QDA": lambda: posteriors(QDA(), [600] * 3, 200),
    "linalg.eigh": lambda: on_matrix(linalg.eigh, 400, 400),
    "linalg.svd": lambda: on_matrix(linalg.svd, 500, 250),
    "linalg.lsqr": lambda: on_matrix(lambda A: linalg.lsqr(A, A[:, :40]), 3000, 200),
}


def squeeze(name, threads):
    """Give a call more and more room, so that its allocations fail one after another."""
    call, messages = SQUEEZED[name](), set()
    with discrim.threads(threads):
        for size in range(0, 200 * MB, MB // 16):
            try:
                with room(size):
                    result = call()
                break
            except MemoryError as error:
                messages.add(str(error))
        assert np.array_equal(result, call())
    assert any("kernel's workspace" in message for message in messages), messages


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", SQUEEZED)
def test_any_allocation_may_fail(name, threads, monkeypatch):
    # A new process, in which malloc keeps no spare memory that would escape the cap.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", "4096")
    monkeypatch.setenv("MALLOC_TOP_PAD_", "0")
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent}:{Path(__file__).parents[1]}", ":")
    code = f"import check_limits; check_limits.squeeze({name!r}, {threads})"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=600)


def npy(descr, shape, body=b""):
    stream = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + body


def zipped(members, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return stream.getvalue()


def patched(content, signature, offset, *numbers):
    start = content.rindex(signature) + offset
    patch = struct.pack(f"<{len(numbers)}I", *numbers)
    return content[:start] + patch + content[start + len(patch) :]


def everywhere(members, content):
    return zipped(dict.fromkeys(members, content) | {"header.npy": members["header.npy"]})


def with_header(members, text):
    return zipped(members | {"header.npy": npy("|u1", (len(text),), text)})


OVERDECLARED = {
    "shape": lambda members: everywhere(members, npy("<f8", (2**40,))),
    "shape that wraps": lambda members: everywhere(members, npy("<f8", (2**32, 2**32))),
    "negative shape": lambda members: everywhere(members, npy("<f8", (-1, -1), bytes(8))),
    "long and empty": lambda members: everywhere(members, npy("<f8", (2**40, 0))),
    "items of no size": lambda members: everywhere(members, npy("<U0", (2**40,))),
    "huge items": lambda members: zipped(members | {"array0.npy": npy("<U500000000", (0,))}),
    "member size": lambda members: patched(zipped(members), b"PK\1\2", 20, 2**32 - 2, 2**32 - 2),
    "directory size": lambda members: patched(zipped(members), b"PK\5\6", 12, 2**32 - 2),
    "compressed": lambda members: zipped(
        members | {"array1.npy": npy("<f8", (2**24,), bytes(2**27))}, zipfile.ZIP_DEFLATED
    ),
    "deep header": lambda members: with_header(members, b"[" * 10**6),
}


@pytest.mark.parametrize("damage", OVERDECLARED)
def test_a_file_that_declares_more_than_it_holds_is_refused_quickly(damage, tmp_path):
    path = tmp_path / "model"
    small(LDA).save_to_path(path)
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    path.write_bytes(OVERDECLARED[damage](members))
    refuses(lambda: LDA.load_from_path(path), 50 * MB, ModelFileError, "damaged")


@pytest.mark.parametrize("order", "CF")
def test_a_fit_of_more_than_2_to_the_32_bytes(order):
    """X repeats one block and ends in another, so a small weighted sum gives the exact answer."""
    rng, rows, p, repeats = np.random.default_rng(0), 4099, 64, 16_400
    labels = np.arange(rows) % 3
    body = (rng.integers(0, 200, (rows, p)) + 10 * labels[:, None]).astype(np.uint8)
    tail = (rng.integers(0, 100, (rows, p)) + 70 * labels[::-1, None]).astype(np.uint8)
    X = np.empty((rows * (repeats + 1), p), np.uint8, order)
    for start in range(0, rows * repeats, rows):
        X[start : start + rows] = body
    X[-rows:] = tail
    y = np.tile(labels.astype(np.uint8), repeats + 1)
    assert X.size - tail.size > 2**32

    distinct, classes = np.vstack([body, tail]).astype(float), np.tile(labels, 2)
    weights = np.repeat([repeats, 1], rows)
    means = np.array([np.average(distinct, 0, weights * (classes == k)) for k in range(3)])
    residuals = distinct - means[classes]
    covariance = (residuals.T * weights) @ residuals / (len(X) - 3)
    slopes = np.linalg.solve(covariance, means.T)
    scores = distinct @ slopes - (means.T * slopes).sum(0) / 2 + np.log(np.bincount(labels) / rows)

    with room(1500 * MB):  # No copy of X fits.
        model = LDA().fit(X, y)
        predicted = model.predict(X)
    assert_close(model.means_, means, 1e-12)
    assert_close(model.covariance_, covariance, 1e-12)
    assert_close(model.discriminant_scores(distinct), scores, 1e-11)
    assert (predicted[:-rows].reshape(repeats, rows) == scores[:rows].argmax(1)).all()
    assert (predicted[-rows:] == scores[rows:].argmax(1)).all()
