"""Write the results of R's MASS on the wide data sets. Needs Rscript, with MASS and jsonlite.

PYTHONPATH=tests python tests/expected/make_wide.py
"""

import json
import subprocess

from reference_data import EXPECTED, SOURCES, WIDE

for name in filter(SOURCES.__contains__, WIDE):
    arrays = zip(["x", "y", "x_test", "y_test"], SOURCES[name](), strict=True)
    data = {key: array.tolist() for key, array in arrays if array is not None}
    command = ["Rscript", EXPECTED / "wide.R", EXPECTED / f"{name}.json"]
    subprocess.run(command, input=json.dumps(data) + "\n", text=True, check=True)
