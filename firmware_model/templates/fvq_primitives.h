/* The operations that C cannot spell well. A core's own instructions may stand in, with identical bits. */
#ifndef FVQ_PRIMITIVES_H
#define FVQ_PRIMITIVES_H

#include <stdint.h>

#include "fvq_tables.h"

typedef char fvq_needs_a_32_bit_int[sizeof(int) >= 4 ? 1 : -1];
typedef char fvq_needs_an_arithmetic_right_shift[(-7 >> 1) == -4 ? 1 : -1];

/* The Cortex-M0, M0+ and M23 have inner loops in assembly, unless FVQ_NO_ASSEMBLY is defined. Under
   -fstack-protector-all they do not, since GCC would put its own code in them. */
#if defined(__GNUC__) && defined(__ARMEL__) && (defined(__ARM_ARCH_6M__) || defined(__ARM_ARCH_8M_BASE__)) \
    && !defined(FVQ_NO_ASSEMBLY) && !defined(__SSP_ALL__)
#define FVQ_THUMB1
#endif

#if defined(__GNUC__)
#define FVQ_INLINE static inline __attribute__((always_inline))
#define FVQ_STAGE static __attribute__((noinline)) /* a stage keeps its name in a profile, and all the registers */
#else
#define FVQ_INLINE static inline
#define FVQ_STAGE static
#endif

/* A function that several stages share. Thumb-1 code is long, so there it is never inlined. */
#if defined(FVQ_THUMB1)
#define FVQ_HELPER static __attribute__((noinline, unused))
#else
#define FVQ_HELPER static inline
#endif

/* On a microcontroller each loop says how far to unroll it. A host's compiler is left to vectorise. */
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv))
#define FVQ_PRAGMA(text) _Pragma(#text)
#if defined(FVQ_THUMB1) && !FVQ_UNROLLS /* with so few registers, a long unrolled loop gains little for its flash */
#define FVQ_UNROLL(times) FVQ_PRAGMA(GCC unroll (times > 16 ? 1 : times))
#else
#define FVQ_UNROLL(times) FVQ_PRAGMA(GCC unroll times)
#endif
#else
#define FVQ_UNROLL(times)
#endif
#define FVQ_KEEP_LOOP FVQ_UNROLL(1)

/* Unrolling that buys speed with flash. */
#if FVQ_UNROLLS
#define FVQ_UNROLL_BY(times) FVQ_UNROLL(times)
#else
#define FVQ_UNROLL_BY(times) FVQ_KEEP_LOOP
#endif

/* C leaves << undefined on a negative value, but not the product. Compilers make a shift of it. */
#define FVQ_SHIFT_LEFT_32(value, bits) ((value) * ((int32_t)1 << (bits)))
#define FVQ_SHIFT_LEFT_64(value, bits) ((value) * ((int64_t)1 << (bits)))

/* The pointer, hidden from a compiler that would trade it for an index and run out of registers. */
#if defined(__GNUC__) && defined(__arm__)
#define FVQ_CURSOR(pointer) __extension__({ __typeof__(&*(pointer)) kept = (pointer); __asm__("" : "+r"(kept)); kept; })
#elif defined(__GNUC__) && defined(__riscv) /* there, it is enough to keep unrolled turns of a loop apart */
#define FVQ_CURSOR(pointer) __extension__({ __asm__ volatile("" : : : "memory"); (pointer); })
#else
#define FVQ_CURSOR(pointer) (pointer)
#endif

/* Return x, hidden from a compiler that would rework the arithmetic around it for the worse. */
FVQ_INLINE int32_t opaque(int32_t x)
{
#if defined(__GNUC__) && (defined(__arm__) || defined(__riscv))
    __asm__ volatile("" : "+r"(x));
#endif
    return x;
}

/* Return a factor that is multiplied by, and not turned into shifts and adds. */
FVQ_INLINE int32_t multiplier(int32_t factor)
{
    return opaque(factor);
}

/* Return x, whose last shift is not merged into the instructions that use it. */
FVQ_INLINE int32_t unfused(int32_t x)
{
#if defined(__thumb2__)
    return opaque(x);
#else
    return x;
#endif
}

/* On Arm, which is short of registers, compute a and b before any later load or store. */
FVQ_INLINE void barrier(int32_t a, int32_t b)
{
#if defined(__GNUC__) && defined(__arm__)
    __asm__ volatile("" : : "r"(a), "r"(b) : "memory");
#else
    (void)a;
    (void)b;
#endif
}

#if defined(FVQ_THUMB1)
/* Limit x to a signed word of 1 to 31 bits. One test is shorter here than two comparisons with constants. */
FVQ_INLINE int32_t saturate(int32_t x, int bits)
{
    const int32_t wrapped = (int32_t)((uint32_t)x << (32 - bits)) >> (32 - bits);
    return __builtin_expect(wrapped == x, 1) ? x : (opaque(x) >> 31) ^ (((int32_t)1 << (bits - 1)) - 1);
}
#endif

#if defined(__GNUC__) && (defined(__arm__) || (defined(__riscv) && __riscv_xlen == 32))
#define FVQ_NARROW_DIVIDER
/* Return numerator / denominator, which must fit 31 bits. A run-time library would allow for 64, and take longer. */
__attribute__((unused)) FVQ_STAGE int32_t divide_unsigned(int64_t numerator, int32_t denominator)
{
    uint32_t high = (uint32_t)(numerator >> 32), low = (uint32_t)numerator, divisor = (uint32_t)denominator;
    if (high != 0) { /* the remainder grows in high, and the quotient in low */
        FVQ_KEEP_LOOP for (int step = 0; step < 32; step++) {
            high = high << 1 | low >> 31;
            low = low << 1 | (high >= divisor);
            high -= high >= divisor ? divisor : 0;
        }
        return (int32_t)low;
    }
#if defined(__ARM_FEATURE_IDIV) || defined(__riscv_div)
    return (int32_t)(low / divisor);
#else
    uint32_t place = 1, quotient = 0;
    FVQ_KEEP_LOOP for (; low >> 4 >= divisor; place <<= 4) {
        divisor <<= 4;
    }
    FVQ_KEEP_LOOP for (; place != 0; place >>= 4, divisor >>= 4) { /* a hexadecimal digit of the quotient a turn */
        FVQ_UNROLL(4) for (int bit = 3; bit >= 0; bit--) {
            if (low >> bit >= divisor) {
                low = (uint32_t)opaque((int32_t)(low - (divisor << bit)));
                quotient += place << bit;
            }
        }
    }
    return (int32_t)quotient;
#endif
}
#endif

/* Return the bits that x >= 0 needs. */
FVQ_HELPER int32_t bit_length(int32_t x)
{
#if defined(__GNUC__) && (defined(__ARM_FEATURE_CLZ) || defined(__riscv_zbb))
    return x == 0 ? 0 : 32 - __builtin_clz((unsigned)x);
#else
    static const uint8_t of_nibble[16] = {0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4};
    int32_t length = 0;
    FVQ_UNROLL(3) for (int bits = 16; bits >= 4; bits >>= 1) {
        if (x >> bits) {
            x = opaque(x >> bits); /* a branch is shorter here than the selects that a compiler would make */
            length += bits;
        }
    }
    return length + of_nibble[x];
#endif
}

/* Return the word that starts `offset` bytes in. */
FVQ_INLINE int32_t word_at(const int32_t *words, int offset)
{
    return *(const int32_t *)(const void *)((const char *)words + offset);
}

#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define FVQ_LITTLE_ENDIAN
/* Return the signed low half of the first word. */
FVQ_INLINE int32_t low_half_of(const int32_t *word)
{
    typedef int16_t half __attribute__((may_alias));
    return *(const half *)(const void *)word;
}
#endif

/* Read a table that is zero from entry `last` on. */
FVQ_INLINE int32_t entry_or_zero(const uint16_t *table, int place, int last)
{
    return place < last ? table[place] : 0;
}

/* Return total + a b. */
FVQ_INLINE int32_t mac(int32_t total, int32_t a, int32_t b)
{
#if defined(__GNUC__) && defined(__thumb2__)
    __asm__("mla %0, %1, %2, %3" : "=r"(total) : "r"(a), "r"(b), "r"(total));
    return total;
#else
    return total + a * b;
#endif
}

FVQ_INLINE int32_t add_if_negative(int32_t total, int32_t x)
{
#if defined(__riscv)
    return x < 0 ? opaque(total + x) : total; /* without a barrel shifter, a branch is shorter than a mask */
#else
    return total + (x & (x >> 31));
#endif
}

/* Add to total the squared gaps between the signed halves of a and b. */
FVQ_INLINE int32_t add_squared_gaps(int32_t total, int32_t a, int32_t b)
{
    const int32_t low = (int16_t)a - (int16_t)b, high = (a >> 16) - (b >> 16);
    return total + low * low + high * high;
}

/* Return a + b modulo 2^32. */
FVQ_INLINE int32_t wrapping_add(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

/* Return total + a b modulo 2^32. */
FVQ_INLINE int32_t wrapping_mac(int32_t total, int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)total + (uint32_t)a * (uint32_t)b);
}

/* With term = quadratic_term(x), 0 < a < 256 and a x + b within 16 bits,
   quadratic(total, b 2^16 + a, term) + quadratic_shortfall(term) is total + a x^2 + b x. */
#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32)

FVQ_INLINE int32_t quadratic_term(int32_t x)
{
    return x * 65536 + x * x;
}

FVQ_INLINE int32_t quadratic(int32_t total, int32_t coefficients, int32_t term)
{
    __asm__("smlad %0, %1, %2, %0" : "+r"(total) : "r"(coefficients), "r"(term));
    return total;
}

FVQ_INLINE int32_t quadratic_shortfall(int32_t term)
{
    (void)term;
    return 0;
}

#else

FVQ_INLINE int32_t quadratic_term(int32_t x)
{
    return x * 65536 + 1;
}

/* One product, modulo 2^32, leaves a x + b in the upper half and a in the lower. */
FVQ_INLINE int32_t quadratic(int32_t total, int32_t coefficients, int32_t term)
{
#if defined(__riscv)
    const int64_t product = (int64_t)wrapping_mac(0, coefficients, term) * (term - 1);
    return opaque(total + (int32_t)(product >> 32)); /* a x / 2^16 floors to -1 if x < 0 */
#else
    total += (wrapping_mac(0, coefficients, term) >> 16) * (term >> 16);
    barrier(total, total);
    return total;
#endif
}

FVQ_INLINE int32_t quadratic_shortfall(int32_t term)
{
#if defined(__riscv)
    return term < 0;
#else
    (void)term;
    return 0;
#endif
}

#endif

#endif
