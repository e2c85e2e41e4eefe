/* The best tier that this CPU and its operating system run: 0 baseline, 1 AVX2, 2 AVX-512. */
static int best_tier(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")
                    && __builtin_cpu_supports("avx512vl"));
#endif
    return 0;
}
