/* The verifier's operations that C cannot spell well. Each stands in for the kernel of the same name. */
#ifndef FVQ_VERIFIER_PRIMITIVES_H
#define FVQ_VERIFIER_PRIMITIVES_H

#include "fvq_primitives.h"

/* Return start - sum(a[k] b[k]) modulo 2^32. One offset in bytes that counts down is the shortest loop on Thumb-1. */
FVQ_INLINE int32_t less_products(int32_t start, const int16_t *a, const int16_t *b, int count)
{
    FVQ_KEEP_LOOP for (int offset = 2 * count; offset != 0;) {
        offset = opaque(offset - 2);
        const int32_t x = *(const int16_t *)(const void *)((const char *)a + offset);
        start = wrapping_add(start, -(x * *(const int16_t *)(const void *)((const char *)b + offset)));
    }
    return start;
}

#if defined(FVQ_LITTLE_ENDIAN)
typedef int16_t fvq_half __attribute__((may_alias));

FVQ_INLINE int32_t entry_q10(const int32_t *gaussian, int place)
{
    return ((const fvq_half *)(const void *)gaussian)[place];
}

FVQ_INLINE void put_entry(int32_t *gaussian, int place, int32_t value_q10)
{
    ((fvq_half *)(void *)gaussian)[place] = (int16_t)value_q10;
}
#endif

#endif
