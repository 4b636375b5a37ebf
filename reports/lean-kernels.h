/* What every part computes with. Translated from the Python kernels that model it bit for bit.
   Made by fixedvq 0.3.0 from design 9cca76a8601c4a61 (design.toml). Do not edit. */
#ifndef FVQ_ARITHMETIC_KERNELS_H
#define FVQ_ARITHMETIC_KERNELS_H

#include "fvq_dsp.h"
#include "fvq_primitives.h"
#include "fvq_tables.h"
#include "fvq_types.h"

/* Divide, rounding toward minus infinity. */
FVQ_INLINE int64_t floor_divide_64(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

FVQ_STAGE void clear_bytes(void *memory, size_t bytes)
{
    volatile unsigned char *byte = (volatile unsigned char *)memory; /* or the loop would become a call to memset */
    FVQ_KEEP_LOOP for (size_t i = 0; i < bytes; i++) {
        byte[i] = 0;
    }
}

/* ==== Primitives ==================================================================================================
   Single operations. Each is counted as what a datapath would spend on it, however C spells it. */

/* Return |x|, less one if x is negative: a step cheaper than the exact value, and it cannot overflow. */
FVQ_INLINE int32_t magnitude(int32_t x)
{
    return x ^ (x >> 31);
}

FVQ_INLINE int32_t absolute(int32_t x)
{
    return x < 0 ? -x : x;
}

/* Return one byte of a word, unsigned. Place 0 is the lowest. */
FVQ_INLINE int32_t byte_of(int32_t word, int place)
{
    return (word >> (8 * place)) & 255;
}

/* Keep the low 1 to 30 bits of x, as a signed word. */
FVQ_INLINE int32_t wrap(int32_t x, int bits)
{
    return ((x & ((1 << bits) - 1)) ^ (1 << (bits - 1))) - (1 << (bits - 1));
}

/* Drop `shift` bits. Rounding 0 is toward minus infinity; 1 is to the nearest, ties up. */
FVQ_INLINE int32_t rescale(int32_t x, int shift, int rounding)
{
    return (x + (FVQ_SHIFT_LEFT_32(rounding, shift) >> 1)) >> shift;
}

/* Return a - b modulo 2^32. */
FVQ_INLINE int32_t wrapping_subtract(int32_t a, int32_t b)
{
    return wrapping_mac(a, b, -1);
}

/* Return a b modulo 2^32. */
FVQ_INLINE int32_t wrapping_multiply(int32_t a, int32_t b)
{
    return wrapping_mac(0, a, b);
}

/* Return the top 16 bits of an unsigned word. */
FVQ_INLINE int32_t high_half(int32_t word)
{
    return (word >> 16) & 65535;
}

#ifndef FVQ_LITTLE_ENDIAN
/* Return the signed low half of the first word, which a core loads in one step. */
FVQ_INLINE int32_t low_half_of(const int32_t *word)
{
    return (int16_t)word[0];
}
#endif

FVQ_INLINE int32_t maximum(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

FVQ_INLINE int32_t minimum(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

FVQ_INLINE int32_t clamp(int32_t x, int32_t low, int32_t high)
{
    return x < low ? low : x > high ? high : x;
}

#ifndef FVQ_THUMB1
/* Limit x to a signed word of 1 to 31 bits. */
FVQ_INLINE int32_t saturate(int32_t x, int bits)
{
    return clamp(x, -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
}
#endif

#ifndef FVQ_NARROW_DIVIDER
/* Return the floor of numerator / denominator, which must fit 31 bits. Neither is negative. */
FVQ_INLINE int32_t divide_unsigned(int64_t numerator, int32_t denominator)
{
    return (int32_t)(numerator / denominator);
}
#endif

/* Divide by a positive number, to the nearest with ties away from zero. The result must fit 32 bits. */
FVQ_HELPER int32_t divide(int64_t numerator, int32_t denominator)
{
    const int64_t size = numerator < 0 ? -numerator : numerator;
    const int32_t steps = divide_unsigned(size + (denominator >> 1), denominator);
    return numerator < 0 ? -steps : steps;
}

/* Put two 16-bit values in one word. */
FVQ_INLINE int32_t pair(int32_t low, int32_t high)
{
    return FVQ_SHIFT_LEFT_32(high, 16) | (low & 65535);
}

/* ==== Elementary ==================================================================================================
   The logarithm, the exponential and the square root. */

/* ln(2) */
#define FVQ_LN2_Q12 2839
/* as a rounding argument; 0 floors */
#define FVQ_NEAREST 1

/* Return log2(x) for x > 0, and 0 for 0. The error is under 0.19 / 4^FVQ_LOG_TABLE_BITS + 2^-13.

   The place of the leading one is the whole part. The next bits choose an entry, and 15 more interpolate to the
   next. */
FVQ_HELPER int32_t log2_q15(int32_t x)
{
    const int32_t length = bit_length(x | 1);
    const int32_t mantissa = FVQ_SHIFT_LEFT_32(x, 31 - length) >> (15 - FVQ_LOG_TABLE_BITS);
    const int32_t entry = (mantissa >> 15) & ((1 << FVQ_LOG_TABLE_BITS) - 1);
    const int32_t below = fvq_log_table[entry];
    return FVQ_SHIFT_LEFT_32(length - 1, 15) + below + (((fvq_log_table[entry + 1] - below) * (mantissa & 32767)) >>
            15);
}

/* Turn a log2 of up to 32 octaves into a natural log. The relative error is under 5e-5. */
FVQ_INLINE int32_t nats_q14(int32_t octaves_q15)
{
    return rescale((octaves_q15 >> 1) * FVQ_LN2_Q12, 12, FVQ_NEAREST);
}

/* Return exp(-x) for x >= 0: exact to 2^-16 at x rounded down to the table's step, and 0 at its last step. */
FVQ_INLINE int32_t exp_negative_q15(int32_t x_q14)
{
    return entry_or_zero(fvq_exp_table, (int)(x_q14 >> FVQ_EXP_SHIFT), FVQ_EXP_LAST);
}

#endif

/* The front end: from samples to log mel powers and cepstra. Translated from the Python kernels that model it bit for bit.
   Made by fixedvq 0.3.0 from design 9cca76a8601c4a61 (design.toml). Do not edit. */
#ifndef FVQ_FRONTEND_KERNELS_H
#define FVQ_FRONTEND_KERNELS_H

#include "fvq_arithmetic_kernels.h"
#include "fvq_frontend_samples.h"
#include "fvq_frontend_thumb1.h"

/* ==== FFT =========================================================================================================
   The FFT of a real frame of N samples, in place, with 32-bit products only.

   It reduces the frame, as a polynomial, modulo ever smaller factors of z^N - 1, so it needs no closing split of a
   complex result. The work array has N/2 slots of two values, and each stage splits every block of slots in four.
   The first block is always real, with x[n] and x[n + half its length] in slot n. Every other block is complex, and
   has one twiddle w for all its butterflies. In the end each slot holds one bin, and fvq_bin_offsets says which.

   In the wide form a slot is two words, and values keep one scale. None exceeds the sum of the frame's magnitudes.
   In the packed form a slot is a pair of 16-bit values in one word. Each stage after the first halves its results,
   which keeps the energy of the whole array the same, and under 2^30. No value can then reach 2^15. The long form is
   the wide one with values of up to 2^30, whose products keep their top 32 bits of 48. */

/* Return x w, plus the half that makes a later shift round to the nearest, if there is one. */
FVQ_INLINE int32_t product(int32_t x, int32_t w, int half)
{
    if (half > 0) {
        return mac(half, x, w);
    }
    return x * w;
}

FVQ_INLINE void put_slot(int32_t *slot, int32_t first, int32_t second)
{
    slot[0] = first;
    slot[1] = second;
}

FVQ_INLINE int32_t drop_fraction(int32_t twiddled)
{
    return twiddled >> FVQ_TWIDDLE_FRACTION;
}

FVQ_INLINE int32_t times_root_half(int32_t x)
{
    return drop_fraction(product(x, FVQ_ROOT_HALF, FVQ_TWIDDLE_HALF));
}

/* Split eight evenly spaced real values into one real slot and three complex ones, which lie `step` words apart.

   With s[k] = x[k] + x[k+4] and d[k] = x[k] - x[k+4], the slots become (s0 + s2, s1 + s3), (s0 - s2) + i (s1 - s3),
   and (d0 + i d2) +- (d1 + i d3) (1 + i) sqrt(1/2). */
FVQ_INLINE void real_butterfly(int32_t *x, int step, int32_t x0, int32_t x1, int32_t x2, int32_t x3, int32_t x4,
        int32_t x5, int32_t x6, int32_t x7)
{
    const int32_t s0 = x0 + x4;
    const int32_t s2 = x2 + x6;
    const int32_t d0 = x0 - x4;
    const int32_t d2 = x2 - x6;
    const int32_t s1 = x1 + x5;
    const int32_t s3 = x3 + x7;
    const int32_t d1 = x1 - x5;
    const int32_t d3 = x3 - x7;
    put_slot(x, s0 + s2, s1 + s3);
    put_slot(&x[step], s0 - s2, s1 - s3);
    const int32_t re = times_root_half(d1 - d3);
    const int32_t im = times_root_half(d1 + d3);
    put_slot(&x[2 * step], d0 + re, d2 + im);
    put_slot(&x[3 * step], d0 - re, d2 - im);
}

#ifndef FVQ_WIDE_THUMB1
/* Split the real block, of 4 `step` words, in four. */
FVQ_INLINE void split_real_block(int32_t *block, int step)
{
    int32_t *a = block;
    FVQ_KEEP_LOOP for (int turn = 0; turn < (step >> 1); turn++) {
        int32_t *b = &a[step];
        int32_t *c = &a[2 * step];
        int32_t *e = &a[3 * step];
        real_butterfly(a, step, a[0], b[0], c[0], e[0], a[1], b[1], c[1], e[1]);
        a = FVQ_CURSOR(&a[2]);
    }
}
#endif

/* Return re^2 + im^2 as an unsigned word, once both have lost FVQ_SPECTRUM_SHIFT bits. They include FVQ_POWER_HALF. */
FVQ_INLINE int32_t power(int32_t re, int32_t im)
{
    const int32_t x = re >> FVQ_SPECTRUM_SHIFT;
    const int32_t y = im >> FVQ_SPECTRUM_SHIFT;
    return wrapping_mac(wrapping_multiply(x, x), y, y);
}

FVQ_INLINE int32_t product_re(const int32_t *x, const fvq_fast16_t *w, int half)
{
    return product(x[0], w[0], half) - x[1] * w[1];
}

FVQ_INLINE int32_t product_im(const int32_t *x, const fvq_fast16_t *w, int half)
{
    return product(x[0], w[1], half) + x[1] * w[0];
}

/* Radix 4 on complex slots a, b, c and e, which lie `step` words apart. In the `last` stage, leave their powers.

   With sum = w b + w^3 e, gap = w b - w^3 e and turned = w^2 c, each rounded once, the slots become a + turned +
   sum, a + turned - sum, a - turned + i gap and a - turned - i gap. */
FVQ_INLINE void butterfly(int32_t *a, int step, const fvq_fast16_t *w, int last)
{
    int32_t *b = &a[step];
    int32_t *c = &a[2 * step];
    int32_t *e = &a[3 * step];
    const int32_t b_re = product_re(b, w, FVQ_TWIDDLE_HALF);
    const int32_t b_im = product_im(b, w, FVQ_TWIDDLE_HALF);
    barrier(b_re, b_im);
    const int32_t e_re = product_re(e, &w[4], 0);
    const int32_t e_im = product_im(e, &w[4], 0);
    int32_t sum_re = b_re + e_re;
    int32_t gap_re = b_re - e_re;
    int32_t sum_im = b_im + e_im;
    int32_t gap_im = b_im - e_im;
    barrier(sum_re, gap_re);
    barrier(sum_im, gap_im);
    const int half = FVQ_TWIDDLE_HALF + (last ? FVQ_POWER_HALF << FVQ_TWIDDLE_FRACTION : 0);
    int32_t c_re = product_re(c, &w[2], half);
    int32_t c_im = product_im(c, &w[2], half);
    barrier(c_re, c_im);
    c_re = drop_fraction(c_re);
    c_im = drop_fraction(c_im);
    sum_re = drop_fraction(sum_re);
    gap_re = drop_fraction(gap_re);
    sum_im = drop_fraction(sum_im);
    gap_im = drop_fraction(gap_im);
    const int32_t plus_re = a[0] + c_re;
    const int32_t plus_im = a[1] + c_im;
    if (last) {
        /* A power has no sign, so turned - a serves for a - turned. Then FVQ_POWER_HALF, in turned, reaches all four
           bins. */
        const int32_t minus_re = c_re - a[0];
        const int32_t minus_im = c_im - a[1];
        a[0] = power(plus_re + sum_re, plus_im + sum_im);
        b[0] = power(plus_re - sum_re, plus_im - sum_im);
        c[0] = power(minus_re + gap_im, minus_im - gap_re);
        e[0] = power(minus_re - gap_im, minus_im + gap_re);
    } else {
        const int32_t minus_re = a[0] - c_re;
        const int32_t minus_im = a[1] - c_im;
        a[0] = plus_re + sum_re;
        a[1] = plus_im + sum_im;
        b[0] = plus_re - sum_re;
        b[1] = plus_im - sum_im;
        c[0] = minus_re - gap_im;
        c[1] = minus_im + gap_re;
        e[0] = minus_re + gap_im;
        e[1] = minus_im - gap_re;
    }
}

#ifndef FVQ_WIDE_THUMB1
/* Split a complex block, of 4 `step` words, in four. */
FVQ_INLINE void split_complex_block(int32_t *block, int step, const fvq_fast16_t *w)
{
    int32_t *a = block;
    FVQ_UNROLL_BY(2) for (int turn = 0; turn < (step >> 1); turn++) {
        butterfly(a, step, w, 0);
        a = FVQ_CURSOR(&a[2]);
    }
}
#endif

/* Split every block in four, until blocks have four slots. */
FVQ_STAGE void middle_stages(int32_t *work)
{
    FVQ_UNROLL(64) for (int stage = 0; stage < FVQ_MIDDLE_STAGES; stage++) {
        const int step = (4 * FVQ_SLOT_WORDS) << (2 * (FVQ_MIDDLE_STAGES - 1 - stage));
        const int blocks = FVQ_FIRST_RADIX << (2 * stage);
        int32_t *block = &work[4 * step];
        split_real_block(work, step);
        const fvq_fast16_t *w = fvq_twiddles;
        FVQ_KEEP_LOOP for (int turn = 1; turn < blocks; turn++) {
            split_complex_block(block, step, FVQ_CURSOR(w));
            block = &block[4 * step];
            w = &w[6];
        }
    }
}

#ifndef FVQ_WIDE_THUMB1
/* Turn every complex block of four slots into four powers, or in the long form four bins. */
FVQ_INLINE void finish_complex_blocks(int32_t *blocks, const fvq_fast16_t *twiddles)
{
    int32_t *a = blocks;
    const fvq_fast16_t *w = twiddles;
    FVQ_UNROLL_BY(3) for (int turn = 1; turn < (FVQ_FFT_SIZE >> 3); turn++) {
        butterfly(a, 2, w, 1 - FVQ_LONG_WORDS);
        a = FVQ_CURSOR(&a[8]);
        w = FVQ_CURSOR(&w[6]);
    }
}
#endif

/* Leave a bin in each slot: its power in the first word in the wide form, and otherwise the bin itself.

   Slot 0, which holds DC and half the sample rate, is in no filter, and is zeroed. */
FVQ_STAGE void last_stage(int32_t *work)
{
    split_real_block(work, 2);
    work[0] = 0;
    FVQ_KEEP_LOOP for (int n = 2; n < 8; n += 2) {
        work[n] = power(work[n] + FVQ_POWER_HALF, work[n + 1] + FVQ_POWER_HALF);
    }
    finish_complex_blocks(&work[8], fvq_twiddles);
}

/* ==== Spectrum ====================================================================================================
   From a frame of samples to its power spectrum: pre-emphasis, scaling, removal of the mean, the window and the FFT.

   Each frame has one exponent, chosen so that the FFT cannot overflow: from the sum of the frame's magnitudes in the
   wide form, from its energy in the packed form, and from its peak in the long form. The window also negates every
   other sample, which mirrors the spectrum. The bias from flooring products then lands near half the sample rate,
   above the filters, and not in the weak low bins. */

#define FVQ_PREEMPHASIS_FRACTION 5
/* a frame is scaled to 32/33 of its word, which leaves room for rounding errors */
#define FVQ_HEADROOM_SHIFT 5
/* What pre-emphasis carries along a frame. A sum BELOW is over the negative samples alone. */
#define FVQ_EVEN 0
#define FVQ_EVEN_BELOW 1
#define FVQ_ODD 2
#define FVQ_ODD_BELOW 3
#define FVQ_OFFSET 4
#define FVQ_PREVIOUS 5

/* Return where sample n lies in the work array, whose slot n starts as (x[n], x[n + FVQ_FFT_SLOTS]). */
FVQ_INLINE int word_of_sample(int n)
{
    return n < FVQ_FFT_SLOTS ? 2 * n : 2 * (n - FVQ_FFT_SLOTS) + 1;
}

/* Return 32 x[n] - coefficient x[n-1] - offset, exactly: Q5 sample steps, of magnitude up to 2^21. */
FVQ_INLINE int32_t emphasised(int32_t x, int32_t previous, int32_t coefficient, int32_t offset)
{
    return FVQ_SHIFT_LEFT_32(x, FVQ_PREEMPHASIS_FRACTION) - mac(offset, previous, coefficient);
}

/* Read a sample from whichever of the two places the design keeps it in. */
FVQ_INLINE int32_t sample(const int16_t *in_line, const int32_t *in_slot)
{
    (void)in_line;
    return low_half_of(in_slot);
}

#ifndef FVQ_WIDE_THUMB1
/* Pre-emphasise an even count of samples into every other word of `slots`, and bring `sums` up to date. */
FVQ_INLINE void emphasise_run(const int16_t *line, int32_t *slots, int count, int32_t *sums)
{
    int32_t even = sums[FVQ_EVEN];
    int32_t even_below = sums[FVQ_EVEN_BELOW];
    int32_t odd = sums[FVQ_ODD];
    int32_t odd_below = sums[FVQ_ODD_BELOW];
    const int32_t offset = sums[FVQ_OFFSET];
    int32_t previous = sums[FVQ_PREVIOUS];
    const int32_t coefficient = multiplier(FVQ_PREEMPHASIS);
    const int16_t *x = FVQ_CURSOR(line);
    int32_t *out = FVQ_CURSOR(slots);
    FVQ_UNROLL_BY(4) for (int turn = 0; turn < (count >> 1); turn++) {
        const int32_t first = sample(x, out);
        int32_t y = emphasised(first, previous, coefficient, offset);
        out[0] = y;
        even = even + y;
        even_below = add_if_negative(even_below, y);
        barrier(even, even_below);
        previous = sample(&x[1], &out[2]);
        y = emphasised(previous, first, coefficient, offset);
        out[2] = y;
        odd = odd + y;
        odd_below = add_if_negative(odd_below, y);
        barrier(odd, odd_below);
        out = &out[4];
    }
    sums[FVQ_EVEN] = even;
    sums[FVQ_EVEN_BELOW] = even_below;
    sums[FVQ_ODD] = odd;
    sums[FVQ_ODD_BELOW] = odd_below;
    sums[FVQ_PREVIOUS] = previous;
}
#endif

/* Write the pre-emphasised frame y to the FFT's slots, and sum(y) after them. Return the frame's exponent.

   samples[0] is the sample before the frame. The frame follows it, or is in the slots already if it is FVQ_IN_PLACE.
   Once the mean is removed, neither the even samples' magnitudes nor the odd ones' can sum to more than

       bound = max(sum(|y even|), sum(|y odd|)) + |sum(y)| / 2 + FVQ_WINDOW_LENGTH / 2

   and the exponent is the left shift that makes bound * 33 / 32 fill 31 bits. */
FVQ_STAGE int32_t emphasise(const int16_t *samples, int32_t *work)
{
    const int half = FVQ_FFT_SIZE >> 1;
    const int middle = FVQ_WINDOW_LENGTH >> 1;
    /* The middle sample stands for a microphone's DC, to keep that out of the bound. The exact mean is removed later.
       */
    const int32_t centre = sample(&samples[1], &work[word_of_sample(middle)]);
    int32_t sums[FVQ_PREVIOUS + 1];
    sums[FVQ_EVEN] = 0;
    sums[FVQ_EVEN_BELOW] = 0;
    sums[FVQ_ODD] = 0;
    sums[FVQ_ODD_BELOW] = 0;
    sums[FVQ_OFFSET] = ((1 << FVQ_PREEMPHASIS_FRACTION) - FVQ_PREEMPHASIS) * centre;
    sums[FVQ_PREVIOUS] = samples[0];
    FVQ_UNROLL_BY(2) for (int part = 0, part_stop = FVQ_WINDOW_LENGTH > half ? 2 : 1; part < part_stop; part++) {
        const int16_t *line = &samples[1];
        const int left = FVQ_WINDOW_LENGTH - part * half;
        emphasise_run(line, &work[part], left < half ? left : half, sums);
    }
    int32_t total = sums[FVQ_EVEN] + sums[FVQ_ODD];
    const int32_t even = sums[FVQ_EVEN] - sums[FVQ_EVEN_BELOW] - sums[FVQ_EVEN_BELOW];
    const int32_t odd = sums[FVQ_ODD] - sums[FVQ_ODD_BELOW] - sums[FVQ_ODD_BELOW];
    work[FVQ_FFT_SIZE] = total;
    const int32_t bound = maximum(even, odd) + (magnitude(total) >> 1) + (FVQ_WINDOW_LENGTH >> 1);
    return 31 - bit_length(bound + (bound >> FVQ_HEADROOM_SHIFT));
}

/* Return the FFT's input n + ahead: ((y gain + bias) >> FVQ_INPUT_SHIFT) w. y and w point at sample n.

   The long form has windowed y already, and its gain is a right shift. */
FVQ_INLINE int32_t windowed(const int32_t *y, const int16_t *w, int n, int ahead, int32_t gain, int32_t bias)
{
    if (n + ahead >= FVQ_WINDOW_LENGTH) {
        return 0;
    }
    const int32_t scaled = mac(bias, y[word_of_sample(ahead)], gain) >> FVQ_INPUT_SHIFT;
    return product(scaled, w[ahead], FVQ_WINDOW_HALF) >> FVQ_WINDOW_FRACTION;
}

/* Scale the frame by 2^exponent, remove its mean, window it and pad it with zeros, on its way into the FFT. */
FVQ_STAGE void first_stage(int32_t *work, int32_t exponent)
{
    const int32_t gain = multiplier(1 << exponent);
    int32_t bias = 0;
    const int32_t mean = (((work[FVQ_FFT_SIZE] * gain) >> 16) * FVQ_MEAN_RECIPROCAL) >> FVQ_MEAN_SHIFT;
    bias = (1 << (FVQ_INPUT_SHIFT - 1)) - mean;
    const int span = FVQ_FFT_SIZE / (2 * FVQ_FIRST_RADIX);
    int32_t *x = work;
    const int16_t *w = FVQ_CURSOR(fvq_window);
    FVQ_KEEP_LOOP for (int n = 0; n < span; n++) {
        int32_t x0 = windowed(x, w, n, 0, gain, bias);
        const int32_t x2 = windowed(x, w, n, 2 * span, gain, bias);
        x0 = unfused(x0);
        const int32_t sum_0 = x0 + x2;
        const int32_t gap_0 = x0 - x2;
        barrier(sum_0, gap_0);
        int32_t x1 = windowed(x, w, n, span, gain, bias);
        const int32_t x3 = windowed(x, w, n, 3 * span, gain, bias);
        x1 = unfused(x1);
        x[0] = sum_0;
        x[1] = x1 + x3;
        x[2 * span] = gap_0;
        x[2 * span + 1] = x1 - x3;
        x = FVQ_CURSOR(&x[2]);
        w = FVQ_CURSOR(&w[1]);
    }
}

/* Take a frame through the first stage. Return g: the bins will be 2^g times their value in sample steps. */
FVQ_INLINE int32_t start_fft(const int16_t *samples, int32_t *work)
{
    const int32_t exponent = emphasise(samples, work);
    first_stage(work, exponent);
    return exponent + (FVQ_PREEMPHASIS_FRACTION - FVQ_INPUT_SHIFT - FVQ_SPECTRUM_SHIFT);
}

/* Take a frame through the FFT, in FVQ_WORK_WORDS. Return e: powers are 2^e times their value in squared steps. */
FVQ_INLINE int32_t transform_frame(const int16_t *samples, int32_t *work)
{
    const int32_t gain_bits = start_fft(samples, work);
    middle_stages(work);
    last_stage(work);
    return 2 * gain_bits;
}

/* Copy a frame to the slots if it is FVQ_IN_PLACE, as the device does while samples arrive. */
FVQ_INLINE void place_frame(const int16_t *samples, int32_t *work)
{
    FVQ_KEEP_LOOP for (int n = 0; n < FVQ_WINDOW_LENGTH; n++) {
        work[word_of_sample(n)] = samples[n + 1];
    }
}

/* Do as transform_frame does, and square the other forms' bins too, which their mel sums do as they go. */
FVQ_INLINE int32_t power_spectrum(const int16_t *samples, int32_t *work)
{
    const int32_t exponent = transform_frame(samples, work);
    return exponent;
}

/* ==== Silence =====================================================================================================
   Silence removal: a frame is speech if its level is a margin above the lowest recent level.

   Speech falls to the noise floor every half second or so, while a steady sound stays near its own minimum and so
   counts as silence. Only minima are kept, over two blocks of frames, so a thump or a change of gain is soon
   forgotten.

   A design may also floor each filter's power under a running level. A codec or a denoiser leaves deep holes in the
   spectrum, which would otherwise outweigh the voice in the cepstra. */

/* the highest UQ6.10 level */
#define FVQ_LOUDEST 65535

/* Return level > margin + the lowest level of this block and the one before. Levels are UQ6.10 octaves. */
FVQ_STAGE int is_speech(fvq_silence_state *state, int32_t level)
{
    const int32_t depth = FVQ_LOUDEST - maximum(level, FVQ_QUIETEST_LEVEL);
    state->deepest = (uint16_t)maximum(state->deepest, depth);
    const int speech = depth + FVQ_SILENCE_MARGIN < maximum(state->deepest, state->deepest_before);
    state->age = (uint16_t)(state->age + 1);
    if (state->age == FVQ_SILENCE_BLOCK) {
        state->deepest_before = (uint16_t)state->deepest;
        state->deepest = (uint16_t)0;
        state->age = (uint16_t)0;
    }
    return speech;
}

/* Move a running level toward a frame's, quickly up and slowly down. Zero means that nothing has been heard. */
FVQ_INLINE int32_t followed(int32_t running, int32_t level)
{
    const int32_t step = level - running;
    return running + (running == 0 ? step : (step * (step > 0 ? FVQ_FLOOR_RISE : FVQ_FLOOR_FALL)) >> 8);
}

/* Move the running level toward the frame's, and raise every filter to FVQ_FLOOR_DEPTH under it. */
FVQ_STAGE void floor_filters(fvq_silence_state *state, uint16_t *logs)
{
    state->running = (uint16_t)followed(state->running, logs[FVQ_FILTERS]);
    const int32_t lowest = state->running - FVQ_FLOOR_DEPTH;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_FILTERS; i++) {
        logs[i] = (uint16_t)maximum(logs[i], lowest);
    }
}

/* ==== Mel =========================================================================================================
   From a power spectrum to the log of each triangular mel filter's power.

   A segment is the bins between two centres, where one filter falls and the next rises. The falling weights lie on a
   line, last + step * (bins to the segment's end), so with total = sum(p) and ramp = sum(p * bins to the end):

       falling = last * total + step * ramp
       rising  = total * 2^FVQ_MEL_FRACTION - falling

   ramp is the sum of total's earlier values, so no bin needs a product. The results need up to 47 bits. Each sum is
   therefore kept in two words: `whole` is exact modulo 2^32, and `high` is the same sum over the powers' top 16
   bits. The packed FFT's powers sum to under 2^30, so there one word is enough, with each product floored as it is
   added.

   The long FFT's bins span too many bits for either. Each segment's bins are shifted to fit a word, so a sum there
   is a word and an exponent, and each bin has its own weight. */

#ifndef FVQ_WIDE_THUMB1
/* Write (high, whole) of each filter's power, then of the band's. The first such pair is of no filter. */
FVQ_STAGE void mel_sums(const int32_t *powers, const uint16_t *bin_offsets, const uint16_t *segments, int32_t *sums)
{
    int32_t rising_high = 0;
    int32_t rising_whole = 0;
    int32_t band_high = 0;
    int32_t band_whole = 0;
    const uint16_t *offsets = bin_offsets;
    const uint16_t *line = segments;
    int32_t *out = sums;
    FVQ_KEEP_LOOP for (int segment = 0; segment < FVQ_FILTERS + 1; segment++) {
        int32_t high = 0;
        int32_t whole = 0;
        int32_t ramp_high = 0;
        int32_t ramp_whole = 0;
        const int pairs = (int)line[0];
        FVQ_KEEP_LOOP for (int turn = 0; turn < pairs; turn++) {
            FVQ_UNROLL(64) for (int k = 0; k < 2; k++) {
                const int32_t power = word_at(powers, (int)offsets[k]);
                ramp_high = ramp_high + high;
                ramp_whole = wrapping_add(ramp_whole, whole);
                barrier(ramp_high, ramp_whole);
                whole = wrapping_add(whole, power);
                high = high + high_half(power);
                barrier(high, whole);
            }
            offsets = FVQ_CURSOR(&offsets[2]);
        }
        band_high += high;
        band_whole = wrapping_add(band_whole, whole);
        const int32_t falling_high = line[1] * high + line[2] * ramp_high;
        const int32_t falling_whole = wrapping_mac(wrapping_multiply(line[1], whole), line[2], ramp_whole);
        out[0] = rising_high + falling_high;
        out[1] = wrapping_add(rising_whole, falling_whole);
        rising_high = FVQ_SHIFT_LEFT_32(high, FVQ_MEL_FRACTION) - falling_high;
        rising_whole = wrapping_subtract(wrapping_multiply(whole, 1 << FVQ_MEL_FRACTION), falling_whole);
        line = FVQ_CURSOR(&line[3]);
        out = &out[2];
    }
    out[0] = band_high;
    out[1] = band_whole;
}
#endif

/* Return the offset plus log2 of a sum, in Q15. A sum of 2^31 or more loses its low 16 bits first. */
FVQ_INLINE int32_t log2_of_sum(const int32_t *words, int32_t offset_q15)
{
    const int32_t high = words[0];
    const int32_t whole = words[1];
    /* sum >> 16, exactly */
    const int32_t top = high + (wrapping_subtract(whole, wrapping_multiply(high, 1 << 16)) >> 16);
    const int large = top >= (1 << 15);
    return log2_q15(large ? top : whole) + (large ? offset_q15 + (16 << 15) : offset_q15);
}

/* Write each filter's log2(power / floor), and then the level, which is that of the whole band. All are UQ6.10.

   The powers in `work` are 2^exponent times their value in squared sample steps. The floor is 2^FVQ_FLOOR_LOG2. */
FVQ_STAGE void log_mel(const int32_t *work, int32_t exponent, uint16_t *logs)
{
    int32_t sums[FVQ_SUM_WORDS * (FVQ_FILTERS + 2)];
    mel_sums(work, fvq_bin_offsets, fvq_mel_segments, sums);
    const int32_t offset_q15 = FVQ_SHIFT_LEFT_32(-FVQ_FLOOR_LOG2 - FVQ_SUM_FRACTION - exponent, 15);
    int32_t *words = sums;
    uint16_t *out = logs;
    FVQ_KEEP_LOOP for (int turn = 0; turn < FVQ_FILTERS + 1; turn++) {
        words = &words[FVQ_SUM_WORDS];
        const int32_t rounded = rescale(log2_of_sum(words, offset_q15), 5 + FVQ_LOG_DROPPED, FVQ_LOG_ROUNDING);
        out[0] = (uint16_t)FVQ_SHIFT_LEFT_32(maximum(rounded, 0), FVQ_LOG_DROPPED);
        words = FVQ_CURSOR(words);
        out = FVQ_CURSOR(&out[1]);
    }
    /* the band's sum has no weights, and so no fraction */
    logs[FVQ_FILTERS] = (uint16_t)(logs[FVQ_FILTERS] + (FVQ_MEL_FRACTION << 10));
}

/* ==== Cepstrum ====================================================================================================
   The DCT from log powers (UQ6.10 octaves) to cepstra (Q7.8 nats), with any PCA folded into its table.

       c[k] = ln(2) sqrt(2 / filters) sum(logs[i] cos(pi k (i + 1/2) / filters)),  k from 1

   The cosines are symmetric or antisymmetric about the middle filter, so odd orders need only the differences of
   mirrored filters, and even orders only their sums. Each row over the sums adds up to zero, so the input's level
   changes nothing. A middle filter is its own mirror, and has half the weight.

   A design with an `output` takes the logs in its units, and may have c0 and a lifter. Its cepstra have as many
   fraction bits as leave room for the largest. */

/* Return one cepstrum. Partial sums may wrap, since the whole is known to fit. */
FVQ_INLINE int32_t project(const int32_t *folded, int order)
{
    const int16_t *weights = &fvq_dct[order * FVQ_DCT_TERMS];
    int32_t total = 0;
    FVQ_UNROLL(64) for (int i = 0; i < FVQ_DCT_TERMS; i++) {
        total = wrapping_mac(total, weights[i], folded[i]);
    }
    const int32_t rounded = rescale(total, FVQ_DCT_SHIFT, FVQ_FEATURE_ROUNDING);
    return rounded;
}

FVQ_INLINE int32_t dct_input(const uint16_t *logs, int i)
{
    return logs[i];
}

/* Write the cepstra of a frame's logs, which end with its level. */
FVQ_STAGE void cepstrum(const uint16_t *logs, int16_t *cepstra)
{
    const int half = (FVQ_FILTERS + 1) >> (1 + FVQ_DCT_PAIRS);
    const int last = FVQ_FILTERS - 1;
    int32_t folded[2 * ((FVQ_FILTERS + 1) >> (1 + FVQ_DCT_PAIRS))];
    FVQ_UNROLL_BY(3) for (int i = 0; i < half; i++) {
        const int32_t low = dct_input(logs, i);
        const int32_t high = dct_input(logs, last - i);
        folded[i] = low - high;
        folded[half + i] = low + high;
    }
    FVQ_KEEP_LOOP for (int parity = 0; parity < 2; parity++) {
        int32_t *inputs = &folded[parity * (2 * half - (FVQ_DCT_TERMS >> FVQ_DCT_PAIRS))];
        FVQ_KEEP_LOOP for (int order = parity ^ FVQ_WITH_C0; order < FVQ_STATICS; order += 2) {
            cepstra[order] = (int16_t)project(inputs, order);
        }
    }
}

/* ==== Mfcc ========================================================================================================
   The front end on a stream: it collects samples into frames, and gives each frame's logs and cepstra.

   A design that skips the FFT of silence takes a level from the samples first. The step from one sample to the next
   is nearly the pre-emphasised signal, so the steps' energy is nearly the band's power, but for a constant. */

/* the place in the line of the sample before the frame, so that the frame starts at a word */
#define FVQ_BEFORE 1
/* as a rounding argument; 0 floors */
#define FVQ_NEAREST 1

/* A run of samples lies between two frames, or in one half of the FFT's input. */
FVQ_INLINE void keep_in_slots(fvq_mfcc *mfcc, const int16_t *samples, int count)
{
    int n = mfcc->filled;
    const int stop = mfcc->filled + count;
    const int16_t *run_start = samples;
    const int half = FVQ_FFT_SIZE >> 1;
    mfcc->latest = (int16_t)samples[count - 1];
    FVQ_KEEP_LOOP for (int turn = 0; turn < 3; turn++) {
        const int end = n < 0 ? 0 : n < half ? half : FVQ_FFT_SIZE;
        const int run = (end < stop ? end : stop) - n;
        if (n < 0) {
            mfcc->line[FVQ_BEFORE] = (int16_t)run_start[run - 1];
        } else {
            spread_samples(run_start, run, &mfcc->work[word_of_sample(n)]);
        }
        n = n + run;
        run_start = &run_start[run];
        if (n == stop) {
            break;
        }
    }
}

/* Take samples until they run out or complete a frame, and return how many were taken. */
FVQ_INLINE int take_samples(fvq_mfcc *mfcc, const int16_t *samples, int count)
{
    const int wanted = FVQ_WINDOW_LENGTH - mfcc->filled;
    const int taken = count < wanted ? count : wanted;
    if (taken > 0) {
        if (!mfcc->has_sample) {
            mfcc->line[FVQ_BEFORE] = (int16_t)samples[0];
        }
        keep_in_slots(mfcc, samples, taken);
        mfcc->filled += taken;
        mfcc->has_sample = 1;
    }
    return taken;
}

FVQ_INLINE int is_complete(fvq_mfcc *mfcc)
{
    return mfcc->filled == FVQ_WINDOW_LENGTH;
}

/* Return the level, UQ6.10, that the band would have if it held all of the steps' energy. */
FVQ_INLINE int32_t level_of_energy(int64_t energy)
{
    const int large = (energy >> 31) != 0;
    const int32_t octaves_q15 = log2_q15(large ? (int32_t)(energy >> 16) : (int32_t)energy) + (large ? 16 << 15 : 0);
    return rescale(octaves_q15 + FVQ_LEVEL_OFFSET_Q15, 5, FVQ_NEAREST);
}

/* Return the sum of unsigned words, from that of their top halves and their own sum modulo 2^32. */
FVQ_INLINE int64_t whole_sum(int32_t high, int32_t wrapped)
{
    return FVQ_SHIFT_LEFT_64((int64_t)high, 16) + wrapping_subtract(wrapped, wrapping_multiply(high, 1 << 16));
}

#ifndef FVQ_WIDE_THUMB1
/* Return the same for samples in every other word, of which there are a multiple of 8. */
FVQ_STAGE int64_t slot_energy(const int32_t *slots, int32_t before, int count)
{
    int32_t high = 0;
    int32_t wrapped = 0;
    int32_t previous = before;
    const int32_t *x = FVQ_CURSOR(slots);
    FVQ_KEEP_LOOP for (int turn = 0; turn < (count >> 2); turn++) {
        FVQ_UNROLL(64) for (int k = 0; k < 4; k++) {
            const int32_t now = low_half_of(&x[2 * k]);
            const int32_t square = wrapping_multiply(now - previous, now - previous);
            high = high + high_half(square);
            wrapped = wrapping_add(wrapped, square);
            previous = now;
        }
        x = FVQ_CURSOR(&x[8]);
    }
    return whole_sum(high, wrapped);
}
#endif

/* In the FFT's slots, a frame's second half lies between the samples of its first. */
FVQ_INLINE int64_t step_energy(fvq_mfcc *mfcc)
{
    const int start = FVQ_LEVEL_START;
    const int count = FVQ_LEVEL_SAMPLES;
    const int half = FVQ_FFT_SLOTS;
    const int early = start + count <= half ? count : half - start;
    int64_t energy = slot_energy(&mfcc->work[2 * start], low_half_of(&mfcc->work[2 * start - 2]), early);
    if (start + count > half) {
        energy += slot_energy(&mfcc->work[1], low_half_of(&mfcc->work[2 * half - 2]), count - early);
    }
    return energy;
}

/* Say from its samples whether a frame is speech. If it is not, write that level, and zeros for the rest. */
FVQ_STAGE int passes_gate(fvq_mfcc *mfcc, uint16_t *logs, int16_t *cepstra)
{
    const int32_t level = level_of_energy(step_energy(mfcc));
    if (is_speech(&mfcc->silence, level)) {
        return 1;
    }
    /* a C compiler that saw it would call memset, which may take a byte at a time */
    const int32_t zero = multiplier(0);
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        logs[i] = (uint16_t)zero;
        cepstra[i] = (int16_t)zero;
    }
    FVQ_KEEP_LOOP for (int i = FVQ_STATICS; i < FVQ_FILTERS; i++) {
        logs[i] = (uint16_t)zero;
    }
    logs[FVQ_FILTERS] = (uint16_t)level;
    mfcc->silence.running = (uint16_t)followed(mfcc->silence.running, level);
    return 0;
}

/* Write a complete frame's logs and cepstra, make room for the next frame, and say whether this one is speech. */
FVQ_INLINE int analyse_frame(fvq_mfcc *mfcc, uint16_t *logs, int16_t *cepstra)
{
    int has_spectrum = 1;
    has_spectrum = passes_gate(mfcc, logs, cepstra);
    if (has_spectrum) {
        const int32_t exponent = transform_frame(&mfcc->line[FVQ_BEFORE], mfcc->work);
        log_mel(mfcc->work, exponent, logs);
    }
    mfcc->line[FVQ_BEFORE] = (int16_t)mfcc->latest;
    if (has_spectrum) {
        floor_filters(&mfcc->silence, logs);
        cepstrum(logs, cepstra);
    }
    mfcc->filled -= FVQ_HOP_LENGTH;
    mfcc->has_frame = 1;
    return has_spectrum;
}

/* Forget the samples and the noise floor. Deltas carry on, as in one long recording. */
FVQ_INLINE void next_recording(fvq_mfcc *mfcc)
{
    mfcc->filled = 0;
    mfcc->has_sample = 0;
    clear_bytes(&mfcc->silence, sizeof mfcc->silence);
}

/* ==== Features ====================================================================================================
   Features: from cepstra (Q7.8 nats) to the vectors that models see (Q2.5 standard deviations).

   The steps are deltas, scaling by the background's mean and deviation, removal of a running mean, and narrowing. */

/* (cepstrum - centre) * gain, shifted by this, is in Q9 standard deviations */
#define FVQ_GAIN_FRACTION 10

/* Return z as a Q2.5 feature, which spans 4 standard deviations each way, with FVQ_FEATURE_BITS significant bits. */
FVQ_INLINE int32_t narrowed(int32_t z_q9)
{
    const int32_t rounded = rescale(z_q9, 4 + FVQ_FEATURE_DROPPED, FVQ_FEATURE_ROUNDING);
    return FVQ_SHIFT_LEFT_32(saturate(rounded, FVQ_FEATURE_BITS), FVQ_FEATURE_DROPPED);
}

/* Return z = (c - centre) * gain in Q9 standard deviations, floored. It needs up to 22 bits. */
FVQ_INLINE int32_t standardised_q9(const int16_t *scaling, const int16_t *vector, int i)
{
    return ((vector[i] - scaling[2 * i]) * scaling[2 * i + 1]) >> FVQ_GAIN_FRACTION;
}

/* Turn a frame of speech into Q2.5 features. fvq_scaling holds a centre and a gain for each dimension.

   For cepstra, the running mean r += (z - r) / 2^FVQ_RUNNING_SHIFT, in Q17, and then z -= r * FVQ_MEAN_EIGHTHS / 8. */
FVQ_STAGE void normalise(const int16_t *scaling, int32_t *running_q17, const int16_t *vector, int8_t *features)
{
    FVQ_UNROLL_BY(4) for (int i = 0; i < FVQ_STATICS; i++) {
        int32_t z_q9 = standardised_q9(scaling, vector, i);
        running_q17[i] += (FVQ_SHIFT_LEFT_32(saturate(z_q9, 16), 8) - running_q17[i]) >> FVQ_RUNNING_SHIFT;
        z_q9 -= (running_q17[i] * FVQ_MEAN_EIGHTHS) >> 11;
        features[i] = (int8_t)narrowed(z_q9);
    }
}

#endif

/* The model: scoring and training codebooks and mixtures. Translated from the Python kernels that model it bit for bit.
   Made by fixedvq 0.3.0 from design 9cca76a8601c4a61 (design.toml). Do not edit. */
#ifndef FVQ_MODEL_KERNELS_H
#define FVQ_MODEL_KERNELS_H

#include "fvq_arithmetic_kernels.h"
#include "fvq_model_primitives.h"
#include "fvq_model_thumb1.h"

/* ==== Gaussians ===================================================================================================
   Stored mixtures: the form that the scorer reads, and how means and variances are put into it.

   The cost of a Q2.5 frame x under a Gaussian is -ln(weight * likelihood), without the (D / 2) ln(2 pi) that all
   share:

       cost = c + sum(a x^2 + b x)                         Q14 nats
       a    = 1 / variance                                 UQ5.3, from 1 to 255 (so a / 2 is Q4)
       b    = -a * mean                                    Q9, such that a x + b fits 16 bits
       c    = -ln(weight) + sum(a mean^2 - ln(a)) / 2      Q14, under 2^28

   Components are stored in groups of four members, so that one load of x serves all four. A group holds its four c
   and then, for each dimension, the words of its layout. Member 0 has the first word, or the lowest byte.

       WIDE       four words, each b 2^16 + a
       COMPACT    a word of four Q2.5 means, then a word of four a; b follows from them
       CODEBOOK   a word of four Q2.5 means; a is the same for all, and c is zero

   A mixture is fitted to statistics: for each component its count, then its sums (Q5) and its sums of squares (Q10)
   for each of the D dimensions. These 2 D + 1 words of every component are followed by as many again, which count
   the carries of 2^16 out of each. So a frame is added in 32 bits, and any number of frames fits. */

/* components */
#define FVQ_GROUP 4
/* Q18; features are scaled so that the background has this variance */
#define FVQ_UNIT_VARIANCE 0x40000
/* a x + b fits 16 bits if a (|mean_q9| + 1024) is at most this */
#define FVQ_PRECISION_LIMIT 0x3fff0
/* as a rounding argument; 0 floors */
#define FVQ_NEAREST 1

/* Return whether a mixture's a, b and c are within the ranges that keep the scorer from overflowing. */
FVQ_STAGE int is_safe_to_score(const int32_t *model, int components)
{
    FVQ_KEEP_LOOP for (int m = 0; m < components; m++) {
        const int32_t *group = &model[(m >> 2) * FVQ_GROUP_WORDS];
        const int member = m & 3;
        if (magnitude(group[member]) >= (1 << 28)) {
            return 0;
        }
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
            const int32_t *words = &group[FVQ_GROUP + FVQ_LAYOUT * i];
            int32_t a = byte_of(words[1], member);
            int32_t b = FVQ_SHIFT_LEFT_32(wrap(byte_of(words[0], member), 8), 1);
            b *= a;
            a = words[member] & 65535;
            b = words[member] >> 16;
            if (a == 0 || FVQ_SHIFT_LEFT_32(a, 7) + absolute(b) > 32767 || absolute(b) > FVQ_SHIFT_LEFT_32(a, 8) + 1) {
                return 0;
            }
        }
    }
    return 1;
}

/* Clear a group before its first member is written. */
FVQ_HELPER void start_component(int32_t *group, int member)
{
    if (member == 0) {
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_GROUP_WORDS; i++) {
            group[i] = 0;
        }
    }
}

/* Round one dimension's mean and variance to the design's word lengths, and store them in a started group. */
FVQ_HELPER void put_term(int32_t *group, int member, int i, int32_t exact_mean_q9, int32_t variance_q18)
{
    const int32_t mean_q9 = FVQ_SHIFT_LEFT_32(saturate(rescale(exact_mean_q9, FVQ_MEAN_DROPPED, FVQ_NEAREST),
            FVQ_MEAN_BITS), FVQ_MEAN_DROPPED);
    int32_t *words = &group[FVQ_GROUP + FVQ_LAYOUT * i];
    const int32_t limit = divide_unsigned(FVQ_PRECISION_LIMIT, absolute(mean_q9) + 1024) >> FVQ_PRECISION_DROPPED;
    const int32_t steps = divide((8 * FVQ_UNIT_VARIANCE) >> FVQ_PRECISION_DROPPED, maximum(variance_q18,
            FVQ_VARIANCE_FLOOR));
    const int32_t a = FVQ_SHIFT_LEFT_32(clamp(steps, 1, limit), FVQ_PRECISION_DROPPED);
    words[member] = FVQ_SHIFT_LEFT_32(rescale(-a * mean_q9, 3, FVQ_NEAREST), 16) + a;
}

/* Return b 2^16 + a for one dimension of one member of the group at `start`. */
FVQ_INLINE int32_t coefficients(const int32_t *model, int start, int member, int i)
{
    const int word = start + FVQ_GROUP + FVQ_LAYOUT * i;
    return model[word + member];
}

/* Return c without the weight's part: sum(b^2 / a - ln(a)) / 2, in Q14 nats. */
FVQ_HELPER int32_t shape_cost(const int32_t *group, int member)
{
    int32_t total = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        const int32_t word = coefficients(group, 0, member, i);
        const int32_t a = word & 255;
        const int32_t b = word >> 16;
        total += divide(b * b, FVQ_SHIFT_LEFT_32(a, 2)) - (nats_q14(log2_q15(a) - (3 << 15)) >> 1);
    }
    return total;
}

/* Store c, given -ln(weight) in Q14 nats, once every dimension has been put. */
FVQ_HELPER void finish_component(int32_t *group, int member, int32_t weight_cost)
{
    group[member] = weight_cost + shape_cost(group, member);
}

/* Return a, UQ5.3. A codebook has none. */
FVQ_INLINE int32_t precision_of(const int32_t *group, int member, int i)
{
    return coefficients(group, 0, member, i) & 255;
}

/* Return sum((x - mean)^2) in Q18, given the count, sum(x) and sum(x^2) of Q5 values. */
FVQ_INLINE int64_t scatter_q18(int32_t weight, int64_t total, int64_t squares, int32_t mean_q9)
{
    return FVQ_SHIFT_LEFT_64(squares, 8) - mean_q9 * (FVQ_SHIFT_LEFT_64(total, 5) - (int64_t)mean_q9 * weight);
}

/* Return the mean that is stored, -b / a, in Q2.9. */
FVQ_HELPER int32_t mean_q9_of(const int32_t *group, int member, int i)
{
    const int32_t word = coefficients(group, 0, member, i);
    return divide(FVQ_SHIFT_LEFT_32(-(word >> 16), 3), word & 255);
}

/* ==== Scoring =====================================================================================================
   Scoring: the cost of a frame under a mixture, and the log-likelihood ratio of a speaker against the background.

   A cost is a negative log-likelihood in Q14 nats. With at most 64 dimensions, a x + b within 16 bits and c within
   2^28, it stays within 2^29. A key is a component's cost, rounded to the nearest 1/32 nat, with the component's
   number in its low 9 bits. The least key therefore gives both the least cost and the component that has it. */

/* more than any cost */
#define FVQ_IMPOSSIBLE 0x40000000
/* 1/32 nat in Q14 */
#define FVQ_KEY_STEP 512

/* Put a frame's Q2.5 features in the form that every component's cost is computed from. */
FVQ_INLINE void prepare_terms(const int8_t *features, int32_t *terms)
{
    FVQ_UNROLL_BY(64) for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        terms[i] = quadratic_term(features[i]);
    }
}

FVQ_INLINE int32_t cost_of(int32_t key)
{
    return key & -FVQ_KEY_STEP;
}

/* Return component m's key, given its cost with the bias added. */
FVQ_INLINE int32_t key_of(int32_t cost, int m)
{
    return cost_of(cost) + m;
}

/* Add a x^2 + b x for the dimension whose words start `at`. A codebook adds (x - mean)^2, in Q10. */
FVQ_INLINE int32_t add_term(int32_t cost, const int32_t *words, int at, int member, int32_t term)
{
    return quadratic(cost, words[at + member], term);
}

#ifndef FVQ_THUMB1
/* Write the keys of a group, whose first member is component m. Return the least of them and `least`. */
FVQ_INLINE int32_t group_keys(const int32_t *group, const int32_t *terms, int32_t bias, int32_t *keys, int m,
        int32_t least)
{
    int32_t cost_0 = group[0] + bias;
    int32_t cost_1 = group[1] + bias;
    int32_t cost_2 = group[2] + bias;
    int32_t cost_3 = group[3] + bias;
    const int32_t *words = group;
    const int32_t *x = terms;
    FVQ_UNROLL_BY(64) for (int turn = 0; turn < FVQ_DIMENSIONS; turn++) {
        words = &words[FVQ_LAYOUT];
        const int32_t term = x[0];
        x = &x[1];
        words = FVQ_CURSOR(words);
        x = FVQ_CURSOR(x);
        cost_0 = add_term(cost_0, words, 0, 0, term);
        cost_1 = add_term(cost_1, words, 0, 1, term);
        cost_2 = add_term(cost_2, words, 0, 2, term);
        cost_3 = add_term(cost_3, words, 0, 3, term);
    }
    const int32_t key_0 = key_of(cost_0, m);
    const int32_t key_1 = key_of(cost_1, m + 1);
    const int32_t key_2 = key_of(cost_2, m + 2);
    const int32_t key_3 = key_of(cost_3, m + 3);
    keys[0] = key_0;
    keys[1] = key_1;
    keys[2] = key_2;
    keys[3] = key_3;
    return minimum(minimum(minimum(minimum(least, key_0), key_1), key_2), key_3);
}
#endif

/* Return the key of c + sum(a x^2 + b x), or of a code vector. */
FVQ_STAGE int32_t component_key(const int32_t *terms, const int32_t *model, int m, int32_t bias)
{
    const int start = (m >> 2) * FVQ_GROUP_WORDS;
    const int member = m & 3;
    int32_t cost = model[start + member] + bias;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        cost = add_term(cost, model, start + FVQ_GROUP + FVQ_LAYOUT * i, member, terms[i]);
    }
    return key_of(cost, m);
}

/* Return what is added to every c: half a key's step, to round to the nearest, and what `quadratic` leaves out. */
FVQ_INLINE int32_t cost_bias(const int32_t *terms)
{
    int32_t total = FVQ_KEY_STEP >> 1;
    FVQ_UNROLL_BY(64) for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        total += quadratic_shortfall(terms[i]);
    }
    return total;
}

/* Return the least of the components' keys. Write them all, unless the mixture is a codebook. */
FVQ_STAGE int32_t component_keys(const int32_t *terms, const int32_t *model, int components, int32_t *keys)
{
    int32_t least = FVQ_IMPOSSIBLE;
    const int32_t bias = cost_bias(terms);
    const int grouped = FVQ_SHIFT_LEFT_32(components >> 2, 2);
    const int32_t *group = model;
    FVQ_KEEP_LOOP for (int m = 0; m < grouped; m += FVQ_GROUP) {
        least = group_keys(group, terms, bias, &keys[m], m, least);
        group = FVQ_CURSOR(&group[FVQ_GROUP_WORDS]);
    }
    FVQ_KEEP_LOOP for (int m = grouped; m < components; m++) {
        keys[m] = component_key(terms, model, m, bias);
        least = minimum(least, keys[m]);
    }
    return least;
}

FVQ_INLINE int reaches(int32_t bound, int32_t key)
{
    return may_skip(key >= bound);
}

/* Return the least key above `after`. No two keys are equal. */
FVQ_STAGE int32_t next_key(const int32_t *keys, int count, int32_t after)
{
    int32_t least = FVQ_IMPOSSIBLE;
    FVQ_UNROLL_BY(8) for (int m = 0; m < count; m++) {
        const int32_t key = keys[m];
        if (!reaches(least, key)) {
            least = running(key > after ? minimum(least, key) : least);
        }
    }
    return least;
}

/* Return -ln(sum(exp(-cost))) = least - ln(sum(exp(least - cost))) in Q14 nats. The sum is Q15, and at least 1. */
FVQ_STAGE int32_t combined_cost(const int32_t *keys, int count, int32_t least)
{
    /* Half a table step rounds each difference to the nearest. The numbers in the keys are too small to change that. */
    const int32_t base = cost_of(least) - cost_of(1 << (FVQ_EXP_SHIFT - 1));
    int32_t total_q15 = 0;
    FVQ_UNROLL_BY(2) for (int m = 0; m < count; m++) {
        total_q15 += exp_negative_q15(keys[m] - base);
    }
    return cost_of(least) - nats_q14(log2_q15(total_q15) - (15 << 15));
}

/* Return the combined cost of the likeliest components, given their keys and the least of those. */
FVQ_INLINE int32_t cost_of_few(const int32_t *few, int32_t least)
{
    return combined_cost(few, FVQ_BEST_FEW, least);
}

/* Return a frame's cost in Q14 nats, and write to `picks` the numbers of the likeliest components, best first. */
FVQ_STAGE int32_t mixture_cost(const int32_t *terms, const int32_t *model, int count, int32_t *picks)
{
    int32_t keys[FVQ_MOST_COMPONENTS];
    const int32_t least = component_keys(terms, model, count, keys);
    picks[0] = least & (FVQ_KEY_STEP - 1);
    int32_t few[FVQ_PICK_COUNT];
    few[0] = least;
    FVQ_KEEP_LOOP for (int rank = 1; rank < FVQ_BEST_FEW; rank++) {
        few[rank] = next_key(keys, count, few[rank - 1]);
        picks[rank] = few[rank] & (FVQ_KEY_STEP - 1);
    }
    return cost_of_few(few, least);
}

/* Return the background's cost less the speaker's: a frame's log-likelihood ratio, in Q7.8 nats, clamped. */
FVQ_STAGE int32_t ratio_q8(const int32_t *terms, const int32_t *speaker, const int32_t *picks, int32_t background_cost)
{
    int32_t few[FVQ_PICK_COUNT];
    int32_t cost = FVQ_IMPOSSIBLE;
    const int32_t bias = cost_bias(terms);
    FVQ_KEEP_LOOP for (int rank = 0; rank < FVQ_BEST_FEW; rank++) {
        few[rank] = component_key(terms, speaker, (int)picks[rank], bias);
        cost = minimum(cost, few[rank]);
    }
    cost = cost_of_few(few, cost);
    return clamp(rescale(background_cost - cost, 6, FVQ_NEAREST), FVQ_LOWEST_RATIO, FVQ_HIGHEST_RATIO);
}

/* ==== Adaptation ==================================================================================================
   MAP adaptation of the background's means and variances, in one pass that keeps no frames.

   Each frame is assigned to the background's likeliest component. A component's tallies are 32-bit words: its count
   of frames n, then sum(x) for each dimension (Q5), then sum(x^2) for each dimension (Q10).

   A second sitting needs to know how many frames each component has had. So log2(1 + frames), in quarter octaves,
   replaces the low six bits of its constant. That moves its cost by under 1/256 nat. */

#define FVQ_FRAMES_MASK 63

/* Add a Q2.5 frame to the tallies of component `best`. */
FVQ_STAGE void tally_frame(const int8_t *frame, int best, int32_t *tallies)
{
    int32_t *sums = &tallies[best * (2 * FVQ_DIMENSIONS + 1)];
    sums[0] += 1;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        sums[1 + i] += frame[i];
        sums[1 + FVQ_DIMENSIONS + i] += frame[i] * frame[i];
    }
}

FVQ_INLINE void note_frames(int32_t *group, int member, int32_t frames)
{
    const int32_t quarter_octaves = minimum(log2_q15(1 + frames) >> 13, FVQ_FRAMES_MASK);
    group[member] += quarter_octaves - (group[member] & FVQ_FRAMES_MASK);
}

/* Adapt one member of a group, and keep its weight. With relevances r and s, and h frames that it has had before:

   mean     = (sum(x) + (r + h) prior mean) / (n + r + h)                                                 Q2.9
   variance = (sum((x - mean)^2) + (s + h) prior variance + h (prior mean - mean)^2) / (n + s + h)        Q18 */
FVQ_STAGE void adapt_component(const int32_t *prior, int32_t had, const int32_t *sums, int32_t *group, int member)
{
    const int dimensions = FVQ_DIMENSIONS;
    start_component(group, member);
    FVQ_KEEP_LOOP for (int i = 0; i < dimensions; i++) {
        const int32_t prior_q9 = mean_q9_of(prior, member, i);
        const int64_t total_q9 = FVQ_SHIFT_LEFT_64((int64_t)sums[1 + i], 4) + (FVQ_MEAN_RELEVANCE + had) * prior_q9;
        const int32_t mean_q9 = divide(total_q9, sums[0] + FVQ_MEAN_RELEVANCE + had);
        int32_t variance_q18 = FVQ_UNIT_VARIANCE;
        const int32_t prior_q18 = divide(8 * FVQ_UNIT_VARIANCE, precision_of(prior, member, i));
        int64_t scatter = scatter_q18(sums[0], sums[1 + i], sums[1 + dimensions + i], mean_q9);
        scatter += (int64_t)(prior_q18 + (prior_q9 - mean_q9) * (prior_q9 - mean_q9)) * had;
        variance_q18 = divide(scatter + (int64_t)prior_q18 * FVQ_VARIANCE_RELEVANCE, sums[0] + FVQ_VARIANCE_RELEVANCE +
                had);
        put_term(group, member, i, mean_q9, variance_q18);
    }
    finish_component(group, member, prior[member] - shape_cost(prior, member));
    note_frames(group, member, had + sums[0]);
}

/* Return the frames that `note_frames` was given, to within a seventh. */
FVQ_INLINE int32_t noted_frames(int32_t constant)
{
    return (FVQ_SHIFT_LEFT_32(4 + (constant & 3), (constant & FVQ_FRAMES_MASK) >> 2) >> 2) - 1;
}

/* Write the speaker's mixture. `model` may overlap `tallies`, if it starts at least one group before them. */
FVQ_STAGE void adapt(const int32_t *background, const int32_t *tallies, int32_t *model)
{
    FVQ_KEEP_LOOP for (int m = 0; m < FVQ_BACKGROUND_COMPONENTS; m++) {
        const int start = (m >> 2) * FVQ_GROUP_WORDS;
        const int32_t *sums = &tallies[m * (2 * FVQ_DIMENSIONS + 1)];
        adapt_component(&background[start], 0, sums, &model[start], m & 3);
    }
}

#endif

/* The verifier: attempts, enrolment and the decision. Translated from the Python kernels that model it bit for bit.
   Made by fixedvq 0.3.0 from design 9cca76a8601c4a61 (design.toml). Do not edit. */
#ifndef FVQ_VERIFIER_KERNELS_H
#define FVQ_VERIFIER_KERNELS_H

#include "fvq_arithmetic_kernels.h"
#include "fvq_frontend_kernels.h"
#include "fvq_model_kernels.h"
#include "fvq_background.h"
#include "fvq_verifier_primitives.h"

/* ==== Stored ======================================================================================================
   A speaker's model as the device keeps it in flash: little-endian words of a header, the profile and the mixtures. */

/* x^2 is at most 2^14, so this many fit a tally */
#define FVQ_MOST_ADAPTED_FRAMES 0x1ffff
/* "FVQ", then the layout's version */
#define FVQ_SIGNATURE_2 0x2515646
#define FVQ_SIGNATURE_3 0x3515646
/* 0xEDB88320, as in zlib */
#define FVQ_CRC_POLYNOMIAL (-0x12477ce0)
/* as in FNV-1a */
#define FVQ_HASH_PRIME 0x1000193
#define FVQ_VALID 0
#define FVQ_FOREIGN 1
#define FVQ_OTHER_BACKGROUND 2
#define FVQ_DAMAGED 3
#define FVQ_HEADER_WORDS 3
#define FVQ_MEASURES 12

/* Return the CRC-32 of the words' little-endian bytes. */
FVQ_STAGE int32_t checksum(const int32_t *words, int count)
{
    int32_t crc = -1;
    FVQ_KEEP_LOOP for (int word = 0; word < count; word++) {
        crc ^= words[word];
        FVQ_KEEP_LOOP for (int turn = 0; turn < 32; turn++) {
            crc = ((crc >> 1) & 0x7fffffff) ^ ((crc & 1) != 0 ? FVQ_CRC_POLYNOMIAL : 0);
        }
    }
    return crc ^ -1;
}

/* Return FVQ_VALID, or what is wrong with a stored model. A valid one cannot make a kernel overflow. */
FVQ_STAGE int32_t examine(const int32_t *words, int32_t signature, int32_t fingerprint)
{
    const fvq_stored_model *model = (const fvq_stored_model *)words;
    const fvq_measures *measures = &model->profile.summary.measures;
    if (model->signature != FVQ_SIGNATURE_2 && model->signature != FVQ_SIGNATURE_3) {
        return FVQ_FOREIGN;
    }
    if (model->fingerprint != fingerprint || model->signature != signature) {
        return FVQ_OTHER_BACKGROUND;
    }
    if (model->checksum != checksum(&words[FVQ_HEADER_WORDS], FVQ_MODEL_WORDS - FVQ_HEADER_WORDS)) {
        return FVQ_DAMAGED;
    }
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_MEASURES; i++) {
        if ((magnitude(((const int32_t *)measures)[i]) >> 25) != 0) {
            return FVQ_DAMAGED;
        }
    }
    if (measures->frames < 0 || measures->frames > FVQ_MOST_ADAPTED_FRAMES) {
        return FVQ_DAMAGED;
    }
    FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
        const int32_t *mixture = &model->mixtures[state * FVQ_STATE_WORDS];
        if (!is_safe_to_score(mixture, FVQ_SPEAKER_COMPONENTS)) {
            return FVQ_DAMAGED;
        }
    }
    return FVQ_VALID;
}

/* Return a hash that any change of one word alters. It is cheap enough to check a model at every decision. */
FVQ_STAGE int32_t quick_hash(const int32_t *model)
{
    int32_t value = 0;
    FVQ_KEEP_LOOP for (int word = 0; word < FVQ_MODEL_WORDS; word++) {
        value = wrapping_mac(model[word], value ^ ((value >> 16) & 65535), FVQ_HASH_PRIME);
    }
    return value;
}

FVQ_STAGE void seal(int32_t *words, int32_t signature, int32_t fingerprint)
{
    fvq_stored_model *model = (fvq_stored_model *)words;
    model->signature = signature;
    model->fingerprint = fingerprint;
    model->checksum = checksum(&words[FVQ_HEADER_WORDS], FVQ_MODEL_WORDS - FVQ_HEADER_WORDS);
}

/* ==== Loudness ====================================================================================================
   How far a frame is under the talker's own level, so that other talkers and a codec's leavings can be left out.

   A peak level follows the louder frames. It rises at a limited rate, so that a thump hardly moves it, and sinks
   slowly. Levels and margins are UQ6.10 octaves of power, and a margin of zero lets every frame through. */

/* a louder frame pulls the peak no harder than this */
#define FVQ_LARGEST_STEP 4082
/* the peak is never further under a frame, which gives it a start */
#define FVQ_LARGEST_LAG 12246
/* under the peak */
#define FVQ_DIED_AWAY 10205

FVQ_STAGE int32_t next_peak(int32_t peak, int32_t level)
{
    if (level <= peak) {
        return maximum(peak - FVQ_PEAK_FALL, level);
    }
    return maximum(peak + (minimum(level - peak, FVQ_LARGEST_STEP) >> FVQ_PEAK_SHIFT), level - FVQ_LARGEST_LAG);
}

/* Let a frame pass, and say whether it is speech that is not faint. Faint sound does not lower the peak. */
FVQ_INLINE int is_heard(fvq_loudness *state, int32_t margin, int32_t level, int speech)
{
    if (margin == 0) {
        return speech;
    }
    if (speech && level + margin >= state->peak) {
        state->peak = (uint16_t)next_peak(state->peak, level);
        state->since = (uint16_t)0;
    } else if (state->since < FVQ_MEMORY_FRAMES) {
        state->since = (uint16_t)(state->since + 1);
    } else {
        state->peak = (uint16_t)0;
    }
    return speech && state->since <= FVQ_HANGOVER && level + FVQ_DIED_AWAY >= state->peak;
}

/* ==== Attempts ====================================================================================================
   Attempts: a stream is cut into stretches of talk, and each stretch gets one decision.

   People pause as they talk, so a short pause ends an attempt only once it has enough talk for a decision and has
   lasted three times that long. Talk is the frames of speech and the brief gaps between them, which makes its length
   much the same in noise as in quiet. */

/* frames; the count stops here */
#define FVQ_MOST_TALK 32767
/* frames of pause that one frame of talk takes back, so that clicks cannot hold an attempt open */
#define FVQ_PAUSE_UNDONE 4

/* Let one frame pass, and say whether it ends the attempt. The caller then reads `talk` and zeros the state. */
FVQ_STAGE int ends_attempt(fvq_attempt_state *state, int32_t level, int speech)
{
    const int settled = state->talk >= FVQ_LEAST_TALK && state->age == FVQ_LEAST_AGE;
    if (speech && !(settled && level + FVQ_FAINT_LEVEL < state->level)) {
        state->level = (uint16_t)(state->talk == 0 ? level : state->level + ((level - state->level) >>
                FVQ_LEVEL_SHIFT));
        state->talk = (uint16_t)minimum(state->talk + 1 + (state->gap <= FVQ_BRIEF_GAP ? state->gap : 0),
                FVQ_MOST_TALK);
        state->gap = (uint16_t)0;
        state->pause = (uint16_t)maximum(state->pause - FVQ_PAUSE_UNDONE, 0);
    } else if (state->talk > 0) {
        state->gap = (uint16_t)(state->gap + 1);
        state->pause = (uint16_t)(state->pause + 1);
    }
    state->age = (uint16_t)(state->age + (state->talk > 0 && state->age < FVQ_LEAST_AGE ? 1 : 0));
    return state->pause >= (settled ? FVQ_SHORT_PAUSE : FVQ_LONG_PAUSE);
}

/* Say whether an attempt is open, and is more than a click. */
FVQ_INLINE int is_talking(const fvq_turn *turn)
{
    return turn->talk >= FVQ_STRAY_FRAMES;
}

/* Let a frame pass that adds some talk. An earlier speaker's verdict never stands once someone is talking. */
FVQ_INLINE void follow_talk(fvq_turn *turn, int32_t talk)
{
    turn->talk = (uint16_t)(turn->talk + talk);
    if (is_talking(turn)) {
        turn->held_for = (uint16_t)0;
    } else {
        turn->held_for = (uint16_t)maximum(turn->held_for - 1, 0);
        turn->remembered_for = (uint16_t)maximum(turn->remembered_for - 1, 0);
    }
}

/* End the open attempt. If it is more than a click, its verdict now stands. */
FVQ_INLINE void end_turn(fvq_turn *turn)
{
    if (is_talking(turn)) {
        turn->held_for = (uint16_t)FVQ_HELD_FRAMES;
        turn->untaken = 1;
    }
    if (turn->talk >= FVQ_LEAST_TALK) {
        turn->remembered_for = (uint16_t)FVQ_EVIDENCE_FRAMES;
    }
    turn->talk = (uint16_t)0;
}

/* ==== Frames ======================================================================================================
   What verifying and enrolling both do with a frame: make its features, follow the attempt, and score it. */

FVQ_HELPER void start_attempt(fvq_frontend *frontend)
{
    clear_bytes(&frontend->attempt, sizeof frontend->attempt);
    clear_bytes(frontend->running_q17, sizeof frontend->running_q17);
}

/* Take samples until they run out or complete a frame, and return how many were taken. */
FVQ_STAGE int push_samples(fvq_frontend *frontend, int32_t faint_margin, const int16_t *samples, int count,
        fvq_frame *frame)
{
    const int taken = take_samples(&frontend->mfcc, samples, count);
    frame->ready = (uint8_t)is_complete(&frontend->mfcc);
    if (frame->ready) {
        const int32_t talk_before = frontend->attempt.talk;
        int speech = analyse_frame(&frontend->mfcc, frame->logs, frame->cepstra);
        speech = is_heard(&frontend->loudness, faint_margin, frame->logs[FVQ_FILTERS], speech);
        if (speech) {
            normalise(fvq_scaling, frontend->running_q17, frame->cepstra, frame->features);
        }
        const int ends = ends_attempt(&frontend->attempt, frame->logs[FVQ_FILTERS], speech);
        frame->speech = (uint8_t)speech;
        frame->ends_attempt = (uint8_t)ends;
        frame->talk = (int16_t)(frontend->attempt.talk - talk_before);
        if (ends) {
            start_attempt(frontend);
        }
    }
    return taken;
}

/* Score a frame against the background and a speaker's mixtures. Unless it `compares`, each ratio is zero. */
FVQ_STAGE void score_frame(const fvq_frame *frame, const int32_t *mixtures, int compares, fvq_frame_score *score)
{
    const int stride = FVQ_STATE_WORDS;
    int32_t terms[FVQ_DIMENSIONS];
    int32_t picks[FVQ_PICK_COUNT];
    prepare_terms(frame->features, terms);
    const int32_t cost = mixture_cost(terms, fvq_background, FVQ_BACKGROUND_COMPONENTS, picks);
    score->background_cost = cost;
    score->best = (int)picks[0];
    FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
        score->ratios[state] = (int16_t)(compares ? ratio_q8(terms, &mixtures[state * stride], picks, cost) : 0);
    }
}

/* ==== Moments =====================================================================================================
   One Gaussian with a full covariance, of the cepstra in an attempt or an enrolment.

   Comparing two of them needs no background. A smooth filter that both recordings share only moves their two means
   alike, so it hardly changes their divergence and distance, as it does a score.

   Both of these have a row for each cepstrum, and keep only a lower triangle:

       moments    a cepstrum's sum, and the sums of its products with the cepstra up to itself, padded to an even
                  number. Each cepstrum is in quarters of the background's standard deviation. In a short window two
                  rows share their words, and so their multiplies.
       Gaussian   a cepstrum's mean, and then its covariances, in Q5.10 and two to a word. */

/* as a rounding argument; 0 floors */
#define FVQ_NEAREST 1
/* added to every variance, so that a second of speech gives a covariance that has an inverse */
#define FVQ_RIDGE_Q24 0x100000

FVQ_STAGE int32_t log2_q8(int32_t x)
{
    return log2_q15(x) >> 7;
}

#ifndef FVQ_LITTLE_ENDIAN
FVQ_INLINE void put_entry(int32_t *gaussian, int place, int32_t value_q10)
{
    const int32_t word = gaussian[place >> 1];
    gaussian[place >> 1] = (place & 1) != 0 ? pair(word, (int16_t)value_q10) : pair(value_q10, word >> 16);
}
#endif

/* Return `mean_of`. A paired sum is under 2^15, so the reciprocal of its frames gives that or one less. */
FVQ_INLINE int32_t mean_q10(int32_t total_q4, int32_t frames, int32_t reciprocal_q21)
{
    const int32_t size = absolute(total_q4);
    int32_t mean = (size * reciprocal_q21) >> 15;
    mean += FVQ_SHIFT_LEFT_32(size, 6) - mean * frames >= frames ? 1 : 0;
    return total_q4 < 0 ? -mean : mean;
}

#ifndef FVQ_LITTLE_ENDIAN
FVQ_INLINE int32_t entry_q10(const int32_t *gaussian, int place)
{
    return (int16_t)(gaussian[place >> 1] >> FVQ_SHIFT_LEFT_32(place & 1, 4));
}
#endif

/* Divide toward zero, up to 32767, by a count under 2^15. It keeps the C library's division out of a verifier.

   The quotient's bits enter the low end of the word as the remainder moves up. A count of zero gives zero. */
FVQ_STAGE int32_t mean_of(int32_t total, int32_t count)
{
    const int32_t divisor = FVQ_SHIFT_LEFT_32(count, 15);
    int32_t both = minimum(absolute(total), divisor - 1);
    FVQ_KEEP_LOOP for (int turn = 0; turn < 15; turn++) {
        both = FVQ_SHIFT_LEFT_32(both, 1);
        if (both >= divisor) {
            both -= divisor - 1;
        }
    }
    return total < 0 ? -(both & 32767) : both & 32767;
}

/* Write the Gaussian's rows for one row of sums, or for two that share their words. Groups are fitted in turn.

   The Gaussian may take the sums' own place, since it never reaches a later group's. */
FVQ_STAGE void fit_rows(const fvq_moments *moments, int group, int32_t *gaussian)
{
    const int first = FVQ_SHIFT_LEFT_32(group, FVQ_PAIRED_SUMS);
    const int32_t frames = maximum(moments->frames, 1);
    int32_t sums[2 + ((FVQ_STATICS - 1) | 1)];
    const int start = group * (group + 2);
    FVQ_KEEP_LOOP for (int j = 0; j < 2 + (first | 1); j++) {
        sums[j] = moments->rows[start + j];
    }
    int32_t reciprocal_q21 = mean_of(1 << 14, frames);
    reciprocal_q21 = FVQ_SHIFT_LEFT_32(reciprocal_q21, 7) + mean_of(FVQ_SHIFT_LEFT_32(16384 - reciprocal_q21 * frames,
            7), frames);
    FVQ_KEEP_LOOP for (int i = first, i_stop = first + 1 < FVQ_STATICS ? first + 2 : first + 1; i < i_stop; i++) {
        const int place = (i * (i + 3)) >> 1;
        int other = 0;
        int32_t mean = (int32_t)0;
        FVQ_KEEP_LOOP for (int j = 0; j < i + 2; j++) {
            int32_t total = sums[j];
            /* A negative sum in the low half of a word has borrowed from the high half. */
            total = (i & 1) != 0 ? (total + 32768) >> 16 : (int16_t)total;
            int32_t value = mean_q10(total, frames, reciprocal_q21);
            if (j == 0) {
                mean = value;
            } else {
                value -= (mean * entry_q10(gaussian, other)) >> 10;
                other += j + 1;
            }
            put_entry(gaussian, place + j, value);
        }
    }
}

/* Write column j of (3 enrolled + heard) / 4 from its diagonal down, and then the gap between the means, Q22. */
FVQ_STAGE void pool_column(const int32_t *enrolled, const int32_t *heard, int j, int32_t *column_q24)
{
    const int mean = (j * (j + 3)) >> 1;
    int place = mean + 1 + j;
    int32_t *out = column_q24;
    FVQ_KEEP_LOOP for (int i = j; i < FVQ_STATICS; i++) {
        out[0] = FVQ_SHIFT_LEFT_32(3 * entry_q10(enrolled, place) + entry_q10(heard, place), 12);
        place = place + i + 2;
        out = &out[1];
    }
    out[0] = FVQ_SHIFT_LEFT_32(entry_q10(heard, mean) - entry_q10(enrolled, mean), 12);
}

/* Take from each entry of column j what the earlier columns explain. */
FVQ_STAGE void eliminate(const int16_t *entries_q12, int j, int32_t *column_q24)
{
    const uint16_t *starts = &fvq_row_starts[j];
    int32_t *out = column_q24;
    const int16_t *pivot_row = &entries_q12[starts[0]];
    FVQ_KEEP_LOOP for (int turn = j; turn < FVQ_STATICS + 1; turn++) {
        out[0] = less_products(out[0], &entries_q12[starts[0]], pivot_row, j);
        starts = FVQ_CURSOR(&starts[1]);
        out = FVQ_CURSOR(&out[1]);
    }
}

/* Divide the entries below the diagonal by the root of the pivot. The limit keeps a quotient within 16 bits. */
FVQ_STAGE void scale_column(const int32_t *column_q24, int j, int32_t root, int16_t *entries_q12)
{
    const int32_t reciprocal_q12 = mean_of(1 << 24, root);
    const int32_t most = FVQ_SHIFT_LEFT_32(root, 3) - 1;
    const uint16_t *starts = &fvq_row_starts[j];
    const int32_t *rest = column_q24;
    int16_t *in_column = &entries_q12[j];
    FVQ_KEEP_LOOP for (int turn = j; turn < FVQ_STATICS; turn++) {
        starts = FVQ_CURSOR(&starts[1]);
        rest = FVQ_CURSOR(&rest[1]);
        in_column[starts[0]] = (int16_t)((clamp(rest[0] >> 12, -most, most) * reciprocal_q12) >> 12);
    }
}

/* Return the floor of the square root of 0 <= x < 64. */
FVQ_HELPER int32_t root_q12(int32_t x_q24)
{
    int32_t root = 0;
    FVQ_KEEP_LOOP for (int step = 14; step > -1; step--) {
        const int32_t trial = root + (1 << step);
        root = trial * trial <= x_q24 ? trial : root;
    }
    return root;
}

/* Find column j of L, where L L' = (3 enrolled + heard) / 4, by Cholesky's method. Columns are found in turn.

       L[j][j] = sqrt(pooled[j][j] + ridge - sum(L[j][k]^2))              k < j
       L[i][j] = (pooled[i][j] - sum(L[i][k] L[j][k])) / L[j][j]          Q12

   The gap between the means is treated as one more row, so that row of L is the whitened gap, Q10. */
FVQ_STAGE void factor_column(fvq_factor *factor, const int32_t *enrolled, const int32_t *heard, int j)
{
    int32_t column_q24[FVQ_STATICS + 1];
    pool_column(enrolled, heard, j, column_q24);
    eliminate(factor->entries_q12, j, column_q24);
    const int32_t pivot_q24 = clamp(column_q24[0], 0, 1 << 29) + FVQ_RIDGE_Q24;
    scale_column(column_q24, j, root_q12(pivot_q24), factor->entries_q12);
    const int32_t gap_q10 = factor->entries_q12[fvq_row_starts[FVQ_STATICS] + j];
    if (j == 0) {
        factor->volume_q8 = 0;
        factor->distance_q12 = 0;
    }
    factor->volume_q8 += log2_q8(pivot_q24) - (24 << 8);
    factor->distance_q12 += (gap_q10 * gap_q10) >> 8;
}

/* `z_q2` has room for an even number of cepstra. */
FVQ_STAGE void add_quarters(fvq_moments *moments, int32_t *z_q2)
{
    if (moments->frames == FVQ_RECENT_FRAMES) {
        moments->frames >>= 1;
        FVQ_KEEP_LOOP for (int word = 0; word < FVQ_MOMENT_WORDS; word++) {
            /* Clearing the lowest bit of the high sum keeps it from falling into the low one. */
            const int32_t odd = (moments->rows[word] + 32768) & 65536;
            moments->rows[word] = (moments->rows[word] - odd) >> 1;
        }
    }
    moments->frames += 1;
    int32_t *row = moments->rows;
    FVQ_KEEP_LOOP for (int step = 0; step < ((FVQ_STATICS + FVQ_PAIRED_SUMS) >> FVQ_PAIRED_SUMS); step++) {
        const int i = FVQ_SHIFT_LEFT_32(step, FVQ_PAIRED_SUMS);
        const int32_t factor = z_q2[i] + FVQ_SHIFT_LEFT_32(z_q2[i + 1], 16);
        row[0] += FVQ_SHIFT_LEFT_32(factor, 2);
        row = &row[1];
        int32_t *others = z_q2;
        FVQ_KEEP_LOOP for (int turn = 0; turn < (i >> 1) + 1; turn++) {
            const int32_t first = row[0] + factor * others[0];
            const int32_t second = row[1] + factor * others[1];
            row[0] = first;
            row[1] = second;
            row = FVQ_CURSOR(&row[2]);
            others = FVQ_CURSOR(&others[2]);
        }
    }
}

/* Write a frame's cepstra, from which no running mean has been subtracted, in quarters of a deviation. */
FVQ_STAGE void in_quarters(const int16_t *scaling, const int16_t *cepstra, int32_t *z_q2)
{
    const int16_t *centre_and_gain = scaling;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        z_q2[i] = saturate(rescale(standardised_q9(centre_and_gain, &cepstra[i], 0), 7, FVQ_NEAREST), 5);
        centre_and_gain = FVQ_CURSOR(&centre_and_gain[2]);
    }
}

FVQ_INLINE void add_frame(fvq_moments *moments, const int16_t *scaling, const int16_t *cepstra)
{
    int32_t z_q2[FVQ_STATICS + (FVQ_STATICS & 1)];
    in_quarters(scaling, cepstra, z_q2);
    add_quarters(moments, z_q2);
}

FVQ_INLINE void fit_gaussian(const fvq_moments *moments, int32_t *gaussian)
{
    FVQ_KEEP_LOOP for (int group = 0; group < FVQ_ROW_GROUPS; group++) {
        fit_rows(moments, group, gaussian);
    }
}

FVQ_INLINE void pool(fvq_factor *factor, const int32_t *enrolled, const int32_t *heard)
{
    FVQ_KEEP_LOOP for (int j = 0; j < FVQ_STATICS; j++) {
        factor_column(factor, enrolled, heard, j);
    }
}

/* Make a Gaussian that of its own frames and some new ones. The gap between their means adds to the covariance. */
FVQ_STAGE void merge_gaussian(int32_t *gaussian, const int32_t *new, int32_t new_frames, int32_t all_frames)
{
    int32_t gaps_q10[FVQ_STATICS + 1];
    const int32_t share_q14 = divide(FVQ_SHIFT_LEFT_32(new_frames, 14), all_frames);
    const int32_t both_q14 = (share_q14 * (16384 - share_q14)) >> 14;
    int place = 0;
    FVQ_KEEP_LOOP for (int i = 1; i < FVQ_STATICS + 1; i++) {
        FVQ_KEEP_LOOP for (int j = 0; j < i + 1; j++) {
            const int32_t old = entry_q10(gaussian, place);
            const int32_t gap = entry_q10(new, place) - old;
            int32_t change_q24 = gap * share_q14;
            if (j == 0) {
                gaps_q10[i] = saturate(gap, 14);
            } else {
                change_q24 += ((gaps_q10[i] * gaps_q10[j]) >> 10) * both_q14;
            }
            put_entry(gaussian, place, saturate(old + rescale(change_q24, 14, FVQ_NEAREST), 16));
            place += 1;
        }
    }
}

/* ==== Recent ======================================================================================================
   Sums over an attempt's latest speech, from which a decision is made.

   Five scalars are summed in a ring of blocks, so that on a long attempt the oldest speech is forgotten whole and no
   sum grows. The ratio is also summed over the whole attempt, of which only more than 10 s of speech fades. */

/* four octaves */
#define FVQ_MOST_FLUX 4096
/* a UQ6.10 log2 times this is in eighths of a nat, Q16 */
#define FVQ_EIGHTHS_OF_A_NAT 355
/* eighths of a nat */
#define FVQ_WORST_MISS 12

/* Keep, for each lag, a leaky sum of how far the level is from what it was that long ago. A loop has a low one. */
FVQ_STAGE void note_loudness(uint8_t *loudness, uint16_t *misses, int32_t level, int speech)
{
    const int32_t now = ((level * FVQ_EIGHTHS_OF_A_NAT) >> 16) & 255;
    int32_t carried = now;
    const int compared = speech ? FVQ_FIRST_LAG - 1 : FVQ_LAST_LAG;
    uint8_t *past = loudness;
    uint16_t *miss = misses;
    FVQ_KEEP_LOOP for (int turn = 0; turn < compared; turn++) {
        const int32_t older = past[0];
        past[0] = (uint8_t)carried;
        carried = older;
        past = &past[1];
    }
    FVQ_KEEP_LOOP for (int turn = 0; turn < FVQ_LAST_LAG - compared; turn++) {
        const int32_t older = past[0];
        past[0] = (uint8_t)carried;
        miss[0] = (uint16_t)(miss[0] + (FVQ_SHIFT_LEFT_32(minimum(absolute(wrap(now - older, 8)), FVQ_WORST_MISS), 4) -
                (miss[0] >> 6)));
        carried = older;
        past = FVQ_CURSOR(&past[1]);
        miss = FVQ_CURSOR(&miss[1]);
    }
}

/* Let one frame pass, and say whether it is to be scored. */
FVQ_STAGE int note_frame(fvq_recent_speech *recent, int32_t level, int speech)
{
    recent->flux = (uint16_t)minimum(absolute(level - recent->level), FVQ_MOST_FLUX);
    recent->level = (uint16_t)level;
    recent->pause = (uint16_t)(speech ? 0 : minimum(recent->pause + 1, FVQ_LONGEST_PAUSE));
    if (recent->pause < FVQ_LONGEST_PAUSE) {
        note_loudness(recent->loudness, recent->misses, level, speech);
    }
    return speech;
}

/* Forget the oldest block. A pass-phrase cannot lose its start, so then the whole window is forgotten. */
FVQ_INLINE void open_block(fvq_recent_speech *recent)
{
    fvq_sums *sums = &recent->sums;
    const int block = ((int)recent->block + 1) & (FVQ_BLOCKS - 1);
    recent->block = (uint8_t)block;
    sums->frames[block] = 0;
    sums->ratios_q8[block] = 0;
    sums->costs_q6[block] = 0;
    sums->spreads[block] = 0;
    sums->fluxes[block] = 0;
}

FVQ_INLINE void add_ratio(fvq_whole *whole, int32_t ratio_q8)
{
    if (whole->frames == FVQ_WHOLE_FRAMES) {
        whole->frames >>= 1;
        whole->ratios_q8 >>= 1;
    }
    whole->frames += 1;
    whole->ratios_q8 += ratio_q8;
}

/* Add a scored frame, given the background's cost and likeliest component, and a ratio for each state. */
FVQ_STAGE void note_score(fvq_recent_speech *recent, const uint16_t *logs, int32_t cost_q14, int best,
        const int16_t *ratios)
{
    fvq_sums *sums = &recent->sums;
    if (sums->frames[(int)recent->block] == FVQ_BLOCK_FRAMES) {
        open_block(recent);
    }
    int32_t loudest = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_FILTERS; i++) {
        loudest = maximum(loudest, logs[i]);
    }
    const int block = (int)recent->block;
    uint16_t *visits = &sums->visits[best >> 4];
    sums->frames[block] += 1;
    sums->ratios_q8[block] += ratios[0];
    add_ratio(&sums->whole, ratios[0]);
    sums->costs_q6[block] += saturate(cost_q14 >> 8, 16);
    sums->spreads[block] += logs[FVQ_FILTERS] - loudest;
    sums->fluxes[block] += recent->flux;
    sums->visited = (uint16_t)(sums->visited + (1 - ((visits[0] >> (best & 15)) & 1)));
    visits[0] = (uint16_t)(visits[0] | (1 << (best & 15)));
}

/* Say whether a scored frame belongs in the moments. The weaker ones show more of the channel than of the voice. */
FVQ_INLINE int is_loud(fvq_recent_speech *recent, int32_t margin)
{
    if (margin == 0) {
        return 1;
    }
    FVQ_KEEP_LOOP for (int turn = 0; turn < FVQ_FRAME_STEP; turn++) {
        recent->peak = (uint16_t)next_peak(recent->peak, recent->level);
    }
    return recent->level + margin >= recent->peak;
}

FVQ_STAGE int32_t ring_sum(const int32_t *blocks)
{
    int32_t total = 0;
    FVQ_KEEP_LOOP for (int block = 0; block < FVQ_BLOCKS; block++) {
        total += blocks[block];
    }
    return total;
}

/* Return the window's summed ratio. A pass-phrase takes it along the best path, which needs a frame a state. */
FVQ_INLINE int32_t total_ratio_q8(const fvq_sums *sums)
{
    return ring_sum(sums->ratios_q8);
}

/* Forget all but the moments. */
FVQ_INLINE void start_afresh(fvq_recent_speech *recent)
{
    recent->block = (uint8_t)0;
    recent->level = (uint16_t)0;
    recent->pause = (uint16_t)0;
    recent->lag_phase = (uint8_t)0;
    recent->step_phase = (uint8_t)0;
    recent->peak = (uint16_t)0;
    clear_bytes(&recent->sums, sizeof recent->sums);
    clear_bytes(recent->misses, sizeof recent->misses);
    clear_bytes(recent->loudness, sizeof recent->loudness);
}

FVQ_INLINE void forget_speech(fvq_recent_speech *recent)
{
    clear_bytes(&recent->sums, sizeof recent->sums);
    clear_bytes(&recent->moments, sizeof recent->moments);
}

/* ==== Summary =====================================================================================================
   A summary: the means of a window, or of a whole enrolment, in the form that the decision reads.

   The networks' inputs are in Q8. A size is log2(1/64 + a squared length). */

FVQ_STAGE int32_t size_q8(int32_t squared_q12)
{
    return log2_q8(maximum(squared_q12, 0) + 64) - (12 << 8);
}

/* Fill the measures that follow from the frames and the Gaussian, and return the squared length of its mean. */
FVQ_STAGE int32_t measure_gaussian(const int32_t *gaussian, int32_t volume_q8, fvq_measures *measures)
{
    int place = 0;
    int32_t mean_energy_q12 = 0;
    int32_t variance_q10 = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        const int32_t mean = entry_q10(gaussian, place);
        mean_energy_q12 += (mean * mean) >> 8;
        variance_q10 += entry_q10(gaussian, place + i + 1);
        place += i + 2;
    }
    measures->volume_q8 = volume_q8;
    measures->voice.length = log2_q8(measures->frames);
    measures->voice.variance = size_q8(FVQ_SHIFT_LEFT_32(variance_q10, 2));
    measures->voice.cepstra_size = size_q8(mean_energy_q12);
    measures->voice.entropy = volume_q8 >> 4;
    return mean_energy_q12;
}

/* Fill the measures that do not need the Gaussian. */
FVQ_STAGE void measure_sums(const fvq_recent_speech *recent, fvq_measures *measures)
{
    const fvq_sums *sums = &recent->sums;
    const int lags = FVQ_LAST_LAG - FVQ_FIRST_LAG + 1;
    const int32_t frames = ring_sum(sums->frames);
    int32_t least = recent->misses[0];
    int32_t all_misses = recent->misses[0];
    FVQ_KEEP_LOOP for (int lag = 1; lag < lags; lag++) {
        least = minimum(least, recent->misses[lag]);
        all_misses += recent->misses[lag];
    }
    measures->voice.cost = mean_of(ring_sum(sums->costs_q6), frames);
    measures->spread = mean_of(ring_sum(sums->spreads), frames) >> 2;
    measures->flux = mean_of(ring_sum(sums->fluxes), frames) >> 2;
    measures->visited = mean_of(FVQ_SHIFT_LEFT_32(sums->visited, 8), FVQ_BACKGROUND_COMPONENTS);
    measures->repetition = mean_of(FVQ_SHIFT_LEFT_32(least, 8), mean_of(all_misses, lags));
    measures->frames = frames;
}

/* Do as `measure_gaussian` does, and find the volume for it. */
FVQ_STAGE int32_t finish_summary(fvq_summary *summary)
{
    fvq_factor factor;
    pool(&factor, summary->gaussian, summary->gaussian);
    return measure_gaussian(summary->gaussian, factor.volume_q8, &summary->measures);
}

FVQ_STAGE void summarise(const fvq_recent_speech *recent, fvq_summary *summary)
{
    measure_sums(recent, &summary->measures);
    fit_gaussian(&recent->moments, summary->gaussian);
    const int32_t mean_energy_q12 = finish_summary(summary);
    summary->measures.mean_energy_q12 = mean_energy_q12;
}

/* ==== Decision ====================================================================================================
   The decision: two small networks that training fits, and a threshold for the false-accept rate that was asked for.

   An impostor shares the owner's microphone, room and noise, and a model learns those along with the voice. How high
   a stranger scores therefore differs by whole nats from place to place, and no fixed threshold on the score can
   serve. The owner network reads the score beside summaries of the enrolment and of the attempt, and how far apart
   their two Gaussians lie. It gives the log-odds that the owner is talking. The speech network reads the attempt's
   summary alone, and says whether it is speech at all.

   Odds a little under the threshold are undecided, and count toward the next attempt. After k such looks, that
   accepts if the mean odds pass threshold - bonus (1 - 1/k): a mean varies less than one look, so it needs less of a
   margin.

   A network has one layer of rectifiers. Values are Q8 and limited to 14 bits; weights are Q6.9. Each rectifier has
   a row of weights: one for the constant 1, then one for each input. The output's row has one for each rectifier
   after those. */

/* An accept is four bits or more from the others, and from zero. */
#define FVQ_ACCEPT 92
#define FVQ_REJECT 1
#define FVQ_TOO_LITTLE_SPEECH 3
#define FVQ_NO_REASON 0
#define FVQ_OTHER_VOICE 1
#define FVQ_TOO_SHORT 2
#define FVQ_UNDECIDED 6
#define FVQ_MOST_VALUE 8191
#define FVQ_WEIGHT_FRACTION 9
#define FVQ_SPEECH_UNITS 8
#define FVQ_OWNER_UNITS 16
#define FVQ_SPEECH_INPUTS 9
#define FVQ_VOICE_WORDS 5
#define FVQ_TRAIT_WORDS 3

/* Return the threshold for a rate within the table's, interpolated in the log of the rate. */
FVQ_STAGE int32_t threshold_q8(int32_t parts_per_million)
{
    FVQ_KEEP_LOOP for (int entry = 1; entry < FVQ_RATE_COUNT; entry++) {
        const int32_t *lower = &fvq_thresholds[2 * entry - 2];
        const int32_t *higher = &fvq_thresholds[2 * entry];
        if (parts_per_million < higher[0]) {
            const int32_t low = log2_q8(lower[0]);
            const int32_t part = log2_q8(parts_per_million) - low;
            const int32_t whole = log2_q8(higher[0]) - low;
            return lower[1] + divide((int64_t)(higher[1] - lower[1]) * part, whole > 0 ? whole : 1);
        }
    }
    return fvq_thresholds[2 * FVQ_RATE_COUNT - 1];
}

/* Return a row's bias plus its weights times the limited values, in Q17. */
FVQ_STAGE int32_t weighted_sum(const int16_t *weights, const int32_t *values, int count)
{
    int32_t total = FVQ_SHIFT_LEFT_32(weights[0], 8);
    FVQ_KEEP_LOOP for (int i = 0; i < count; i++) {
        total += weights[1 + i] * clamp(values[i], -FVQ_MOST_VALUE, FVQ_MOST_VALUE);
    }
    return total;
}

/* Return a network's output for its input `values`. */
FVQ_STAGE int32_t network_q8(const int16_t *weights, const int32_t *values, int inputs, int units)
{
    const int16_t *output = &weights[units * (1 + inputs)];
    int32_t total = weighted_sum(output, values, inputs);
    FVQ_KEEP_LOOP for (int unit = 0; unit < units; unit++) {
        const int32_t unit_q8 = rescale(weighted_sum(&weights[unit * (1 + inputs)], values, inputs),
                FVQ_WEIGHT_FRACTION, FVQ_NEAREST);
        total += output[1 + inputs + unit] * clamp(unit_q8, 0, FVQ_MOST_VALUE);
    }
    return rescale(total, FVQ_WEIGHT_FRACTION, FVQ_NEAREST);
}

FVQ_INLINE int sounds_like_speech(const fvq_measures *measures)
{
    return network_q8(fvq_speech_network, (const int32_t *)measures, FVQ_SPEECH_INPUTS, FVQ_SPEECH_UNITS) >= 0;
}

/* Finish a verdict that nothing hinders. */
FVQ_INLINE void judge(const fvq_evidence *evidence, int32_t odds_q8, int32_t threshold, fvq_verdict *verdict)
{
    verdict->odds_q8 = odds_q8 + evidence->carried_q8;
    if (verdict->odds_q8 > threshold) {
        verdict->decision = FVQ_ACCEPT;
    } else if (verdict->odds_q8 > threshold - FVQ_DOUBT_Q8 && evidence->looks + 1 < FVQ_MOST_LOOKS) {
        verdict->reason = FVQ_UNDECIDED;
    } else {
        verdict->decision = FVQ_REJECT;
        verdict->reason = FVQ_OTHER_VOICE;
    }
}

FVQ_HELPER void copy_words(const int32_t *source, int count, int32_t *target)
{
    FVQ_KEEP_LOOP for (int i = 0; i < count; i++) {
        target[i] = source[i];
    }
}

FVQ_INLINE void owner_inputs(const fvq_profile *profile, const fvq_measures *heard, const fvq_factor *pooled,
        int32_t score, const fvq_whole *whole, int32_t cosine_q14, fvq_owner_inputs *inputs)
{
    const fvq_measures *enrolled = &profile->summary.measures;
    inputs->score = score;
    inputs->cosine = cosine_q14 >> 6;
    copy_words((const int32_t *)&heard->voice, FVQ_VOICE_WORDS, (int32_t *)&inputs->heard);
    copy_words((const int32_t *)&profile->traits, FVQ_TRAIT_WORDS, (int32_t *)&inputs->traits);
    copy_words((const int32_t *)&enrolled->voice, FVQ_VOICE_WORDS, (int32_t *)&inputs->enrolled);
    inputs->divergence = size_q8(FVQ_SHIFT_LEFT_32(4 * pooled->volume_q8 - 3 * enrolled->volume_q8 - heard->volume_q8,
            2));
    inputs->distance = size_q8(pooled->distance_q12);
    inputs->whole_length = log2_q8(whole->frames);
    inputs->whole_score = mean_of(whole->ratios_q8, whole->frames);
}

/* Return the log-odds of one attempt alone. */
FVQ_STAGE int32_t owner_odds_q8(const fvq_profile *profile, const fvq_measures *heard, const fvq_factor *pooled,
        int32_t score, const fvq_whole *whole, int32_t cosine_q14)
{
    fvq_owner_inputs inputs;
    owner_inputs(profile, heard, pooled, score, whole, cosine_q14, &inputs);
    return network_q8(fvq_owner_network, (int32_t *)&inputs, FVQ_OWNER_INPUT_COUNT, FVQ_OWNER_UNITS);
}

/* Note the verdict on an attempt that has ended. One that was too short changes nothing. */
FVQ_INLINE void carry_evidence(fvq_evidence *evidence, int32_t threshold, const fvq_verdict *verdict)
{
    if (verdict->reason == FVQ_UNDECIDED) {
        evidence->carried_q8 = (int16_t)(clamp(verdict->odds_q8 - threshold, -FVQ_DOUBT_Q8, 0) + FVQ_BONUS_Q8);
        evidence->looks = (uint8_t)(evidence->looks + 1);
    } else if (verdict->reason != FVQ_TOO_SHORT) {
        evidence->carried_q8 = (int16_t)0;
        evidence->looks = (uint8_t)0;
    }
}

/* Write a verdict that accepts no one, given an attempt's summed ratio and any reason against it. */
FVQ_INLINE void begin_verdict(fvq_verdict *verdict, int32_t frames, int32_t total_q8, int32_t reason)
{
    verdict->frames = frames;
    verdict->total_q8 = total_q8;
    verdict->score_q8 = mean_of(total_q8, frames);
    verdict->decision = FVQ_TOO_LITTLE_SPEECH;
    verdict->reason = reason;
    verdict->odds_q8 = 0;
}

/* Return why no one can be accepted on so many scored frames and frames of talk, or FVQ_NO_REASON. */
FVQ_INLINE int32_t shortfall(int32_t frames, int32_t talk)
{
    return talk < FVQ_LEAST_TALK || frames < FVQ_STATES ? FVQ_TOO_SHORT : FVQ_NO_REASON;
}

FVQ_STAGE int32_t summary_odds_q8(const fvq_profile *profile, const fvq_summary *heard, int32_t score,
        const fvq_whole *whole, int32_t cosine_q14)
{
    fvq_factor pooled;
    pool(&pooled, profile->summary.gaussian, heard->gaussian);
    return owner_odds_q8(profile, &heard->measures, &pooled, score, whole, cosine_q14);
}

/* ==== Deliberation ================================================================================================
   A decision in steps, so that the frames after an attempt share its work and none of them is late.

   The steps fit the attempt's Gaussian, factor it, ask whether it is speech, factor it again pooled with the
   enrolment's, embed its pool if there is a speaker network, and judge. They give the same bits whether they are
   taken at once or a share at a time. */

#define FVQ_NOT_SPEECH 3
#define FVQ_NO_MODEL 4

/* Take some shares of the steps. Once there is a reason not to accept, the rest do nothing. */
FVQ_STAGE void deliberate(fvq_deliberation *own, int first_share, int stop_share, const fvq_moments *moments,
        int32_t *gaussian, const int32_t *model, const fvq_evidence *evidence, int32_t threshold_q8,
        fvq_verdict *verdict)
{
    const int size = FVQ_STATICS;
    FVQ_KEEP_LOOP for (int step = (int)fvq_share_starts[first_share], step_stop = (int)fvq_share_starts[stop_share];
            step < step_stop; step++) {
        if (verdict->reason != FVQ_NO_REASON) {
            break;
        }
        const int column = step - FVQ_ROW_GROUPS;
        const fvq_profile *profile = &((const fvq_stored_model *)model)->profile;
        if (column < 0) {
            fit_rows(moments, step, gaussian);
        } else if (column < size) {
            factor_column(&own->factor, gaussian, gaussian, column);
        } else if (column == size) {
            measure_gaussian(gaussian, own->factor.volume_q8, &own->measures);
            verdict->reason = sounds_like_speech(&own->measures) ? FVQ_NO_REASON : FVQ_NOT_SPEECH;
        } else if (column <= 2 * size) {
            factor_column(&own->factor, profile->summary.gaussian, gaussian, column - size - 1);
        } else {
            const int32_t cosine = 0;
            const int32_t odds_q8 = owner_odds_q8(profile, &own->measures, &own->factor, verdict->score_q8, &own->whole,
                    cosine);
            judge(evidence, odds_q8, threshold_q8, verdict);
        }
    }
}

/* Take all that the steps need of an attempt, but for its moments. */
FVQ_INLINE void open_deliberation(fvq_deliberation *own, const fvq_recent_speech *recent, int32_t talk, int intact,
        fvq_verdict *verdict)
{
    own->whole.frames = recent->sums.whole.frames;
    own->whole.ratios_q8 = recent->sums.whole.ratios_q8;
    measure_sums(recent, &own->measures);
    const int32_t total_q8 = total_ratio_q8(&recent->sums);
    const int32_t reason = intact ? shortfall(own->measures.frames, talk) : FVQ_NO_MODEL;
    begin_verdict(verdict, own->measures.frames, total_q8, reason);
}

/* ==== Verifier ====================================================================================================
   The verifier on a stream: it scores each frame of speech, and judges each attempt in the frames after its end.

   Until that verdict the attempt's moments hold its Gaussian, so the next attempt's frames wait to be added to them.
   A `model` is a stored model's words. It is read only if the verifier `has_model`. */

/* Forget all audio, evidence and verdicts. */
FVQ_HELPER void reset(fvq_verifier *verifier)
{
    verifier->shares_left = (uint8_t)0;
    verifier->waiting = (uint8_t)0;
    clear_bytes(verifier->waiting_q2, sizeof verifier->waiting_q2);
    clear_bytes(&verifier->turn, sizeof verifier->turn);
    clear_bytes(&verifier->held, sizeof verifier->held);
    clear_bytes(&verifier->recent, sizeof verifier->recent);
    clear_bytes(&verifier->frontend, sizeof verifier->frontend);
}

FVQ_INLINE void start_verifier(fvq_verifier *verifier, const int32_t *model, int is_valid, int32_t threshold_q8)
{
    verifier->has_model = (uint8_t)is_valid;
    verifier->threshold_q8 = threshold_q8;
    verifier->model_hash = is_valid ? quick_hash(model) : 0;
    reset(verifier);
}

FVQ_INLINE void take_shares(fvq_verifier *verifier, const int32_t *model, int first, int stop, int32_t *gaussian)
{
    fvq_deliberation *own = &verifier->deliberation;
    fvq_moments *moments = &verifier->recent.moments;
    deliberate(own, first, stop, moments, gaussian, model, &verifier->evidence, verifier->threshold_q8,
            &verifier->held);
}

/* Give the moments and the pool to the next attempt. */
FVQ_STAGE void add_waiting(fvq_verifier *verifier)
{
    fvq_moments *moments = &verifier->recent.moments;
    int32_t z_q2[FVQ_STATICS + (FVQ_STATICS & 1)];
    moments->frames = 0;
    FVQ_KEEP_LOOP for (int word = 0; word < FVQ_MOMENT_WORDS; word++) {
        moments->rows[word] = 0;
    }
    FVQ_KEEP_LOOP for (int t = 0, t_stop = (int)verifier->waiting; t < t_stop; t++) {
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
            z_q2[i] = wrap(verifier->waiting_q2[i] >> (5 * ((int)verifier->waiting - 1 - t)), 5);
        }
        add_quarters(moments, z_q2);
    }
    verifier->waiting = (uint8_t)0;
}

/* Go on with the decision on the attempt that has ended, if there is one. */
FVQ_HELPER void advance(fvq_verifier *verifier, const int32_t *model, int most_shares)
{
    const int left = (int)verifier->shares_left;
    if (left > 0) {
        const int first = FVQ_DELAY + 1 - left;
        const int taken = most_shares < left ? most_shares : left;
        verifier->shares_left = (uint8_t)(left - taken);
        take_shares(verifier, model, first, first + taken, verifier->recent.moments.rows);
        if (taken == left) {
            carry_evidence(&verifier->evidence, verifier->threshold_q8, &verifier->held);
            add_waiting(verifier);
        }
    }
}

FVQ_STAGE void add_or_keep_waiting(fvq_verifier *verifier, const int16_t *cepstra)
{
    int32_t z_q2[FVQ_STATICS + (FVQ_STATICS & 1)];
    in_quarters(fvq_scaling, cepstra, z_q2);
    if (verifier->shares_left > 0) {
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
            verifier->waiting_q2[i] = FVQ_SHIFT_LEFT_32(verifier->waiting_q2[i] & 0x1ffffff, 5) | (z_q2[i] & 31);
        }
        verifier->waiting = (uint8_t)(verifier->waiting + 1);
    } else {
        add_quarters(&verifier->recent.moments, z_q2);
    }
}

FVQ_INLINE void finish_decision(fvq_verifier *verifier, const int32_t *model)
{
    advance(verifier, model, FVQ_DELAY + 1);
}

FVQ_HELPER void open_decision(fvq_verifier *verifier, int intact)
{
    if (verifier->turn.remembered_for == 0) {
        verifier->evidence.carried_q8 = (int16_t)0;
        verifier->evidence.looks = (uint8_t)0;
    }
    open_deliberation(&verifier->deliberation, &verifier->recent, verifier->turn.talk, intact, &verifier->held);
}

/* A model that has changed since it was examined accepts no one. */
FVQ_HELPER int is_intact(const fvq_verifier *verifier, const int32_t *model)
{
    return verifier->has_model && quick_hash(model) == verifier->model_hash;
}

/* End the open attempt. If it is more than a click, take the first share of its decision. */
FVQ_STAGE void conclude(fvq_verifier *verifier, const int32_t *model)
{
    finish_decision(verifier, model);
    if (is_talking(&verifier->turn)) {
        const int intact = is_intact(verifier, model);
        open_decision(verifier, intact);
        verifier->shares_left = (uint8_t)(FVQ_DELAY + 1);
        advance(verifier, model, 1);
    } else {
        add_waiting(verifier);
    }
    end_turn(&verifier->turn);
    start_afresh(&verifier->recent);
}

FVQ_INLINE void push_frame(fvq_verifier *verifier, const int32_t *model, const fvq_frame *frame, fvq_frame_score *score)
{
    score->scored = 0;
    if (!frame->ready) {
        return;
    }
    advance(verifier, model, 1);
    if (verifier->has_model && note_frame(&verifier->recent, frame->logs[FVQ_FILTERS], frame->speech)) {
        score->scored = 1;
        score_frame(frame, ((const fvq_stored_model *)model)->mixtures, 1, score);
        note_score(&verifier->recent, frame->logs, score->background_cost, score->best, score->ratios);
        if (is_loud(&verifier->recent, FVQ_LOUD_MARGIN)) {
            add_or_keep_waiting(verifier, frame->cepstra);
        }
    }
    follow_talk(&verifier->turn, frame->talk);
    if (frame->ends_attempt) {
        conclude(verifier, model);
    }
}

/* It stands alone so that the score is not on the stack beside the FFT's sums. */
FVQ_STAGE void follow_frame(fvq_verifier *verifier, const int32_t *model, const fvq_frame *frame)
{
    fvq_frame_score score;
    push_frame(verifier, model, frame, &score);
}

/* Take samples up to the end of a frame, and return how many. */
FVQ_INLINE int hear(fvq_verifier *verifier, const int32_t *model, const int16_t *samples, int count)
{
    fvq_frame frame;
    const int taken = push_samples(&verifier->frontend, FVQ_FAINT_MARGIN, samples, count, &frame);
    if (frame.ready) {
        follow_frame(verifier, model, &frame);
    }
    return taken;
}

/* Say whether a verdict stands that has not been taken, and mark it as taken. */
FVQ_INLINE int take_verdict(fvq_verifier *verifier)
{
    if (verifier->shares_left > 0) {
        return 0;
    }
    const int untaken = verifier->turn.untaken && verifier->turn.held_for > 0;
    verifier->turn.untaken = 0;
    return untaken;
}

FVQ_INLINE void end_attempt(fvq_verifier *verifier, const int32_t *model)
{
    conclude(verifier, model);
    finish_decision(verifier, model);
    start_attempt(&verifier->frontend);
}

/* Judge the open attempt as it stands, unless an earlier verdict does. That adds nothing to the evidence. */
FVQ_STAGE void decide(fvq_verifier *verifier, const int32_t *model)
{
    finish_decision(verifier, model);
    const int intact = is_intact(verifier, model);
    if (intact && verifier->turn.held_for > 0) {
        return;
    }
    open_decision(verifier, intact);
    /* Between calls, each of the FFT's words holds only a 16-bit sample. Pairing them frees room for the Gaussian. */
    int32_t *samples = verifier->frontend.mfcc.work;
    const int half = FVQ_FFT_SIZE >> 1;
    FVQ_KEEP_LOOP for (int i = 0; i < half; i++) {
        samples[i] = pair(samples[i], (int16_t)samples[half + i]);
    }
    take_shares(verifier, model, 0, FVQ_DELAY + 1, &samples[half]);
    FVQ_KEEP_LOOP for (int i = 0; i < half; i++) {
        samples[half + i] = samples[i] >> 16;
    }
}

/* ==== Enrolment ===================================================================================================
   A speaker's profile, which is what the decision knows of an enrolment, and adding a second sitting to a model.

   Enrolment is heard in segments. Each one that sounds like speech is merged into the profile's summary, and its
   frames train the mixture. */

FVQ_STAGE int32_t merged_mean(int32_t mean, int32_t new, int32_t new_frames, int32_t all_frames)
{
    return mean + divide((int64_t)(new - mean) * new_frames, all_frames);
}

/* Make each mean of a summary the mean over its frames and the segment's. */
FVQ_STAGE void merge_segment(fvq_summary *summary, const fvq_summary *segment)
{
    fvq_measures *own = &summary->measures;
    const fvq_measures *new = &segment->measures;
    const int32_t added = new->frames;
    const int32_t frames = own->frames + new->frames;
    if (added == 0) {
        return;
    }
    own->voice.cost = merged_mean(own->voice.cost, new->voice.cost, added, frames);
    own->spread = merged_mean(own->spread, new->spread, added, frames);
    own->flux = merged_mean(own->flux, new->flux, added, frames);
    own->visited = merged_mean(own->visited, new->visited, added, frames);
    own->repetition = merged_mean(own->repetition, new->repetition, added, frames);
    own->mean_energy_q12 = merged_mean(own->mean_energy_q12, new->mean_energy_q12, added, frames);
    merge_gaussian(summary->gaussian, segment->gaussian, added, frames);
    own->frames = minimum(frames, FVQ_MOST_ADAPTED_FRAMES);
}

/* Return the share of an ample enrolment that `frames` of speech are, floored, and at most 100. */
FVQ_STAGE int32_t progress_percent(int32_t frames, int32_t ample)
{
    return divide_unsigned((int64_t)minimum(frames, ample) * 100, ample);
}

/* Adapt an earlier mixture, whose every component is worth the frames that it has had.

   An adapted Gaussian has a note of those. Any other component has had its weight's share of the profile's frames. */
FVQ_STAGE void add_sitting(const fvq_profile *profile, const int32_t *earlier, const int32_t *tallies, int32_t *speaker)
{
    const int components = FVQ_SPEAKER_COMPONENTS;
    const int32_t frames = profile->summary.measures.frames * FVQ_FRAME_STEP;
    FVQ_KEEP_LOOP for (int m = 0; m < components; m++) {
        const int start = (m >> 2) * FVQ_GROUP_WORDS;
        const int member = m & 3;
        int32_t share_q15 = divide(1 << 15, components);
        int32_t had = divide((int64_t)frames * share_q15, FVQ_STATES << 15);
        had = noted_frames(earlier[start + member]);
        const int32_t *sums = &tallies[m * (2 * FVQ_DIMENSIONS + 1)];
        adapt_component(&earlier[start], had, sums, &speaker[start], member);
    }
}

/* Write twice the average of a speaker's means. Return the average's squared length over the cepstra, in Q8.

   Each cepstrum counts in proportion to the speaker's precision, as it does in a ratio. */
FVQ_STAGE int32_t find_centre(const int32_t *speaker, int32_t *doubled_q9)
{
    const int components = FVQ_SPEAKER_COMPONENTS;
    int64_t squares_q18 = 0;
    int32_t precisions = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        int32_t total_q9 = 0;
        int32_t precision = 1;
        FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
            FVQ_KEEP_LOOP for (int m = 0; m < components; m++) {
                const int32_t *group = &speaker[state * FVQ_STATE_WORDS + (m >> 2) * FVQ_GROUP_WORDS];
                total_q9 += mean_q9_of(group, m & 3, i);
                precision += precision_of(group, m & 3, i);
            }
        }
        const int32_t centre_q9 = divide(total_q9, FVQ_STATES * components);
        doubled_q9[i] = FVQ_SHIFT_LEFT_32(centre_q9, 1);
        if (i < FVQ_STATICS) {
            squares_q18 += (int64_t)(centre_q9 * centre_q9) * precision;
            precisions += precision;
        }
    }
    return divide(squares_q18 * FVQ_STATICS, precisions) >> 10;
}

/* Score a frame at each of the background's means, moved by an offset, and return the mean ratio. */
FVQ_STAGE int32_t stranger_ratio_q8(const int32_t *background, const int32_t *speaker, const int32_t *offset_q9)
{
    int8_t x[FVQ_DIMENSIONS];
    int32_t terms[FVQ_DIMENSIONS];
    int32_t picks[FVQ_PICK_COUNT];
    int32_t total_q8 = 0;
    FVQ_KEEP_LOOP for (int m = 0; m < FVQ_BACKGROUND_COMPONENTS; m++) {
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
            const int32_t moved_q9 = mean_q9_of(&background[(m >> 2) * FVQ_GROUP_WORDS], m & 3, i) + offset_q9[i];
            x[i] = (int8_t)saturate(rescale(moved_q9, 4, FVQ_NEAREST), 8);
        }
        prepare_terms(x, terms);
        const int32_t cost = mixture_cost(terms, background, FVQ_BACKGROUND_COMPONENTS, picks);
        total_q8 += ratio_q8(terms, speaker, picks, cost);
    }
    return divide(total_q8, FVQ_BACKGROUND_COMPONENTS);
}

/* Fill a profile's inputs, once its segments are merged and the speaker's mixture is trained. */
FVQ_STAGE void finish_profile(const int32_t *background, const int32_t *speaker, fvq_profile *profile)
{
    fvq_traits *traits = &profile->traits;
    int32_t offset_q9[FVQ_DIMENSIONS];
    const int32_t mean_energy_q12 = finish_summary(&profile->summary);
    traits->dispersion = size_q8(profile->summary.measures.mean_energy_q12 - mean_energy_q12);
    traits->centre = find_centre(speaker, offset_q9);
    traits->stranger_ratio = stranger_ratio_q8(background, speaker, offset_q9);
}

/* ==== Updates =====================================================================================================
   Guards on an update: it takes no voice that the model firmly rejects, and no audio that the model already holds.

   Each segment of the new sitting is judged as an attempt would be. An owner on another day is often rejected, which
   is why they update, so the mean odds need only come within FVQ_UPDATE_MARGIN_Q8 of the usual threshold. */

/* false accepts in a million */
#define FVQ_USUAL_RATE 10000

FVQ_INLINE int is_firmly_rejected(const fvq_guard *guard)
{
    return guard->frames > 0 && guard->odds_q8 < threshold_q8(FVQ_USUAL_RATE) - FVQ_UPDATE_MARGIN_Q8;
}

/* Add a segment, whose frames' ratios under the earlier model sum to total_q8. */
FVQ_STAGE void judge_segment(fvq_guard *guard, const fvq_profile *earlier, const fvq_summary *segment, int32_t total_q8,
        int32_t cosine_q14)
{
    const int32_t frames = segment->measures.frames;
    fvq_whole whole;
    whole.frames = frames;
    whole.ratios_q8 = total_q8;
    if (frames > 0) {
        const int32_t odds_q8 = summary_odds_q8(earlier, segment, mean_of(total_q8, frames), &whole, cosine_q14);
        guard->frames += frames;
        guard->odds_q8 = merged_mean(guard->odds_q8, odds_q8, frames, guard->frames);
    }
}

/* Return the mean square by which a sitting moved the Gaussian's entries, over the share that chance would give.

   When n frames join N of the same voice, chance moves a mean by a square in proportion to n / (N (N + n)). A copy
   of the N moves nothing. */
FVQ_STAGE int64_t novelty(const fvq_summary *before, const fvq_summary *after)
{
    const int entries = (FVQ_STATICS * (FVQ_STATICS + 3)) >> 1;
    const int32_t had = before->measures.frames;
    const int32_t has = after->measures.frames;
    int64_t squares = 0;
    FVQ_KEEP_LOOP for (int place = 0; place < entries; place++) {
        const int32_t gap = entry_q10(after->gaussian, place) - entry_q10(before->gaussian, place);
        squares += (int64_t)gap * gap;
    }
    return (floor_divide_64(squares * had, entries) * divide(FVQ_SHIFT_LEFT_32(has, 4), maximum(has - had, 1))) >> 14;
}

/* A profile that has stopped counting frames cannot tell. */
FVQ_INLINE int is_copy(const fvq_summary *before, const fvq_summary *after)
{
    return after->measures.frames < FVQ_MOST_ADAPTED_FRAMES && novelty(before, after) < FVQ_LEAST_NOVELTY;
}

/* ==== Enroller ====================================================================================================
   Enrolment on a stream. Sound is heard in segments; a segment's frames are pending until it is judged to be speech.

   Adaptation tallies each frame that is kept, and finishes the mixture in place: the mixture starts one group before
   the tallies, and never overtakes them. Any other trainer keeps the frames themselves. The `earlier` model is read
   only in an update. */

/* after the faults of a stored model */
#define FVQ_ENROLL_AGAIN 4

/* Have a new enroller add to a stored model, whose status `examine` gave. Return FVQ_VALID, or why it cannot. */
FVQ_INLINE int32_t begin_update(fvq_enroller *enroller, const int32_t *earlier, int32_t status)
{
    enroller->finished = 1;
    if (status != FVQ_VALID) {
        return status;
    }
    if (((const fvq_stored_model *)earlier)->profile.summary.measures.frames == 0) {
        return FVQ_ENROLL_AGAIN;
    }
    copy_words(earlier, FVQ_FIRST_MIXTURE_WORD, enroller->model);
    enroller->updates = 1;
    enroller->finished = 0;
    return FVQ_VALID;
}

FVQ_INLINE int is_guarded(const fvq_enroller *enroller)
{
    return enroller->updates && !enroller->forced && !enroller->keeps_all;
}

FVQ_INLINE int is_other_voice(const fvq_enroller *enroller)
{
    return is_guarded(enroller) && is_firmly_rejected(&enroller->guard);
}

FVQ_INLINE int is_full(const fvq_enroller *enroller)
{
    return enroller->segments.frames + enroller->segments.pending >= FVQ_ENROLL_FRAMES;
}

/* Note what training needs of a frame of speech. */
FVQ_INLINE void add_pending(fvq_enroller *enroller, const fvq_frame *frame, int best)
{
    fvq_segments *segments = &enroller->segments;
    const int dimensions = FVQ_DIMENSIONS;
    int8_t *features = &enroller->features[(segments->pending + 0) * dimensions];
    FVQ_KEEP_LOOP for (int i = 0; i < dimensions; i++) {
        features[i] = (int8_t)frame->features[i];
    }
    enroller->bests[segments->pending] = (uint16_t)best;
    segments->pending += 1;
}

/* Summarise the open segment, and judge it. One of under half the length goes the way of the last. */
FVQ_INLINE int is_noise(const fvq_segments *segments, fvq_summary *summary)
{
    summarise(&segments->recent, summary);
    if (2 * summary->measures.frames < FVQ_SEGMENT_FRAMES) {
        return segments->last_was_noise;
    }
    return !sounds_like_speech(&summary->measures);
}

FVQ_INLINE void keep_pending(fvq_enroller *enroller)
{
    fvq_segments *segments = &enroller->segments;
    int32_t *tallies = &enroller->model[FVQ_FIRST_MIXTURE_WORD + FVQ_GROUP_WORDS];
    FVQ_KEEP_LOOP for (int t = 0, t_stop = segments->pending; t < t_stop; t++) {
        tally_frame(&enroller->features[t * FVQ_DIMENSIONS], (int)enroller->bests[t], tallies);
    }
}

FVQ_INLINE void end_segment(fvq_segments *segments, int was_noise)
{
    segments->frames += was_noise ? 0 : segments->pending;
    segments->pending = 0;
    segments->last_was_noise = (uint8_t)was_noise;
    forget_speech(&segments->recent);
}

/* Judge the open segment, and keep or drop it. Unless that leaves `least` frames, say so and change nothing. */
FVQ_STAGE int close_segment(fvq_enroller *enroller, const int32_t *earlier, int least)
{
    fvq_segments *segments = &enroller->segments;
    fvq_summary summary;
    const int noise = is_noise(segments, &summary) && !enroller->keeps_all;
    if (segments->frames + (noise ? 0 : segments->pending) < least) {
        return 0;
    }
    if (!noise) {
        keep_pending(enroller);
        merge_segment(&((fvq_stored_model *)enroller->model)->profile.summary, &summary);
        if (is_guarded(enroller)) {
            const fvq_stored_model *before = (const fvq_stored_model *)earlier;
            const int32_t total_q8 = total_ratio_q8(&segments->recent.sums);
            const fvq_profile *owner = &before->profile;
            const int32_t cosine = 0;
            judge_segment(&enroller->guard, owner, &summary, total_q8, cosine);
        }
    }
    end_segment(segments, noise);
    return 1;
}

/* Take samples up to the end of a frame, and return how many. A full or finished enroller ignores them all. */
FVQ_STAGE int enrol_frame(fvq_enroller *enroller, const int32_t *earlier, const int16_t *samples, int count)
{
    if (enroller->finished || is_full(enroller)) {
        return count;
    }
    fvq_recent_speech *recent = &enroller->segments.recent;
    fvq_frame frame;
    fvq_frame_score score;
    const int taken = push_samples(&enroller->frontend, FVQ_LEARNT_MARGIN, samples, count, &frame);
    if (frame.ready) {
        const int scored = note_frame(recent, frame.logs[FVQ_FILTERS], frame.speech);
        if (frame.speech) {
            score_frame(&frame, ((const fvq_stored_model *)earlier)->mixtures, is_guarded(enroller), &score);
            add_pending(enroller, &frame, score.best);
        }
        if (scored) {
            note_score(recent, frame.logs, score.background_cost, score.best, score.ratios);
            if (is_loud(recent, FVQ_LOUD_MARGIN)) {
                add_frame(&recent->moments, fvq_scaling, frame.cepstra);
            }
            if (ring_sum(recent->sums.frames) == FVQ_SEGMENT_FRAMES) {
                close_segment(enroller, earlier, 0);
            }
        }
        enroller->position = wrapping_add(enroller->position, 1);
    }
    return taken;
}

FVQ_INLINE int32_t enrolment_progress(const fvq_enroller *enroller)
{
    return is_full(enroller) ? 100 : progress_percent(enroller->segments.frames, FVQ_AMPLE_ENROLLED);
}

FVQ_INLINE void train_speaker(fvq_enroller *enroller, const int32_t *earlier)
{
    const int first = FVQ_FIRST_MIXTURE_WORD;
    int32_t *mixture = &enroller->model[first];
    int32_t *tallies = &enroller->model[first + FVQ_GROUP_WORDS];
    if (enroller->updates) {
        const fvq_stored_model *before = (const fvq_stored_model *)earlier;
        add_sitting(&before->profile, before->mixtures, tallies, mixture);
    } else {
        adapt(fvq_background, tallies, mixture);
    }
}

/* Train and seal the model, and say so. After too little speech, or another voice, more can be heard. */
FVQ_STAGE int finish_enrolment(fvq_enroller *enroller, const int32_t *earlier, int32_t fingerprint)
{
    fvq_stored_model *model = (fvq_stored_model *)enroller->model;
    const int least = enroller->keeps_all ? FVQ_SPEAKER_COMPONENTS : FVQ_LEAST_ENROLLED;
    if (enroller->finished || !close_segment(enroller, earlier, least) || is_other_voice(enroller)) {
        return 0;
    }
    const fvq_summary *before = &((const fvq_stored_model *)earlier)->profile.summary;
    if (enroller->updates && !enroller->keeps_all && is_copy(before, &model->profile.summary)) {
        copy_words(earlier, FVQ_MODEL_WORDS, enroller->model);
    } else {
        train_speaker(enroller, earlier);
        finish_profile(fvq_background, model->mixtures, &model->profile);
    }
    seal(enroller->model, FVQ_LAYOUT_SIGNATURE, fingerprint);
    /* the sums are spent, so neither more speech nor a second call may use them */
    enroller->finished = 1;
    return 1;
}

#endif
