/* The vector type of one instruction set. The build sets WIDTH, the number of lanes. */
#pragma once

typedef double vec __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
typedef long long bits __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
static const vec ZERO = {0};

/* Lane orders that interleave two vectors. Shuffles need them as literals. */
#if WIDTH == 8
#define LOW_LANES 0, 8, 1, 9, 2, 10, 3, 11
#define HIGH_LANES 4, 12, 5, 13, 6, 14, 7, 15
#elif WIDTH == 4
#define LOW_LANES 0, 4, 1, 5
#define HIGH_LANES 2, 6, 3, 7
#else
#define LOW_LANES 0, 2
#define HIGH_LANES 1, 3
#endif
#ifdef __clang__
#define shuffle(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define shuffle(a, b, lanes) __builtin_shuffle(a, b, (bits){lanes})
#endif
