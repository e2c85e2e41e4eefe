"""Memory, import time and installed size. Each is measured in a fresh process (Linux only).

asv tracks them, and `python benches/compare.py footprint` prints them.
"""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

MEMORY = """
import warnings
import numpy as np
from discrim import LDA

def resident(field):
    with open("/proc/self/status") as status:
        return 1024 * int(next(line for line in status if line.startswith(field)).split()[1])

warnings.simplefilter("ignore")
{data}
model = LDA().fit(X[:3000, :100], y[:3000])
with open("/proc/self/clear_refs", "w") as file:  # Forget the peak that making the data left.
    file.write("5")
before = resident("VmRSS")
result = {call}
print((resident("VmHWM") - before) / {unit})
"""

IMPORT = """
import time, numpy
start = time.perf_counter()
import discrim
print(1e3 * (time.perf_counter() - start))
"""


def _number(code):
    return float(
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    )


def _memory(shape, classes, call, unit="X"):
    data = f"X, y = np.random.default_rng(0).random({shape}), np.arange({shape[0]}) % {classes}"
    return _number(MEMORY.format(data=data, call=call, unit=f"{unit}.nbytes"))


def _tracked(title, unit, limit):
    def mark(function):
        function.pretty_name, function.unit, function.limit = title, unit, limit
        return function

    return mark


@_tracked("Extra memory of a fit, 200,000 × 100, 10", "× X", 0.05)
def track_tall_fit():
    return _memory((200_000, 100), 10, "LDA().fit(X, y)")


@_tracked("Extra memory of a fit, 100 × 3,000, 4, auto", "× X", 3)
def track_wide_fit():
    return _memory((100, 3000), 4, "LDA(shrinkage='auto').fit(X, y)")


@_tracked("Extra memory of a default fit, 200 × 200,000, 4", "× X", 3)
def track_very_wide_fit():
    return _memory((200, 200_000), 4, "LDA().fit(X, y)")


@_tracked("Extra memory of a default fit, TF-IDF 11,000 × 50,000, 20", "MB", 200)
def track_text_fit():
    data = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
        "from suite.cases.default import TEXT, documents; X, y = documents(*TEXT)"
    )
    return _number(MEMORY.format(data=data, call="LDA().fit(X, y)", unit=1e6))


@_tracked("Extra memory of predict, 1,000,000 × 100, 10", "× the output", 1.1)
def track_predict():
    return _memory((1_000_000, 100), 10, "model.predict(X)", "result")


@_tracked("Import, beyond numpy's", "ms", 35)
def track_import():
    return min(_number(IMPORT) for _ in range(10))


@_tracked("Installed size, with bytecode", "MB", 4)
def track_installed_size():
    return sum(file.locate().stat().st_size for file in metadata.files("discrim")) / 1e6
