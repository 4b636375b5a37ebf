/* Pairs of 16-bit values, with Arm's DSP extension. Each function stands in for the kernel of the same name, with
   identical bits. */
#ifndef FVQ_DSP_H
#define FVQ_DSP_H

#include "fvq_primitives.h"

#if defined(__GNUC__) && defined(__ARMEL__) && defined(__ARM_FEATURE_SIMD32)
#define FVQ_DSP

FVQ_INLINE int32_t pair_at(const int16_t *values, int n)
{
    typedef int32_t loose_word __attribute__((aligned(2), may_alias));
    return *(const loose_word *)(const void *)&values[n];
}

#define FVQ_INSTRUCTION(name, code) \
    FVQ_INLINE int32_t name(int32_t a, int32_t b) \
    { \
        int32_t result; \
        __asm__(code : "=r"(result) : "r"(a), "r"(b)); \
        return result; \
    }

FVQ_INSTRUCTION(pair_of_lows, "pkhbt %0, %1, %2, lsl #16")
FVQ_INSTRUCTION(pair_of_highs, "pkhtb %0, %2, %1, asr #16")
FVQ_INSTRUCTION(add_pairs, "sadd16 %0, %1, %2")
FVQ_INSTRUCTION(subtract_pairs, "ssub16 %0, %1, %2")
FVQ_INSTRUCTION(add_times_i, "sasx %0, %1, %2")
FVQ_INSTRUCTION(subtract_times_i, "ssax %0, %1, %2")
FVQ_INSTRUCTION(halving_add, "shadd16 %0, %1, %2")
FVQ_INSTRUCTION(halving_subtract, "shsub16 %0, %1, %2")

/* A product that is added to a total. A total that is known to be zero needs no register. */
#define FVQ_ACCUMULATION(name, multiply, accumulate) \
    FVQ_INLINE int32_t name(int32_t total, int32_t a, int32_t b) \
    { \
        if (__builtin_constant_p(total) && total == 0) { \
            __asm__(multiply " %0, %1, %2" : "=r"(total) : "r"(a), "r"(b)); \
        } else { \
            __asm__(accumulate " %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total)); \
        } \
        return total; \
    }

FVQ_ACCUMULATION(add_dot, "smuad", "smlad")
FVQ_ACCUMULATION(add_product_re, "smusd", "smlsd")
FVQ_ACCUMULATION(add_product_im, "smuadx", "smladx")
FVQ_ACCUMULATION(add_small_products, "smuadx", "smladx")
FVQ_ACCUMULATION(add_low_product, "smulbb", "smlabb")
FVQ_ACCUMULATION(add_scaled, "smulwb", "smlawb")

FVQ_INLINE int64_t add_long_dot(int64_t total, int32_t a, int32_t b)
{
    uint32_t low = (uint32_t)total, high = (uint32_t)((uint64_t)total >> 32);
    __asm__("smlald %0, %1, %2, %3" : "+r"(low), "+r"(high) : "r"(a), "r"(b));
    return (int64_t)((uint64_t)high << 32 | low);
}

FVQ_INLINE int64_t add_long_lag(int64_t total, int32_t before, int32_t now)
{
    uint32_t low = (uint32_t)total, high = (uint32_t)((uint64_t)total >> 32);
    __asm__("smlalbt %0, %1, %2, %3\n\tsmlalbt %0, %1, %2, %2" : "+&r"(low), "+&r"(high) : "r"(now), "r"(before));
    return (int64_t)((uint64_t)high << 32 | low);
}

#endif
#endif
