#!/bin/bash
# Run the core tests on a numpy built with no BLAS or LAPACK, and with no scipy.
# Building numpy takes minutes. With WORK set, a second run reuses it.
source "$(dirname "$0")/common.sh"

[ -d noblas ] || environment noblas numpy --no-binary numpy --no-cache-dir \
  --config-settings=setup-args={-Dblas=none,-Dlapack=none,-Dallow-noblas=true} \
  --config-settings=setup-args=-Ddisable-optimization=true
environment noblas "${test_packages[@]}"
install_wheel noblas

noblas/bin/python - <<'PYTHON'
from importlib.util import find_spec

import numpy as np

libraries = np.show_config("dicts")["Build Dependencies"]
assert not libraries["blas"].get("found"), libraries
assert not libraries["lapack"].get("found"), libraries
assert not find_spec("scipy")
print(f"numpy {np.__version__} has no BLAS or LAPACK, and scipy is absent")
PYTHON
noblas/bin/python "${pytest[@]}" "${core_tests[@]}" "${one_tier[@]}"
