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
    __asm__("smlabb %0, %1, %2, %0" : "+r"(total) : "r"(product), "r"(term));
    if (member == 3) {
        barrier(total, total);
    }
    return total;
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

#endif

FVQ_INLINE int32_t add_narrow_gap(int32_t total, const int32_t *words, int at, int member, int32_t term)
{
#if defined(FVQ_DSP)
    const int32_t gap = (term >> 16) + (int8_t)byte_at(&words[at], member);
#else
    const int32_t gap = term - (int8_t)byte_at(&words[at], member);
#endif
    return opaque(total + gap * gap);
}

#if defined(FVQ_DSP)
/* Add one dimension's squared gaps to a group's four sums. */
FVQ_INLINE void add_group_gaps(int32_t *sums, int32_t word, int32_t term)
{
    int32_t gaps;
    __asm__ volatile("sxtab16 %4, %5, %6; smlabb %0, %4, %4, %0; smlatt %2, %4, %4, %2\n"
                     "sxtab16 %4, %5, %6, ror #8; smlabb %1, %4, %4, %1; smlatt %3, %4, %4, %3"
                     : "+&r"(sums[0]), "+&r"(sums[1]), "+&r"(sums[2]), "+&r"(sums[3]), "=&r"(gaps)
                     : "r"(term), "r"(word));
}

/* Volatile loads stay in runs, where a load takes one cycle. */
#define FVQ_NEAREST_CODE
FVQ_INLINE int32_t nearest_code(const volatile int32_t *terms, const volatile int32_t *words, int codes)
{
    int32_t bound = 1 << 24, best = 0; /* the least sum so far, rounded down to a key's step, and whose it is */
    FVQ_KEEP_LOOP for (int m = 0; m < codes; m += 4, words += FVQ_GROUP_WORDS) {
        int32_t sums[4];
        int is_lost = 0;
        sums[0] = sums[1] = sums[2] = sums[3] = 32;
        FVQ_UNROLL_BY(32) for (int i = 0; i < FVQ_DIMENSIONS; i += 2) {
            const int next = i + 1 < FVQ_DIMENSIONS ? i + 1 : i;
            const int32_t word = words[4 + i], term = terms[i], next_word = words[4 + next], next_term = terms[next];
            add_group_gaps(sums, word, term);
            if (next != i) {
                add_group_gaps(sums, next_word, next_term);
            }
            if (i > 8 && (i & 2) && sums[0] >= bound && sums[1] >= bound && sums[2] >= bound && sums[3] >= bound) {
                is_lost = 1;
                break;
            }
        }
        FVQ_UNROLL(4) for (int k = 0; k < 4; k++) {
            if (!is_lost && sums[k] < bound) {
                bound = sums[k] & -64;
                best = m + k;
            }
        }
    }
    return codes ? 8 * bound + best : 1 << 30;
}
#endif

#if defined(FVQ_DSP)
/* One instruction here adds two exact products, so there is nothing to gain by rounding. The screen holds, for each
   four means, their |mean|^2 and then four words of -2 mean for each pair of dimensions. */
#define FVQ_PAIRS ((FVQ_DIMENSIONS + 1) / 2)

__attribute__((unused)) FVQ_STAGE void make_screen(const int32_t *means, int clusters, int32_t *screen)
{
    FVQ_KEEP_LOOP for (int m = 0; m < ((clusters + 3) & -4); m++) {
        int32_t *const words = &screen[(m >> 2) * (4 + 4 * FVQ_PAIRS) + (m & 3)];
        words[0] = m < clusters ? 0 : INT32_MAX;
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_PAIRS; i++) {
            const int32_t low = m < clusters ? *means++ : 0;
            const int32_t high = m < clusters && 2 * i + 1 < FVQ_DIMENSIONS ? *means++ : 0;
            words[0] += low * low + high * high;
            words[4 + 4 * i] = pair_of_lows(-2 * low, -2 * high);
        }
    }
}

/* Add the products of two frames' pairs with two means' words. */
#define FVQ_TWO_BY_TWO(j, k) \
    do { \
        const int32_t word_j = words[j], word_k = words[k]; \
        __asm__ volatile("smlad %0, %2, %3, %0; smlad %1, %2, %4, %1" \
                         : "+&r"(a[j]), "+r"(b[j]) : "r"(word_j), "r"(pair_a), "r"(pair_b)); \
        __asm__ volatile("smlad %0, %2, %3, %0; smlad %1, %2, %4, %1" \
                         : "+&r"(a[k]), "+r"(b[k]) : "r"(word_k), "r"(pair_a), "r"(pair_b)); \
    } while (0)

/* Keep the least of four sums, if it is the least so far, and its mean's number. */
FVQ_INLINE void keep_least(const int32_t *sums, int m, volatile int32_t *least, volatile int32_t *label)
{
    int32_t bound = *least;
    FVQ_UNROLL(4) for (int k = 0; k < 4; k++) {
        if (__builtin_expect(sums[k] < bound, 0)) {
            *least = bound = sums[k];
            *label = m + k;
        }
    }
}

/* Two frames share each load of a mean. What is volatile stays out of the registers, which the sums need, and is
   loaded in runs, where a load takes one cycle. */
__attribute__((unused)) FVQ_STAGE void nearest_means(
    const int8_t *frames, int count, const int32_t *means, const int32_t *screen, int clusters, uint16_t *labels)
{
    volatile int32_t x[2][FVQ_PAIRS], least[2], label[2];
    (void)means;
    FVQ_KEEP_LOOP for (int t = 0; t < count; t += 2) {
        const volatile int32_t *words = screen;
        const int next = t + 1 < count ? t + 1 : t;
        FVQ_UNROLL(2) for (int n = 0; n < 2; n++) {
            const volatile int8_t *const frame = &frames[(n ? next : t) * FVQ_DIMENSIONS];
            FVQ_UNROLL_BY(32) for (int i = 0; i < FVQ_PAIRS; i++) {
                const int32_t low = frame[2 * i], high = 2 * i + 1 < FVQ_DIMENSIONS ? frame[2 * i + 1] : 0;
                int32_t pair;
                __asm__("pkhbt %0, %1, %2, lsl #20" : "=r"(pair) : "r"(16 * low), "r"(high));
                x[n][i] = pair;
            }
            least[n] = INT32_MAX;
        }
        FVQ_KEEP_LOOP for (int m = 0; m < clusters; m += 4) {
            int32_t a[4], b[4];
            FVQ_UNROLL(4) for (int k = 0; k < 4; k++) {
                a[k] = b[k] = words[k];
            }
            FVQ_UNROLL_BY(32) for (int i = 0; i < FVQ_PAIRS; i++) {
                const int32_t pair_a = x[0][i], pair_b = x[1][i];
                words += 4;
                FVQ_TWO_BY_TWO(0, 1);
                FVQ_TWO_BY_TWO(2, 3);
            }
            words += 4;
            keep_least(a, m, &least[0], &label[0]);
            keep_least(b, m, &least[1], &label[1]);
        }
        labels[t] = (uint16_t)label[0];
        labels[next] = (uint16_t)label[1];
    }
}
#endif

/* Return a running sum, hidden from a compiler that would make a tree of it and run out of registers. */
FVQ_INLINE int32_t running(int32_t total)
{
    return opaque(total);
}

/* Return whether to skip work that cannot change a result. */
FVQ_INLINE int may_skip(int is_needless)
{
    return is_needless;
}

#endif
