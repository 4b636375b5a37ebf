/* The model's operations that C cannot spell well. Each stands in for the kernel of the same name. */
#ifndef FVQ_MODEL_PRIMITIVES_H
#define FVQ_MODEL_PRIMITIVES_H

#include "fvq_dsp.h"
#include "fvq_primitives.h"

/* Return one byte of a word. Place 0 is the lowest. */
FVQ_INLINE uint8_t byte_at(const int32_t *word, int place)
{
#if defined(FVQ_LITTLE_ENDIAN)
    return ((const uint8_t *)(const void *)word)[place];
#else
    return (uint8_t)(*word >> 8 * place);
#endif
}

/* With term = narrow_term(x), and a member's signed mean in its byte of words[at] and its a in that of the next word,
   narrow_quadratic adds a x (x - 2 mean) to the total, and add_narrow_gap adds (x - mean)^2. */
#if defined(FVQ_DSP)

/* -x in both halves. */
FVQ_INLINE int32_t narrow_term(int32_t x)
{
    return (int32_t)((uint32_t)(uint16_t)-x * 0x10001u);
}

/* Add to a pair the signed bytes 0 and 2 of a word, or 1 and 3. A compiler shares this between their two members. */
FVQ_INLINE int32_t add_bytes(int32_t pair, int32_t word, int member)
{
    if (member & 1) {
        __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(pair) : "r"(pair), "r"(word));
    } else {
        __asm__("sxtab16 %0, %1, %2" : "=r"(pair) : "r"(pair), "r"(word));
    }
    return pair;
}

/* Add the product of the halves that hold this member. */
FVQ_INLINE int32_t add_half_product(int32_t total, int32_t a, int32_t b, int member)
{
    if (member & 2) {
        __asm__("smlatt %0, %1, %2, %0" : "+r"(total) : "r"(a), "r"(b));
    } else {
        __asm__("smlabb %0, %1, %2, %0" : "+r"(total) : "r"(a), "r"(b));
    }
    return total;
}

FVQ_INLINE int32_t narrow_quadratic(int32_t total, const int32_t *words, int at, int member, int32_t term)
{
    int32_t gaps, precisions, product;
    if (!__builtin_constant_p(member)) {
        return total + byte_at(&words[at + 1], member) * (2 * (int8_t)byte_at(&words[at], member) + (term >> 16)) * (term >> 16);
    }
    gaps = add_bytes(add_bytes(term, words[at], member), words[at], member);
    precisions = (int32_t)((uint32_t)words[at + 1] >> 8 * (member & 1) & 0xff00ffu);
    if (member & 2) {
        __asm__("smultt %0, %1, %2" : "=r"(product) : "r"(gaps), "r"(precisions));
    } else {
        __asm__("smulbb %0, %1, %2" : "=r"(product) : "r"(gaps), "r"(precisions));
    }
    total = add_half_product(total, product, term, 0);
    if (member == 3) {
        barrier(total, total);
    }
    return total;
}

FVQ_INLINE int32_t add_narrow_gap(int32_t total, const int32_t *words, int at, int member, int32_t term)
{
    const int32_t gaps = add_bytes(term, words[at], member);
    return add_half_product(total, gaps, gaps, member);
}

#else

FVQ_INLINE int32_t narrow_term(int32_t x)
{
    return x;
}

FVQ_INLINE int32_t narrow_quadratic(int32_t total, const int32_t *words, int at, int member, int32_t x)
{
    total = opaque(total + byte_at(&words[at + 1], member) * (x - 2 * (int8_t)byte_at(&words[at], member)) * x);
    barrier(total, total);
    return total;
}

FVQ_INLINE int32_t add_narrow_gap(int32_t total, const int32_t *words, int at, int member, int32_t x)
{
    const int32_t gap = x - (int8_t)byte_at(&words[at], member);
    return opaque(total + gap * gap);
}

#endif

/* Return whether to skip work that cannot change a result. */
FVQ_INLINE int may_skip(int is_needless)
{
    return is_needless;
}

#endif
