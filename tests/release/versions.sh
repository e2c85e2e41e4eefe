#!/bin/bash
# Run the core tests with one wheel: on the oldest declared numpy, then on the newest numpy under
# each interpreter named. PYTHON must be 3.11 or 3.12, as numpy 1.26 has wheels for no later one.
#
#   versions.sh python3.12 python3.13
source "$(dirname "$0")/common.sh"

run() {
  environment "$1" --only-binary :all: "${test_packages[@]}" scipy scikit-learn "$2"
  install_wheel "$1"
  "$1/bin/python" -V
  "$1/bin/python" -c "import discrim; discrim.show_config()"
  "$1/bin/python" "${pytest[@]}" "${core_tests[@]}" "${one_tier[@]}"
}

run oldest "$(sed -n 's/^dependencies = \["numpy>=\(.*\)"\]/numpy==\1/p' "$root/pyproject.toml")"
for python; do
  run "$(basename "$python")" numpy
done
