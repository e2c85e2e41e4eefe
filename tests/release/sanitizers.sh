#!/bin/bash
# Run the core tests under AddressSanitizer and UBSan, with Cython's bounds checks on.
# Arguments go to pytest.
# Needs clang and its sanitizer runtime. WHEEL, if set, must come from an earlier run of this.
source "$(dirname "$0")/common.sh"

[ -n "$WHEEL" ] || CC=clang build_wheel sanitized-wheel \
  -Csetup-args={-Db_sanitize=address\,undefined,-Db_lundef=false,-Ddebug=true,-Doptimization=1}
environment sanitized "${test_packages[@]}" scipy scikit-learn
install_wheel sanitized

modules=$(find sanitized -path '*/discrim/*.so')
for module in $modules; do
  symbols=$(nm --dynamic "$module")
  [[ $symbols == *__asan_report_* && $symbols == *__ubsan_handle_* ]] ||
    { echo "$module is not instrumented"; exit 1; }
done

# CPython does not free everything at exit, so leaks are not reported. Without --capture=sys,
# pytest would swallow a sanitizer's report.
sanitized=(
  env LD_PRELOAD="$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")" PYTHONMALLOC=malloc
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
  UBSAN_OPTIONS="${UBSAN_OPTIONS:-halt_on_error=1}" sanitized/bin/python
)
"${sanitized[@]}" "${pytest[@]}" --capture=sys "${core_tests[@]}" "$@"
