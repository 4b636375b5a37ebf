/* Inner loops for Arm's cores. Each stands in for the kernel of the same name, with identical bits.
   {{ stamp }} */
#ifndef FVQ_CORES_H
#define FVQ_CORES_H

#include "fvq_dsp.h"
#include "fvq_types.h"

#if defined(__GNUC__)
#define FVQ_BRANCH_HINTS
#define rarely(condition) __builtin_expect(condition, 0)
#endif

#if defined(FVQ_THUMB1)
/* Return total + x^2. This core keeps only the low half of a product, which for most x is all of it. */
FVQ_INLINE int64_t add_square(int64_t total, int32_t x)
{
    if (__builtin_expect(opaque((int16_t)x) == x, 1)) {
        return total + (uint32_t)x * (uint32_t)x;
    }
    return total + (int64_t)x * x;
}
#endif
{% if form == "diagonal" %}

#if defined(FVQ_DSP) && !FVQ_BYTE_WORDS
#define FVQ_OWN_DIAGONAL
/* Two columns a turn. Their four loads come in a row, so that they overlap. */
FVQ_INLINE int64_t add_deviations(int64_t cost, const fvq_word_t *x, const fvq_word_t *terms)
{
    uint32_t low = (uint32_t)cost, high = (uint32_t)((uint64_t)cost >> 32);
    FVQ_UNROLL_BY(8) for (int i = 0; i < FVQ_COLUMNS; i += 2) {
        const int32_t both = i + 1 < FVQ_COLUMNS ? pair_at(x, i) : x[i], means = pair_at(terms, 3 * i + 4);
        int32_t first = pair_at(terms, 3 * i), second = pair_at(terms, 3 * i + 2), z;
        __asm__ volatile("smlawb %[z], %[first], %[means], %[one]\n\t"
                         "smlawb %[z], %[first], %[x], %[z]\n\t"
                         "smlal %[low], %[high], %[z], %[z]\n\t"
                         "smlawt %[z], %[second], %[means], %[one]\n\t"
                         "smlawt %[z], %[second], %[x], %[z]\n\t"
                         "smlal %[low], %[high], %[z], %[z]"
                         : [low] "+&r"(low), [high] "+&r"(high), [z] "=&r"(z)
                         : [x] "r"(both), [means] "r"(means), [first] "r"(first), [second] "r"(second), [one] "r"(1)
                         : "memory");
    }
    return (int64_t)((uint64_t)high << 32 | low);
}

#elif defined(FVQ_THUMB1)
#define FVQ_OWN_DIAGONAL
/* With eight registers, the loop needs a function to itself and each column in turn. */
FVQ_INLINE int64_t add_deviation(int64_t cost, const fvq_word_t *x, const fvq_word_t *terms, int second)
{
#if FVQ_BYTE_WORDS
    const uint8_t *bytes = (const uint8_t *)terms;
    const int32_t gap = (int8_t)opaque((uint8_t)x[second]) + (int8_t)opaque(bytes[4 + second]);
    cost = add_square(cost, (gap * (bytes[2 * second + 1] << 8 | bytes[2 * second])) >> 4);
#else
    const uint16_t *halves = (const uint16_t *)terms;
    const int32_t own = (int16_t)opaque((uint16_t)x[second]), mean = (int16_t)opaque(halves[4 + second]);
    const int32_t whole = opaque((own + mean) * halves[2 * second + 1]), low = halves[2 * second];
    cost = add_square(cost, whole + ((own * low) >> 16) + ((mean * low) >> 16) + 1);
#endif
    barrier((int32_t)cost, (int32_t)cost);
    return cost;
}

FVQ_STAGE int64_t add_deviations(int64_t cost, const fvq_word_t *x, const fvq_word_t *terms)
{
    FVQ_UNROLL_BY(8) for (int i = 0; i < FVQ_COLUMNS; i += 2, x += 2, terms = FVQ_CURSOR(terms + 6)) {
        cost = add_deviation(cost, x, terms, 0);
        if (i + 1 < FVQ_COLUMNS) {
            cost = add_deviation(cost, x, terms, 1);
        }
    }
    return cost;
}
#endif
{% endif %}

#endif
