#!/bin/bash
# Cross-compile for aarch64, and run the kernels' tests under qemu-user. Needs Debian's
# gcc-aarch64-linux-gnu and an aarch64 Python 3.11 with its headers, such as the one from
#
#   micromamba create -p PREFIX --platform linux-aarch64 -c conda-forge python=3.11
#   aarch64.sh PREFIX [PYTEST ARGUMENTS]
prefix=$(realpath "${1:?name the prefix of an aarch64 Python}")
source "$(dirname "$0")/common.sh"

environment cross meson ninja cython numpy
[ -d aarch64-site ] || cross/bin/python -m pip install --quiet --target aarch64-site \
  --only-binary :all: --python-version 3.11 --platform manylinux_2_28_aarch64 \
  --platform manylinux2014_aarch64 numpy scipy pytest mpmath

cat > aarch64-python <<SCRIPT
#!/bin/sh
PYTHONPATH="$WORK/aarch64-site" exec qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu \
  "$prefix/bin/python3.11" "\$@"
SCRIPT
chmod +x aarch64-python

cat > aarch64.ini <<INI
[binaries]
c = 'aarch64-linux-gnu-gcc'
strip = 'aarch64-linux-gnu-strip'
python = '$WORK/aarch64-python'

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
INI

export PATH=$WORK/cross/bin:$PATH
meson setup aarch64-build "$root" --cross-file aarch64.ini \
  -Dpython.{purelib,platlib}dir="$WORK/aarch64-site"
meson install -C aarch64-build --quiet

./aarch64-python -c "import platform; assert platform.machine() == 'aarch64'"
./aarch64-python "$root/docs/examples/iris.py"
./aarch64-python "${pytest[@]}" "${emulated_tests[@]}" "${@:2}"
