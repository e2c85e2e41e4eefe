#!/bin/bash
# Run on emulated x86-64 CPUs that lack the higher instruction sets. Needs qemu-user.
# Arguments go to pytest.
source "$(dirname "$0")/common.sh"

environment emulated pytest mpmath numpy
install_wheel emulated

for pair in Nehalem:baseline SandyBridge:baseline Haswell:avx2; do
  emulated=(qemu-x86_64 -cpu "${pair%:*},check=off" emulated/bin/python)
  "${emulated[@]}" -c "import discrim; discrim.show_config()" | grep "instruction set: ${pair#*:} "
  "${emulated[@]}" "$root/docs/examples/iris.py" > /dev/null
done

# Nehalem has no AVX, so any such instruction stops the run.
qemu-x86_64 -cpu Nehalem emulated/bin/python "${pytest[@]}" "${emulated_tests[@]}" "$@"
