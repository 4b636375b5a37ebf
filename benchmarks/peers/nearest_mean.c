/* The nearest mean as a firmware engineer would write it, unrolled over dimensions: in float if IN_FLOAT is defined,
   and otherwise in 16 bits, with DSP instructions where the core has them. It only labels frames. */
#include <stdint.h>

#if defined(IN_FLOAT)
typedef float value, distance;
#else
typedef int16_t value;
typedef int32_t distance;
#endif

#if !defined(IN_FLOAT) && defined(__ARM_FEATURE_SIMD32)
#include <arm_acle.h>

static inline distance between(const value *restrict x, const value *restrict mean)
{
    distance total = 0;
#pragma clang loop unroll(full)
    for (int i = 0; i < DIMENSIONS / 2; i++) {
        const int16x2_t gaps = __ssub16(((const int16x2_t *)x)[i], ((const int16x2_t *)mean)[i]);
        total = __smlad(gaps, gaps, total);
    }
    return total;
}
#else
static inline distance between(const value *restrict x, const value *restrict mean)
{
    distance total = 0;
#pragma clang loop unroll(full)
    for (int i = 0; i < DIMENSIONS; i++) {
        const distance gap = x[i] - mean[i];
        total += gap * gap;
    }
    return total;
}
#endif

void label(const value *restrict frames, int count, const value *restrict means, uint16_t *restrict labels)
{
    for (int t = 0; t < count; t++) {
        distance least = (distance)INT32_MAX;
        int best = 0;
        for (int m = 0; m < MEANS; m++) {
            const distance total = between(&frames[t * DIMENSIONS], &means[m * DIMENSIONS]);
            if (total < least) {
                least = total;
                best = m;
            }
        }
        labels[t] = (uint16_t)best;
    }
}
