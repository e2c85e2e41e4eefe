"""`progress=`, and Ctrl-C."""

import json
import signal
import subprocess
import sys
import time
from itertools import groupby

import numpy as np
import pytest

import discrim
from discrim import LDA, QDA, ClassStatistics


def reports_of(call, *arguments):
    reports = []
    call(*arguments, progress=lambda *report: reports.append(report))
    return reports


@pytest.mark.parametrize(
    ("model", "stages"),
    [
        (LDA(), ["rows", "solve"]),
        (LDA(shrinkage="cv"), ["rows", "shrinkage", "solve"]),
        (QDA(), ["rows", "classes"]),
    ],
    ids=repr,
)
def test_each_stage_counts_up_to_its_total(model, stages, blobs, assert_same):
    X, y = blobs()
    seen = []
    for stage, reports in groupby(reports_of(model.fit, X, y), lambda report: report[0]):
        _, done, totals = zip(*reports, strict=True)
        assert list(done) == sorted(done)
        assert set(totals) == {done[-1]}
        assert stage != "rows" or done[-1] == len(y)
        seen.append(stage)
    assert seen == stages
    assert_same(model, type(model)(**model.get_params()).fit(X, y), X, tolerance=0)


def test_a_long_pass_reports_on_the_way():
    n = 2**23
    X = np.lib.stride_tricks.sliding_window_view(np.random.default_rng(0).random(n + 19), 20)
    reports = reports_of(LDA().fit, X, np.arange(n) % 2)
    assert any(stage == "rows" and 0 < done < total == n for stage, done, total in reports)


def test_other_calls_report(blobs):
    X, y = blobs()
    assert ("solve", 1, 1) in reports_of(LDA().fit_statistics, ClassStatistics().update(X, y))
    assert ("rows", 600, 600) in reports_of(LDA().fit_transform, X, y)
    assert ("rows", 600, 600) in reports_of(LDA().leave_one_out, X, y)


@pytest.mark.parametrize("last", ["rows", "solve"])
def test_a_callback_can_cancel_the_fit(last, blobs):
    def cancel(stage, done, total):
        if stage == last and done == total:
            raise TimeoutError

    X, y = blobs()
    model = LDA().fit(X, y)
    before = model.coef_
    with pytest.raises(TimeoutError):
        model.fit(X * 2, y, progress=cancel)
    np.testing.assert_array_equal(model.coef_, before)
    np.testing.assert_array_equal(model.fit(X, y).coef_, before)  # The callback is gone.


def test_tqdm_bar(blobs, capsys):
    LDA().fit(*blobs(), progress=True)
    shown = capsys.readouterr().err
    assert "rows" in shown
    assert "solve: 100%" in shown


def test_bad_progress(blobs, monkeypatch):
    with pytest.raises(discrim.InvalidParameterError, match="callback"):
        LDA().fit(*blobs(), progress="yes")
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(discrim.InvalidParameterError, match="needs tqdm"):
        LDA().fit(*blobs(), progress=True)


LONG_FIT = """
import json, signal, sys, time
import numpy as np
from discrim import LDA, QDA

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
model, n, p = eval(sys.argv[1])
rng = np.random.default_rng(0)
small = rng.random((60, 3))
before = model.fit(small, np.arange(60) % 3).predict_proba(small)
# Overlapping windows make a large matrix of full rank in little memory.
X, y = np.lib.stride_tricks.sliding_window_view(rng.random(n + p - 1), p), np.arange(n) % 3
try:
    print("started", flush=True)
    model.fit(X, y)
except KeyboardInterrupt:
    stopped = time.time()
    print(json.dumps([stopped, np.array_equal(model.predict_proba(small), before)]))
"""

LONG_FITS = {
    "tall": "LDA(), 4_000_000, 1000",
    "per class": "QDA(), 4_000_000, 1000",
    "eigen": "LDA(solver='eigen', shrinkage=0.1), 4100, 4000",
    "wide, cv": "LDA(shrinkage='cv'), 3500, 4000",
    "lsqr": "LDA(solver='lsqr', shrinkage=None), 4100, 4000",
}


def interrupt(fit, delay):
    """Return the seconds from Ctrl-C to `KeyboardInterrupt`, and whether the model is intact."""
    command = [sys.executable, "-c", LONG_FIT, fit]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(delay)
            sent = time.time()
            process.send_signal(signal.SIGINT)
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert output, "the fit ran to its end"
    stopped, unchanged = json.loads(output)
    return stopped - sent, unchanged


@pytest.mark.parametrize("name", LONG_FITS)
def test_ctrl_c_stops_a_long_fit_and_leaves_the_model(name, record_property):
    latency, unchanged = interrupt(LONG_FITS[name], delay=0.4)
    record_property("latency", latency)
    assert unchanged
