/* The algorithms, translated from the Python kernels that model them bit for bit. Only fvq.c includes this.
   Made by fixedvq 0.2.0 from design 804fb296f17216f7 (design.toml). Do not edit. */
#ifndef FVQ_KERNELS_H
#define FVQ_KERNELS_H

#include "fvq.h"
#include "fvq_primitives.h"
#include "fvq_tables.h"

/* ==== Primitives ==================================================================================================
   Single operations. Each is counted as what a datapath would spend on it, however C spells it. */

/* Return the top 16 bits of an unsigned word. */
FVQ_INLINE int32_t high_half(int32_t word)
{
    return (word >> 16) & 65535;
}

/* Return a b modulo 2^32. */
FVQ_INLINE int32_t wrapping_multiply(int32_t a, int32_t b)
{
    return wrapping_mac(0, a, b);
}

/* Return a - b modulo 2^32. */
FVQ_INLINE int32_t wrapping_subtract(int32_t a, int32_t b)
{
    return wrapping_mac(a, b, -1);
}

FVQ_INLINE int32_t maximum(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

/* Drop `shift` bits. Rounding 0 is toward minus infinity; 1 is to the nearest, ties up. */
FVQ_INLINE int32_t rescale(int32_t x, int shift, int rounding)
{
    return (x + (SHIFT_LEFT_32(rounding, shift) >> 1)) >> shift;
}

#ifndef FVQ_LITTLE_ENDIAN
/* Return the signed low half of the first word, which a core loads in one step. */
FVQ_INLINE int32_t low_half_of(const int32_t *word)
{
    return (int16_t)word[0];
}
#endif

/* Return |x|, less one if x is negative: a step cheaper than the exact value, and it cannot overflow. */
FVQ_INLINE int32_t magnitude(int32_t x)
{
    return x ^ (x >> 31);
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

FVQ_INLINE int32_t minimum(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

FVQ_INLINE int32_t absolute(int32_t x)
{
    return x < 0 ? -x : x;
}

/* Keep the low 1 to 30 bits of x, as a signed word. */
FVQ_INLINE int32_t wrap(int32_t x, int bits)
{
    return ((x & ((1 << bits) - 1)) ^ (1 << (bits - 1))) - (1 << (bits - 1));
}

/* Return one byte of a word, unsigned. Place 0 is the lowest. */
FVQ_INLINE int32_t byte_of(int32_t word, int place)
{
    return (word >> (8 * place)) & 255;
}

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
    return SHIFT_LEFT_32(high, 16) | (low & 65535);
}

/* ==== FFT =========================================================================================================
   The FFT of a real frame of N samples, in place, with 32-bit products only.

   It reduces the frame, as a polynomial, modulo ever smaller factors of z^N - 1, so it needs no closing split of a
   complex result. The work array has N/2 slots of two values, and each stage splits every block of slots in four.
   The first block is always real, with x[n] and x[n + half its length] in slot n. Every other block is complex, and
   has one twiddle w for all its butterflies. In the end each slot holds one bin, and fvq_bin_offsets says which.

   In the wide form a slot is two words, and values keep one scale. None exceeds the sum of the frame's magnitudes.
   In the packed form a slot is a pair of 16-bit values in one word. Each stage after the first halves its results,
   which keeps the energy of the whole array the same, and under 2^30. No value can then reach 2^15. */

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
    const int32_t re = drop_fraction(product(d1 - d3, FVQ_ROOT_HALF, FVQ_TWIDDLE_HALF));
    const int32_t im = drop_fraction(product(d1 + d3, FVQ_ROOT_HALF, FVQ_TWIDDLE_HALF));
    put_slot(&x[2 * step], d0 + re, d2 + im);
    put_slot(&x[3 * step], d0 - re, d2 - im);
}

#ifndef FVQ_THUMB1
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

#ifndef FVQ_THUMB1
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

#ifndef FVQ_THUMB1
/* Turn every complex block of four slots into four powers. */
FVQ_INLINE void finish_complex_blocks(int32_t *blocks, const fvq_fast16_t *twiddles)
{
    int32_t *a = blocks;
    const fvq_fast16_t *w = twiddles;
    FVQ_UNROLL_BY(3) for (int turn = 1; turn < (FVQ_FFT_SIZE >> 3); turn++) {
        butterfly(a, 2, w, 1);
        a = FVQ_CURSOR(&a[8]);
        w = FVQ_CURSOR(&w[6]);
    }
}
#endif

/* Leave a bin in each slot: its power in the first word, or in the packed form the bin itself.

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
   wide form, and from its energy in the packed form. The window also negates every other sample, which mirrors the
   spectrum. The bias from flooring products then lands near half the sample rate, above the filters, and not in the
   weak low bins. */

#define PREEMPHASIS_FRACTION 5
/* a frame is scaled to 32/33 of its word, which leaves room for rounding errors */
#define HEADROOM_SHIFT 5
/* What pre-emphasis carries along a frame. A sum BELOW is over the negative samples alone. */
#define EVEN 0
#define EVEN_BELOW 1
#define ODD 2
#define ODD_BELOW 3
#define OFFSET 4
#define PREVIOUS 5

/* Return where sample n lies in the work array, whose slot n starts as (x[n], x[n + FVQ_FFT_SIZE / 2]). */
FVQ_INLINE int word_of_sample(int n)
{
    return 2 * n < FVQ_FFT_SIZE ? 2 * n : 2 * n - FVQ_FFT_SIZE + 1;
}

/* Return 32 x[n] - coefficient x[n-1] - offset, exactly: Q5 sample steps, of magnitude up to 2^21. */
FVQ_INLINE int32_t emphasised(int32_t x, int32_t previous, int32_t coefficient, int32_t offset)
{
    return SHIFT_LEFT_32(x, PREEMPHASIS_FRACTION) - mac(offset, previous, coefficient);
}

/* Read a sample from whichever of the two places the design keeps it in. */
FVQ_INLINE int32_t sample(const int16_t *in_line, const int32_t *in_slot)
{
    (void)in_line;
    return low_half_of(in_slot);
}

#ifndef FVQ_THUMB1
/* Pre-emphasise an even count of samples into every other word of `slots`, and bring `sums` up to date. */
FVQ_INLINE void emphasise_run(const int16_t *line, int32_t *slots, int count, int32_t *sums)
{
    int32_t even = sums[EVEN];
    int32_t even_below = sums[EVEN_BELOW];
    int32_t odd = sums[ODD];
    int32_t odd_below = sums[ODD_BELOW];
    const int32_t offset = sums[OFFSET];
    int32_t previous = sums[PREVIOUS];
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
    sums[EVEN] = even;
    sums[EVEN_BELOW] = even_below;
    sums[ODD] = odd;
    sums[ODD_BELOW] = odd_below;
    sums[PREVIOUS] = previous;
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
    int32_t sums[PREVIOUS + 1];
    sums[EVEN] = 0;
    sums[EVEN_BELOW] = 0;
    sums[ODD] = 0;
    sums[ODD_BELOW] = 0;
    sums[OFFSET] = ((1 << PREEMPHASIS_FRACTION) - FVQ_PREEMPHASIS) * centre;
    sums[PREVIOUS] = samples[0];
    FVQ_UNROLL_BY(2) for (int part = 0, part_stop = FVQ_WINDOW_LENGTH > half ? 2 : 1; part < part_stop; part++) {
        const int16_t *line = &samples[1];
        const int left = FVQ_WINDOW_LENGTH - part * half;
        emphasise_run(line, &work[part], left < half ? left : half, sums);
    }
    const int32_t total = sums[EVEN] + sums[ODD];
    const int32_t even = sums[EVEN] - sums[EVEN_BELOW] - sums[EVEN_BELOW];
    const int32_t odd = sums[ODD] - sums[ODD_BELOW] - sums[ODD_BELOW];
    work[FVQ_FFT_SIZE] = total;
    const int32_t bound = maximum(even, odd) + (magnitude(total) >> 1) + (FVQ_WINDOW_LENGTH >> 1);
    return 31 - bit_length(bound + (bound >> HEADROOM_SHIFT));
}

/* Return the FFT's input n + ahead: ((y gain + bias) >> FVQ_INPUT_SHIFT) w. y and w point at sample n. */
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
    const int32_t mean = (((work[FVQ_FFT_SIZE] * gain) >> 16) * FVQ_MEAN_RECIPROCAL) >> FVQ_MEAN_SHIFT;
    const int32_t bias = (1 << (FVQ_INPUT_SHIFT - 1)) - mean;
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
    return exponent + (PREEMPHASIS_FRACTION - FVQ_INPUT_SHIFT - FVQ_SPECTRUM_SHIFT);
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

/* Do as transform_frame does, and square the packed form's bins too, which its mel sums do as they go. */
FVQ_INLINE int32_t power_spectrum(const int16_t *samples, int32_t *work)
{
    const int32_t exponent = transform_frame(samples, work);
    return exponent;
}

/* ==== Elementary ==================================================================================================
   The logarithm, the exponential and the square root. */

/* ln(2) */
#define LN2_Q12 2839
/* as a rounding argument; 0 floors */
#define NEAREST 1

/* Return log2(x) for x > 0, and 0 for 0. The error is under 0.19 / 4^FVQ_LOG_TABLE_BITS + 2^-13.

   The place of the leading one is the whole part. The next bits choose an entry, and 15 more interpolate to the
   next. */
FVQ_HELPER int32_t log2_q15(int32_t x)
{
    const int32_t length = bit_length(x | 1);
    const int32_t mantissa = SHIFT_LEFT_32(x, 31 - length) >> (15 - FVQ_LOG_TABLE_BITS);
    const int32_t entry = (mantissa >> 15) & ((1 << FVQ_LOG_TABLE_BITS) - 1);
    const int32_t below = fvq_log_table[entry];
    return SHIFT_LEFT_32(length - 1, 15) + below + (((fvq_log_table[entry + 1] - below) * (mantissa & 32767)) >> 15);
}

/* Turn a log2 of up to 32 octaves into a natural log. The relative error is under 5e-5. */
FVQ_INLINE int32_t nats_q14(int32_t octaves_q15)
{
    return rescale((octaves_q15 >> 1) * LN2_Q12, 12, NEAREST);
}

/* Return exp(-x) for x >= 0: exact to 2^-16 at x rounded down to the table's step, and 0 at its last step. */
FVQ_INLINE int32_t exp_negative_q15(int32_t x_q14)
{
    return entry_or_zero(fvq_exp_table, (int)(x_q14 >> FVQ_EXP_SHIFT), FVQ_EXP_LAST);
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
   added. */

/* of a filter's power, in squared sample steps: under the rounding noise of 16-bit audio */
#define MEL_FLOOR_LOG2 (-6)

#ifndef FVQ_THUMB1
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
        rising_high = SHIFT_LEFT_32(high, FVQ_MEL_FRACTION) - falling_high;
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

   The powers in `work` are 2^exponent times their value in squared sample steps. The floor is 2^MEL_FLOOR_LOG2. */
FVQ_STAGE void log_mel(const int32_t *work, int32_t exponent, uint16_t *logs)
{
    int32_t sums[FVQ_SUM_WORDS * (FVQ_FILTERS + 2)];
    mel_sums(work, fvq_bin_offsets, fvq_mel_segments, sums);
    const int32_t offset_q15 = SHIFT_LEFT_32(-MEL_FLOOR_LOG2 - FVQ_SUM_FRACTION - exponent, 15);
    int32_t *words = sums;
    uint16_t *out = logs;
    FVQ_KEEP_LOOP for (int turn = 0; turn < FVQ_FILTERS + 1; turn++) {
        words = &words[FVQ_SUM_WORDS];
        const int32_t rounded = rescale(log2_of_sum(words, offset_q15), 5 + FVQ_LOG_DROPPED, FVQ_LOG_ROUNDING);
        out[0] = (uint16_t)SHIFT_LEFT_32(maximum(rounded, 0), FVQ_LOG_DROPPED);
        words = FVQ_CURSOR(words);
        out = FVQ_CURSOR(&out[1]);
    }
    /* the band's sum has no weights, and so no fraction */
    logs[FVQ_FILTERS] = (uint16_t)(logs[FVQ_FILTERS] + (FVQ_MEL_FRACTION << 10));
}

/* ==== Silence =====================================================================================================
   Silence removal: a frame is speech if its level is a margin above the lowest recent level.

   Speech falls to the noise floor every half second or so, while a steady sound stays near its own minimum and so
   counts as silence. Only minima are kept, over two blocks of frames, so a thump or a change of gain is soon
   forgotten.

   A design may also floor each filter's power under a running level. A codec or a denoiser leaves deep holes in the
   spectrum, which would otherwise outweigh the voice in the cepstra. */

/* the highest UQ6.10 level */
#define LOUDEST 65535

/* Move the running level toward the frame's, and raise every filter to FVQ_FLOOR_DEPTH under it. */
FVQ_STAGE void floor_filters(fvq_silence_state *state, uint16_t *logs)
{
    const int32_t step = logs[FVQ_FILTERS] - state->running;
    state->running += state->running == 0 ? step : (step * (step > 0 ? FVQ_FLOOR_RISE : FVQ_FLOOR_FALL)) >> 8;
    const int32_t lowest = state->running - FVQ_FLOOR_DEPTH;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_FILTERS; i++) {
        logs[i] = (uint16_t)maximum(logs[i], lowest);
    }
}

/* Return level > margin + the lowest level of this block and the one before. Levels are UQ6.10 octaves. */
FVQ_STAGE int is_speech(fvq_silence_state *state, int32_t level)
{
    const int32_t depth = LOUDEST - maximum(level, FVQ_QUIETEST_LEVEL);
    state->deepest = maximum(state->deepest, depth);
    const int speech = depth + FVQ_SILENCE_MARGIN < maximum(state->deepest, state->deepest_before);
    state->age += 1;
    if (state->age == FVQ_SILENCE_BLOCK) {
        state->deepest_before = state->deepest;
        state->deepest = 0;
        state->age = 0;
    }
    return speech;
}

/* ==== Cepstrum ====================================================================================================
   The DCT from log powers (UQ6.10 octaves) to cepstra (Q7.8 nats), with any PCA folded into its table.

       c[k] = ln(2) sqrt(2 / filters) sum(logs[i] cos(pi k (i + 1/2) / filters)),  k from 1

   The cosines are symmetric or antisymmetric about the middle filter, so odd orders need only the differences of
   mirrored filters, and even orders only their sums. Each row over the sums adds up to zero, so the input's level
   changes nothing. */

/* Return one cepstrum, Q7.8. Partial sums may wrap, since the whole is known to fit. */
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

/* Write the cepstra of a frame's logs, which end with its level. */
FVQ_STAGE void cepstrum(const uint16_t *logs, int16_t *cepstra)
{
    const int half = FVQ_FILTERS >> (1 + FVQ_DCT_PAIRS);
    const int last = FVQ_FILTERS - 1;
    int32_t folded[FVQ_FILTERS >> FVQ_DCT_PAIRS];
    FVQ_UNROLL_BY(3) for (int i = 0; i < half; i++) {
        const int32_t low = logs[i];
        const int32_t high = logs[last - i];
        folded[i] = low - high;
        folded[half + i] = low + high;
    }
    FVQ_KEEP_LOOP for (int parity = 0; parity < 2; parity++) {
        int32_t *inputs = &folded[parity * ((FVQ_FILTERS - FVQ_DCT_TERMS) >> FVQ_DCT_PAIRS)];
        FVQ_KEEP_LOOP for (int order = parity; order < FVQ_STATICS; order += 2) {
            cepstra[order] = (int16_t)project(inputs, order);
        }
    }
}

/* ==== Features ====================================================================================================
   Features: from cepstra (Q7.8 nats) to the vectors that models see (Q2.5 standard deviations).

   The steps are deltas, scaling by the background's mean and deviation, removal of a running mean, and narrowing. */

/* (cepstrum - centre) * gain, shifted by this, is in Q9 standard deviations */
#define GAIN_FRACTION 10

/* Return z as a Q2.5 feature, which spans 4 standard deviations each way, with FVQ_FEATURE_BITS significant bits. */
FVQ_INLINE int32_t narrowed(int32_t z_q9)
{
    const int32_t rounded = rescale(z_q9, 4 + FVQ_FEATURE_DROPPED, FVQ_FEATURE_ROUNDING);
    return SHIFT_LEFT_32(saturate(rounded, FVQ_FEATURE_BITS), FVQ_FEATURE_DROPPED);
}

/* Return z = (c - centre) * gain in Q9 standard deviations, floored. It needs up to 22 bits. */
FVQ_INLINE int32_t standardised_q9(const int16_t *scaling, const int16_t *vector, int i)
{
    return ((vector[i] - scaling[2 * i]) * scaling[2 * i + 1]) >> GAIN_FRACTION;
}

/* Turn a frame of speech into Q2.5 features. `scaling` holds a centre and a gain for each dimension.

   For cepstra, the running mean r += (z - r) / 2^FVQ_RUNNING_SHIFT, in Q17, and then z -= r * FVQ_MEAN_EIGHTHS / 8. */
FVQ_STAGE void normalise(const int16_t *scaling, int32_t *running_q17, const int16_t *vector, int8_t *features)
{
    FVQ_UNROLL_BY(4) for (int i = 0; i < FVQ_STATICS; i++) {
        int32_t z_q9 = standardised_q9(scaling, vector, i);
        running_q17[i] += (SHIFT_LEFT_32(saturate(z_q9, 16), 8) - running_q17[i]) >> FVQ_RUNNING_SHIFT;
        z_q9 -= (running_q17[i] * FVQ_MEAN_EIGHTHS) >> 11;
        features[i] = (int8_t)narrowed(z_q9);
    }
}

/* ==== Attempts ====================================================================================================
   Attempts: a stream is cut into stretches of talk, and each stretch gets one decision.

   People pause as they talk, so a short pause ends an attempt only once it has enough talk for a decision and has
   lasted three times that long. Talk is the frames of speech and the brief gaps between them, which makes its length
   much the same in noise as in quiet. */

/* frames; the count stops here */
#define MOST_TALK 32767
/* frames of pause that one frame of talk takes back, so that clicks cannot hold an attempt open */
#define PAUSE_UNDONE 4

/* Let one frame pass, and say whether it ends the attempt. The caller then reads `talk` and zeros the state. */
FVQ_STAGE int ends_attempt(fvq_attempt_state *state, int32_t level, int speech)
{
    const int settled = state->talk >= FVQ_LEAST_TALK && state->age == FVQ_LEAST_AGE;
    if (speech && !(settled && level + FVQ_FAINT_LEVEL < state->level)) {
        state->level = state->talk == 0 ? level : state->level + ((level - state->level) >> FVQ_LEVEL_SHIFT);
        state->talk = minimum(state->talk + 1 + (state->gap <= FVQ_BRIEF_GAP ? state->gap : 0), MOST_TALK);
        state->gap = 0;
        state->pause = maximum(state->pause - PAUSE_UNDONE, 0);
    } else if (state->talk > 0) {
        state->gap += 1;
        state->pause += 1;
    }
    state->age += state->talk > 0 && state->age < FVQ_LEAST_AGE ? 1 : 0;
    return state->pause >= (settled ? FVQ_SHORT_PAUSE : FVQ_LONG_PAUSE);
}

/* ==== Moments =====================================================================================================
   One Gaussian with a full covariance, of the cepstra in an attempt or an enrolment.

   Comparing two of them needs no background. A smooth filter that both recordings share only moves their two means
   alike, so it hardly changes their divergence and distance, as it does a score.

   Both of these have a row for each cepstrum, and keep only a lower triangle:

       moments    the frames, and then the rows: a cepstrum's sum, and the sums of its products with the cepstra up to
                  itself, padded to an even number. Each cepstrum is in quarters of the background's standard deviation.
                  In a short window two rows share their words, and so their multiplies.
       Gaussian   a cepstrum's mean, and then its covariances, in Q5.10 and two to a word. */

/* added to every variance, so that a second of speech gives a covariance that has an inverse */
#define RIDGE_Q24 0x100000

/* Add a frame's cepstra, from which no running mean has been subtracted. */
FVQ_STAGE void add_frame(int32_t *moments, const int16_t *scaling, const int16_t *cepstra)
{
    if (moments[0] == FVQ_WINDOW_FRAMES) {
        FVQ_KEEP_LOOP for (int word = 0; word < FVQ_MOMENT_WORDS; word++) {
            /* Clearing the lowest bit of the high sum keeps it from falling into the low one. */
            const int32_t odd = (moments[word] + 32768) & 65536;
            moments[word] = (moments[word] - odd) >> 1;
        }
    }
    moments[0] += 1;
    int32_t z_q2[FVQ_STATICS + (FVQ_STATICS & 1)];
    const int16_t *centre_and_gain = scaling;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        z_q2[i] = saturate(rescale(standardised_q9(centre_and_gain, &cepstra[i], 0), 7, NEAREST), 5);
        centre_and_gain = FVQ_CURSOR(&centre_and_gain[2]);
    }
    int32_t *row = &moments[1];
    FVQ_KEEP_LOOP for (int step = 0; step < ((FVQ_STATICS + FVQ_PAIRED_SUMS) >> FVQ_PAIRED_SUMS); step++) {
        const int i = SHIFT_LEFT_32(step, FVQ_PAIRED_SUMS);
        const int32_t factor = z_q2[i] + SHIFT_LEFT_32(z_q2[i + 1], 16);
        row[0] += SHIFT_LEFT_32(factor, 2);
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

FVQ_STAGE int32_t log2_q8(int32_t x)
{
    return log2_q15(x) >> 7;
}

/* Divide toward zero, up to 32767, by a count under 2^15. It keeps the C library's division out of a verifier.

   The quotient's bits enter the low end of the word as the remainder moves up. A count of zero gives zero. */
FVQ_STAGE int32_t mean_of(int32_t total, int32_t count)
{
    const int32_t divisor = SHIFT_LEFT_32(count, 15);
    int32_t both = minimum(absolute(total), divisor - 1);
    FVQ_KEEP_LOOP for (int turn = 0; turn < 15; turn++) {
        both = SHIFT_LEFT_32(both, 1);
        if (both >= divisor) {
            both -= divisor - 1;
        }
    }
    return total < 0 ? -(both & 32767) : both & 32767;
}

FVQ_STAGE void fit_gaussian(const int32_t *moments, int32_t *gaussian)
{
    int16_t means_q10[FVQ_STATICS + 1];
    const int32_t *row = &moments[1];
    int place = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        FVQ_KEEP_LOOP for (int j = 0; j < i + 2; j++) {
            int32_t total = row[j];
            /* A negative sum in the low half of a word has borrowed from the high half. */
            total = (i & 1) != 0 ? (total + 32768) >> 16 : (int16_t)total;
            int32_t value = mean_of(SHIFT_LEFT_32(total, 6), moments[0]);
            if (j == 0) {
                means_q10[i + 1] = (int16_t)value;
            } else {
                value -= (means_q10[i + 1] * means_q10[j]) >> 10;
            }
            gaussian[place >> 1] = (place & 1) != 0 ? pair(gaussian[place >> 1], value) : value & 65535;
            place += 1;
        }
        if ((i & 1) != 0) {
            row = &row[2 + (i | 1)];
        }
    }
}

/* Return where row i of a Cholesky factor is kept, without its diagonal.

   Columns are found in turn, and row i is last read for column i. So each row of the upper half is kept at the end
   of one in the lower half, which is not filled until later. */
FVQ_STAGE int row_start(int i)
{
    const int upper = FVQ_STATICS >> 1;
    const int lower = (FVQ_STATICS + 1) >> 1;
    const int offset = i <= upper ? lower : 0;
    return (((i + offset) * (i + offset - 1)) >> 1) + offset - ((upper * (upper + 1)) >> 1);
}

/* It wraps only for a stored matrix that is no covariance. */
FVQ_INLINE int32_t less_products(int32_t start, const int16_t *a, const int16_t *b, int count)
{
    int32_t total = start;
    FVQ_KEEP_LOOP for (int k = 0; k < count; k++) {
        total = wrapping_mac(total, -a[k], b[k]);
    }
    return total;
}

FVQ_STAGE int32_t entry_q10(const int32_t *gaussian, int place)
{
    return (int16_t)(gaussian[place >> 1] >> SHIFT_LEFT_32(place & 1, 4));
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

/* Pool two covariances, three to one, and factor the result by Cholesky's method.

   Write the log2 of its determinant, and return the squared Mahalanobis distance between the two means, Q12. Their
   gap is treated as one more row of the matrix, so that row of the factor is the whitened gap, Q10. */
FVQ_STAGE int32_t pool(const int32_t *enrolled, const int32_t *heard, int32_t *volume_q8)
{
    int16_t factor_q12[FVQ_FACTOR_ENTRIES];
    int32_t distance_q12 = 0;
    volume_q8[0] = -(24 << 8) * FVQ_STATICS;
    FVQ_KEEP_LOOP for (int j = 0; j < FVQ_STATICS; j++) {
        int16_t *pivot_row = &factor_q12[row_start(j)];
        int32_t reciprocal_q12 = 0;
        int32_t most = 0;
        int32_t entry = 0;
        FVQ_KEEP_LOOP for (int i = j; i < FVQ_STATICS + 1; i++) {
            int16_t *row = &factor_q12[row_start(i)];
            const int is_gap = i == FVQ_STATICS;
            const int place = is_gap ? (j * (j + 3)) >> 1 : ((i * (i + 3)) >> 1) + 1 + j;
            const int32_t pooled = entry_q10(heard, place) + (is_gap ? -1 : 3) * entry_q10(enrolled, place);
            const int32_t rest = less_products(SHIFT_LEFT_32(pooled, 12), row, pivot_row, j);
            if (i == j) {
                const int32_t pivot_q24 = clamp(rest, 0, 1 << 29) + RIDGE_Q24;
                const int32_t root = root_q12(pivot_q24);
                reciprocal_q12 = mean_of(1 << 24, root);
                most = SHIFT_LEFT_32(root, 3) - 1;
                volume_q8[0] += log2_q8(pivot_q24);
            } else {
                /* The limit keeps the quotient within 16 bits. */
                entry = (clamp(rest >> 12, -most, most) * reciprocal_q12) >> 12;
                row[j] = (int16_t)entry;
            }
        }
        distance_q12 += (entry * entry) >> 8;
    }
    return distance_q12;
}

/* Make a Gaussian that of its own frames and some new ones. The gap between their means adds to the covariance. */
FVQ_STAGE void merge_gaussian(int32_t *gaussian, const int32_t *new, int32_t new_frames, int32_t all_frames)
{
    int32_t gaps_q10[FVQ_STATICS + 1];
    const int32_t share_q14 = divide(SHIFT_LEFT_32(new_frames, 14), all_frames);
    const int32_t both_q14 = (share_q14 * (16384 - share_q14)) >> 14;
    int place = 0;
    FVQ_KEEP_LOOP for (int i = 1; i < FVQ_STATICS + 1; i++) {
        FVQ_KEEP_LOOP for (int j = 0; j < i + 1; j++) {
            const int32_t word = gaussian[place >> 1];
            const int32_t old = entry_q10(gaussian, place);
            const int32_t gap = entry_q10(new, place) - old;
            int32_t change_q24 = gap * share_q14;
            if (j == 0) {
                gaps_q10[i] = saturate(gap, 14);
            } else {
                change_q24 += ((gaps_q10[i] * gaps_q10[j]) >> 10) * both_q14;
            }
            const int32_t value = saturate(old + rescale(change_q24, 14, NEAREST), 16);
            gaussian[place >> 1] = (place & 1) != 0 ? pair(word, value) : pair(value, word >> 16);
            place += 1;
        }
    }
}

/* ==== Window ======================================================================================================
   The window: sums over an attempt's latest speech, from which a decision is made.

   The sums of five scalars are in a ring of blocks, so that on a long attempt the oldest speech is forgotten whole
   and no sum grows. After the ring come an HMM's paths, the count of the background's components that were visited
   and a bit for each, and the cepstra's moments. */

/* the places of a block's scalars; this one counts its frames */
#define BLOCK_FRAMES 0
/* Q7.8 nats */
#define BLOCK_RATIO 1
/* the background's, Q9.6 nats */
#define BLOCK_COST 2
/* how far the level is above the loudest filter, UQ6.10 octaves */
#define BLOCK_SPREAD 3
/* how far the level moved since the frame before, UQ6.10 octaves */
#define BLOCK_FLUX 4
#define BLOCK_SCALARS 5
/* four octaves */
#define MOST_FLUX 4096
/* a UQ6.10 log2 times this is in eighths of a nat, Q16 */
#define EIGHTHS_OF_A_NAT 355
/* eighths of a nat */
#define WORST_MISS 12

/* Keep, for each lag, a leaky sum of how far the level is from what it was that long ago. A loop has a low one. */
FVQ_STAGE void note_loudness(uint8_t *loudness, uint16_t *misses, int32_t level, int speech)
{
    const int32_t now = ((level * EIGHTHS_OF_A_NAT) >> 16) & 255;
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
        miss[0] = (uint16_t)(miss[0] + (SHIFT_LEFT_32(minimum(absolute(wrap(now - older, 8)), WORST_MISS), 4) - (miss[0]
                >> 6)));
        carried = older;
        past = FVQ_CURSOR(&past[1]);
        miss = FVQ_CURSOR(&miss[1]);
    }
}

/* Let one frame pass, and say whether it is to be scored. */
FVQ_STAGE int note_frame(fvq_window_state *state, uint8_t *loudness, uint16_t *misses, int32_t level, int speech)
{
    state->flux = minimum(absolute(level - state->level), MOST_FLUX);
    state->level = level;
    state->pause = speech ? 0 : minimum(state->pause + 1, FVQ_LONGEST_PAUSE);
    if (state->pause < FVQ_LONGEST_PAUSE) {
        note_loudness(loudness, misses, level, speech);
    }
    return speech;
}

/* Forget the oldest block. A pass-phrase cannot lose its start, so then the whole window is forgotten. */
FVQ_INLINE void open_block(fvq_window_state *state, int32_t *sums)
{
    state->block = (state->block + 1) & (FVQ_BLOCKS - 1);
    const int first = (int)state->block * BLOCK_SCALARS;
    FVQ_KEEP_LOOP for (int word = 0; word < BLOCK_SCALARS; word++) {
        sums[first + word] = 0;
    }
}

/* Add a scored frame, given the background's cost and likeliest component, and a ratio for each state. */
FVQ_STAGE void note_score(fvq_window_state *state, int32_t *sums, const int16_t *scaling, const uint16_t *logs,
        const int16_t *cepstra, int32_t cost_q14, int best, const int16_t *ratios)
{
    if (sums[(int)state->block * BLOCK_SCALARS + BLOCK_FRAMES] == FVQ_BLOCK_FRAMES) {
        open_block(state, sums);
    }
    int32_t *block = &sums[(int)state->block * BLOCK_SCALARS];
    int32_t *visits = &sums[FVQ_FIRST_VISIT + 1 + (best >> 4)];
    int32_t loudest = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_FILTERS; i++) {
        loudest = maximum(loudest, logs[i]);
    }
    block[BLOCK_FRAMES] += 1;
    block[BLOCK_RATIO] += ratios[0];
    block[BLOCK_COST] += saturate(cost_q14 >> 8, 16);
    block[BLOCK_SPREAD] += logs[FVQ_FILTERS] - loudest;
    block[BLOCK_FLUX] += state->flux;
    sums[FVQ_FIRST_VISIT] += 1 - ((visits[0] >> (best & 15)) & 1);
    visits[0] |= 1 << (best & 15);
    add_frame(&sums[FVQ_FIRST_MOMENT], scaling, cepstra);
}

FVQ_STAGE int32_t window_sum(const int32_t *sums, int place)
{
    int32_t total = 0;
    FVQ_KEEP_LOOP for (int block = 0; block < FVQ_BLOCKS; block++) {
        total += sums[block * BLOCK_SCALARS + place];
    }
    return total;
}

/* Return the window's summed ratio. A pass-phrase takes it along the best path, which needs a frame a state. */
FVQ_INLINE int32_t total_ratio_q8(const int32_t *sums)
{
    return window_sum(sums, BLOCK_RATIO);
}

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
       CODEBOOK   a word of four Q2.5 means; a is the same for all, and c is zero */

/* components */
#define GROUP 4
/* Q18; features are scaled so that the background has this variance */
#define UNIT_VARIANCE 0x40000
/* a x + b fits 16 bits if a (|mean_q9| + 1024) is at most this */
#define PRECISION_LIMIT 0x3fff0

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
            const int32_t *words = &group[GROUP + FVQ_LAYOUT * i];
            int32_t a = byte_of(words[1], member);
            int32_t b = SHIFT_LEFT_32(wrap(byte_of(words[0], member), 8), 1);
            b *= a;
            a = words[member] & 65535;
            b = words[member] >> 16;
            if (a == 0 || SHIFT_LEFT_32(a, 7) + absolute(b) > 32767 || absolute(b) > SHIFT_LEFT_32(a, 8) + 1) {
                return 0;
            }
        }
    }
    return 1;
}

/* Return b 2^16 + a for one dimension of one member of the group at `start`. */
FVQ_INLINE int32_t coefficients(const int32_t *model, int start, int member, int i)
{
    const int word = start + GROUP + FVQ_LAYOUT * i;
    return model[word + member];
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
    const int32_t mean_q9 = SHIFT_LEFT_32(saturate(rescale(exact_mean_q9, FVQ_MEAN_DROPPED, NEAREST), FVQ_MEAN_BITS),
            FVQ_MEAN_DROPPED);
    int32_t *words = &group[GROUP + FVQ_LAYOUT * i];
    const int32_t limit = divide_unsigned(PRECISION_LIMIT, absolute(mean_q9) + 1024) >> FVQ_PRECISION_DROPPED;
    const int32_t steps = divide((8 * UNIT_VARIANCE) >> FVQ_PRECISION_DROPPED, maximum(variance_q18,
            FVQ_VARIANCE_FLOOR));
    const int32_t a = SHIFT_LEFT_32(clamp(steps, 1, limit), FVQ_PRECISION_DROPPED);
    words[member] = SHIFT_LEFT_32(rescale(-a * mean_q9, 3, NEAREST), 16) + a;
}

/* Return c without the weight's part: sum(b^2 / a - ln(a)) / 2, in Q14 nats. */
FVQ_HELPER int32_t shape_cost(const int32_t *group, int member)
{
    int32_t total = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        const int32_t word = coefficients(group, 0, member, i);
        const int32_t a = word & 255;
        const int32_t b = word >> 16;
        total += divide(b * b, SHIFT_LEFT_32(a, 2)) - (nats_q14(log2_q15(a) - (3 << 15)) >> 1);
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
    return SHIFT_LEFT_64(squares, 8) - mean_q9 * (SHIFT_LEFT_64(total, 5) - (int64_t)mean_q9 * weight);
}

/* Return the mean that is stored, -b / a, in Q2.9. */
FVQ_HELPER int32_t mean_q9_of(const int32_t *group, int member, int i)
{
    const int32_t word = coefficients(group, 0, member, i);
    return divide(SHIFT_LEFT_32(-(word >> 16), 3), word & 255);
}

/* ==== Stored ======================================================================================================
   A speaker's model as the device keeps it in flash: little-endian words of a header, the profile and the mixtures. */

/* x^2 is at most 2^14, so this many fit a tally */
#define MOST_ADAPTED_FRAMES 0x1ffff
#define PROFILE_SUMMARY 3
#define SIGNATURE 0
#define FINGERPRINT 1
#define CHECKSUM 2
#define HEADER_WORDS 3
/* "FVQ", then the layout's version */
#define SIGNATURE_2 0x2515646
/* 0xEDB88320, as in zlib */
#define CRC_POLYNOMIAL (-0x12477ce0)
/* as in FNV-1a */
#define HASH_PRIME 0x1000193
#define VALID 0
#define FOREIGN 1
#define OTHER_BACKGROUND 2
#define DAMAGED 3
/* scored frames */
#define FRAMES 9
/* as kernels/moments.py lays it out */
#define GAUSSIAN 12

/* Return the CRC-32 of the words' little-endian bytes. */
FVQ_STAGE int32_t checksum(const int32_t *words, int count)
{
    int32_t crc = -1;
    FVQ_KEEP_LOOP for (int word = 0; word < count; word++) {
        crc ^= words[word];
        FVQ_KEEP_LOOP for (int turn = 0; turn < 32; turn++) {
            crc = ((crc >> 1) & 0x7fffffff) ^ ((crc & 1) != 0 ? CRC_POLYNOMIAL : 0);
        }
    }
    return crc ^ -1;
}

/* Return VALID, or what is wrong with a stored model. A valid one cannot make a kernel overflow. */
FVQ_STAGE int32_t examine(const int32_t *model, int32_t fingerprint)
{
    const int32_t *summary = &model[HEADER_WORDS + PROFILE_SUMMARY];
    if (model[SIGNATURE] != SIGNATURE_2) {
        return FOREIGN;
    }
    if (model[FINGERPRINT] != fingerprint) {
        return OTHER_BACKGROUND;
    }
    if (model[CHECKSUM] != checksum(&model[HEADER_WORDS], FVQ_MODEL_WORDS - HEADER_WORDS)) {
        return DAMAGED;
    }
    FVQ_KEEP_LOOP for (int i = 0; i < GAUSSIAN; i++) {
        if ((magnitude(summary[i]) >> 25) != 0) {
            return DAMAGED;
        }
    }
    if (summary[FRAMES] < 0 || summary[FRAMES] > MOST_ADAPTED_FRAMES) {
        return DAMAGED;
    }
    FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
        const int32_t *mixture = &model[FVQ_FIRST_MIXTURE_WORD + state * FVQ_STATE_WORDS];
        if (!is_safe_to_score(mixture, FVQ_SPEAKER_COMPONENTS)) {
            return DAMAGED;
        }
    }
    return VALID;
}

/* Return a hash that any change of one word alters. It is cheap enough to check a model at every decision. */
FVQ_STAGE int32_t quick_hash(const int32_t *model)
{
    int32_t value = 0;
    FVQ_KEEP_LOOP for (int word = 0; word < FVQ_MODEL_WORDS; word++) {
        value = wrapping_mac(model[word], value ^ ((value >> 16) & 65535), HASH_PRIME);
    }
    return value;
}

FVQ_STAGE void seal(int32_t *model, int32_t fingerprint)
{
    model[SIGNATURE] = SIGNATURE_2;
    model[FINGERPRINT] = fingerprint;
    model[CHECKSUM] = checksum(&model[HEADER_WORDS], FVQ_MODEL_WORDS - HEADER_WORDS);
}

/* ==== Summary =====================================================================================================
   A summary: the means of a window, or of a whole enrolment, in the form that the decision reads.

   Its first nine words are inputs of the networks, in Q8. A size is log2(1/64 + a squared length). */

/* log2 of the frames */
#define LENGTH 0
/* the size of a frame's distance from the mean cepstra */
#define VARIANCE 1
/* the size of the mean cepstra */
#define CEPSTRA_SIZE 2
/* a sixteenth of the volume: low where the sound varies in few ways */
#define ENTROPY 3
/* the background's mean cost, in units of 4 nats */
#define COST 4
/* octaves by which the level is above the loudest filter: low for a tone, high for flat noise */
#define SPREAD 5
/* octaves that the level moves from frame to frame */
#define FLUX 6
/* the share of the background's components that were the likeliest for some frame */
#define VISITED 7
/* the least miss of any lag over the mean miss: low for a loop */
#define REPETITION 8
/* the squared length of the mean cepstra, Q12; in an enrolment, the mean of that over its segments */
#define MEAN_ENERGY 10
/* log2 of the covariance's determinant, Q8 */
#define VOLUME 11

FVQ_STAGE int32_t size_q8(int32_t squared_q12)
{
    return log2_q8(maximum(squared_q12, 0) + 64) - (12 << 8);
}

/* Fill the words that follow from the frames and the Gaussian, and return the squared length of its mean. */
FVQ_STAGE int32_t derive_inputs(int32_t *summary)
{
    int32_t *gaussian = &summary[GAUSSIAN];
    int place = 0;
    int32_t mean_energy = 0;
    int32_t variance_q10 = 0;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_STATICS; i++) {
        const int32_t mean_q10 = entry_q10(gaussian, place);
        mean_energy += (mean_q10 * mean_q10) >> 8;
        variance_q10 += entry_q10(gaussian, place + i + 1);
        place += i + 2;
    }
    pool(gaussian, gaussian, &summary[VOLUME]);
    summary[LENGTH] = log2_q8(summary[FRAMES]);
    summary[VARIANCE] = size_q8(SHIFT_LEFT_32(variance_q10, 2));
    summary[CEPSTRA_SIZE] = size_q8(mean_energy);
    summary[ENTROPY] = summary[VOLUME] >> 4;
    return mean_energy;
}

FVQ_STAGE void summarise(const int32_t *sums, const uint16_t *misses, int32_t *summary)
{
    const int32_t frames = window_sum(sums, BLOCK_FRAMES);
    const int lags = FVQ_LAST_LAG - FVQ_FIRST_LAG + 1;
    int32_t least = misses[0];
    int32_t all_misses = misses[0];
    FVQ_KEEP_LOOP for (int lag = 1; lag < lags; lag++) {
        least = minimum(least, misses[lag]);
        all_misses += misses[lag];
    }
    summary[COST] = mean_of(window_sum(sums, BLOCK_COST), frames);
    summary[SPREAD] = mean_of(window_sum(sums, BLOCK_SPREAD), frames) >> 2;
    summary[FLUX] = mean_of(window_sum(sums, BLOCK_FLUX), frames) >> 2;
    summary[VISITED] = mean_of(SHIFT_LEFT_32(sums[FVQ_FIRST_VISIT], 8), FVQ_BACKGROUND_COMPONENTS);
    summary[REPETITION] = mean_of(SHIFT_LEFT_32(least, 8), mean_of(all_misses, lags));
    summary[FRAMES] = frames;
    fit_gaussian(&sums[FVQ_FIRST_MOMENT], &summary[GAUSSIAN]);
    const int32_t mean_energy = derive_inputs(summary);
    summary[MEAN_ENERGY] = mean_energy;
}

/* ==== Decision ====================================================================================================
   The decision: two small networks that `train` fits, and a threshold for the false-accept rate that was asked for.

   An impostor shares the owner's microphone, room and noise, and a model learns those along with the voice. How high
   a stranger scores therefore differs by whole nats from place to place, and no fixed threshold on the score can
   serve. The owner network reads the score beside summaries of the enrolment and of the attempt, and how far apart
   their two Gaussians lie. It gives the log-odds that the owner is talking. The speech network reads the attempt's
   summary alone, and says whether it is speech at all.

   A network has one layer of rectifiers. Values are Q8 and limited to 14 bits; weights are Q6.9. Each rectifier has
   a row of weights: one for the constant 1, then one for each input. The output's row has one for each rectifier
   after those. */

#define ACCEPT 0
#define REJECT 1
#define TOO_LITTLE_SPEECH 3
#define NO_REASON 0
#define OTHER_VOICE 1
#define TOO_SHORT 2
#define NOT_SPEECH 3
#define MOST_VALUE 8191
#define WEIGHT_FRACTION 9
#define SPEECH_INPUTS 9
#define SPEECH_UNITS 8
#define OWNER_UNITS 16
/* the places of the owner network's inputs; this one is the mean ratio in nats */
#define SCORE 0
/* the attempt's summary, up to its cost */
#define OF_ATTEMPT 1
/* the profile, up to its summary's cost */
#define OF_PROFILE 6
/* The size of the pooled covariance's volume less the two sides' own, which is zero if their covariances are equal. */
#define DIVERGENCE 14
/* the size of the gap between the mean cepstra, in units of that covariance */
#define DISTANCE 15
#define OWNER_INPUTS 16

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

FVQ_INLINE void owner_inputs(const int32_t *profile, const int32_t *summary, int32_t score_q8, int32_t *inputs)
{
    const int32_t *enrolled = &profile[PROFILE_SUMMARY];
    inputs[SCORE] = score_q8;
    FVQ_KEEP_LOOP for (int i = 0; i < COST + 1; i++) {
        inputs[OF_ATTEMPT + i] = summary[i];
    }
    FVQ_KEEP_LOOP for (int i = 0; i < PROFILE_SUMMARY + COST + 1; i++) {
        inputs[OF_PROFILE + i] = profile[i];
    }
    const int32_t distance_q12 = pool(&enrolled[GAUSSIAN], &summary[GAUSSIAN], &inputs[DIVERGENCE]);
    inputs[DIVERGENCE] = size_q8(SHIFT_LEFT_32(4 * inputs[DIVERGENCE] - 3 * enrolled[VOLUME] - summary[VOLUME], 2));
    inputs[DISTANCE] = size_q8(distance_q12);
}

/* Return a row's bias plus its weights times the limited values, in Q17. */
FVQ_STAGE int32_t weighted_sum(const int16_t *weights, const int32_t *values, int count)
{
    int32_t total = SHIFT_LEFT_32(weights[0], 8);
    FVQ_KEEP_LOOP for (int i = 0; i < count; i++) {
        total += weights[1 + i] * clamp(values[i], -MOST_VALUE, MOST_VALUE);
    }
    return total;
}

/* Return a network's output for its input `values`. */
FVQ_STAGE int32_t network_q8(const int16_t *weights, const int32_t *values, int inputs, int units)
{
    const int16_t *output = &weights[units * (1 + inputs)];
    int32_t total = weighted_sum(output, values, inputs);
    FVQ_KEEP_LOOP for (int unit = 0; unit < units; unit++) {
        const int32_t unit_q8 = rescale(weighted_sum(&weights[unit * (1 + inputs)], values, inputs), WEIGHT_FRACTION,
                NEAREST);
        total += output[1 + inputs + unit] * clamp(unit_q8, 0, MOST_VALUE);
    }
    return rescale(total, WEIGHT_FRACTION, NEAREST);
}

/* Decide on an attempt, given its summed ratio and its `hindrance`. An accept needs odds over the threshold. */
FVQ_STAGE void judge(const int32_t *profile, const int32_t *summary, int32_t total_q8, int32_t reason,
        int32_t threshold, fvq_verdict *verdict)
{
    int32_t values[OWNER_INPUTS];
    verdict->frames = summary[FRAMES];
    verdict->total_q8 = total_q8;
    verdict->score_q8 = mean_of(total_q8, summary[FRAMES]);
    verdict->decision = TOO_LITTLE_SPEECH;
    verdict->reason = reason;
    verdict->odds_q8 = 0;
    if (reason == NO_REASON) {
        owner_inputs(profile, summary, verdict->score_q8, values);
        verdict->odds_q8 = network_q8(fvq_owner_network, values, OWNER_INPUTS, OWNER_UNITS);
        verdict->decision = verdict->odds_q8 > threshold ? ACCEPT : REJECT;
        verdict->reason = verdict->decision == ACCEPT ? NO_REASON : OTHER_VOICE;
    }
}

FVQ_INLINE int sounds_like_speech(const int32_t *summary)
{
    return network_q8(fvq_speech_network, summary, SPEECH_INPUTS, SPEECH_UNITS) >= 0;
}

/* Return why no speaker can be accepted on an attempt with `talk` frames of talk, or NO_REASON. */
FVQ_STAGE int32_t hindrance(const int32_t *summary, int32_t talk)
{
    if (talk < FVQ_LEAST_TALK || summary[FRAMES] < FVQ_STATES) {
        return TOO_SHORT;
    }
    return sounds_like_speech(summary) ? NO_REASON : NOT_SPEECH;
}

/* ==== Scoring =====================================================================================================
   Scoring: the cost of a frame under a mixture, and the log-likelihood ratio of a speaker against the background.

   A cost is a negative log-likelihood in Q14 nats. With at most 64 dimensions, a x + b within 16 bits and c within
   2^28, it stays within 2^29. A key is a component's cost, rounded to the nearest 1/32 nat, with the component's
   number in its low 9 bits. The least key therefore gives both the least cost and the component that has it. */

/* a layout's value is its words for each dimension of a group */
#define WIDE 4
/* more than any cost */
#define IMPOSSIBLE 0x40000000
/* 1/32 nat in Q14 */
#define KEY_STEP 512

/* Put a frame's Q2.5 features in the form that every component's cost is computed from. */
FVQ_INLINE void prepare_terms(const int8_t *features, int32_t *terms)
{
    FVQ_UNROLL_BY(4) for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        terms[i] = quadratic_term(features[i]);
    }
}

FVQ_INLINE int32_t cost_of(int32_t key)
{
    return key & -KEY_STEP;
}

/* Return component m's key, given its cost with the bias added. */
FVQ_INLINE int32_t key_of(int32_t cost, int m)
{
    return cost_of(cost) + m;
}

#ifndef FVQ_THUMB1
/* Write the keys of a WIDE group, whose first member is component m. Return the least of them and `least`. */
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
        words = &words[WIDE];
        const int32_t term = x[0];
        x = &x[1];
        words = FVQ_CURSOR(words);
        x = FVQ_CURSOR(x);
        cost_0 = quadratic(cost_0, words[0], term);
        cost_1 = quadratic(cost_1, words[1], term);
        cost_2 = quadratic(cost_2, words[2], term);
        cost_3 = quadratic(cost_3, words[3], term);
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

/* Return the key of c + sum(a x^2 + b x). A codebook's cost is sum((x - mean)^2) / 2. */
FVQ_STAGE int32_t component_key(const int32_t *terms, const int32_t *model, int m, int32_t bias)
{
    const int start = (m >> 2) * FVQ_GROUP_WORDS;
    const int member = m & 3;
    int32_t cost = 0;
    cost = model[start + member] + bias;
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        cost = quadratic(cost, coefficients(model, start, member, i), terms[i]);
    }
    return key_of(cost, m);
}

/* Return what is added to every c: half a key's step, to round to the nearest, and what `quadratic` leaves out. */
FVQ_INLINE int32_t cost_bias(const int32_t *terms)
{
    int32_t total = KEY_STEP >> 1;
    FVQ_UNROLL_BY(64) for (int i = 0; i < FVQ_DIMENSIONS; i++) {
        total += quadratic_shortfall(terms[i]);
    }
    return total;
}

/* Write every component's key, and return the least. */
FVQ_STAGE int32_t component_keys(const int32_t *terms, const int32_t *model, int components, int32_t *keys)
{
    int32_t least = IMPOSSIBLE;
    const int32_t bias = cost_bias(terms);
    const int grouped = SHIFT_LEFT_32(components >> 2, 2);
    const int32_t *group = model;
    FVQ_KEEP_LOOP for (int m = 0; m < grouped; m += GROUP) {
        least = group_keys(group, terms, bias, &keys[m], m, least);
        group = FVQ_CURSOR(&group[FVQ_GROUP_WORDS]);
    }
    FVQ_KEEP_LOOP for (int m = grouped; m < components; m++) {
        keys[m] = component_key(terms, model, m, bias);
        least = minimum(least, keys[m]);
    }
    return least;
}

/* Return the least key above `after`. No two keys are equal. */
FVQ_STAGE int32_t next_key(const int32_t *keys, int count, int32_t after)
{
    int32_t least = IMPOSSIBLE;
    FVQ_KEEP_LOOP for (int m = 0; m < count; m++) {
        least = minimum(least, keys[m] > after ? keys[m] : IMPOSSIBLE);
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
    picks[0] = least & (KEY_STEP - 1);
    int32_t few[FVQ_PICK_COUNT];
    few[0] = least;
    FVQ_KEEP_LOOP for (int rank = 1; rank < FVQ_BEST_FEW; rank++) {
        few[rank] = next_key(keys, count, few[rank - 1]);
        picks[rank] = few[rank] & (KEY_STEP - 1);
    }
    return cost_of_few(few, least);
}

/* Return the background's cost less the speaker's: a frame's log-likelihood ratio, in Q7.8 nats, clamped. */
FVQ_STAGE int32_t ratio_q8(const int32_t *terms, const int32_t *speaker, const int32_t *picks, int32_t background_cost)
{
    int32_t few[FVQ_PICK_COUNT];
    int32_t cost = IMPOSSIBLE;
    const int32_t bias = cost_bias(terms);
    FVQ_KEEP_LOOP for (int rank = 0; rank < FVQ_BEST_FEW; rank++) {
        few[rank] = component_key(terms, speaker, (int)picks[rank], bias);
        cost = minimum(cost, few[rank]);
    }
    cost = cost_of_few(few, cost);
    return clamp(rescale(background_cost - cost, 6, NEAREST), FVQ_LOWEST_RATIO, FVQ_HIGHEST_RATIO);
}

/* ==== Adaptation ==================================================================================================
   MAP adaptation of the background's means and variances, in one pass that keeps no frames.

   Each frame is assigned to the background's likeliest component. A component's tallies are 32-bit words: its count
   of frames n, then sum(x) for each dimension (Q5), then sum(x^2) for each dimension (Q10).

   A second sitting needs to know how many frames each component has had. So log2(1 + frames), in quarter octaves,
   replaces the low six bits of its constant. That moves its cost by under 1/256 nat. */

#define FRAMES_MASK 63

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
    const int32_t quarter_octaves = minimum(log2_q15(1 + frames) >> 13, FRAMES_MASK);
    group[member] += quarter_octaves - (group[member] & FRAMES_MASK);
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
        const int64_t total_q9 = SHIFT_LEFT_64((int64_t)sums[1 + i], 4) + (FVQ_MEAN_RELEVANCE + had) * prior_q9;
        const int32_t mean_q9 = divide(total_q9, sums[0] + FVQ_MEAN_RELEVANCE + had);
        int32_t variance_q18 = UNIT_VARIANCE;
        const int32_t prior_q18 = divide(8 * UNIT_VARIANCE, precision_of(prior, member, i));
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
    return (SHIFT_LEFT_32(4 + (constant & 3), (constant & FRAMES_MASK) >> 2) >> 2) - 1;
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

/* ==== Enrolment ===================================================================================================
   A speaker's profile, which is what the decision knows of an enrolment, and adding a second sitting to a model.

   Enrolment is heard in segments. Each one that sounds like speech is merged into the profile's summary, and its
   frames train the mixture. A profile is three inputs of the decision, in Q8, and then that summary. */

/* the size of the distance of a segment's mean cepstra from the whole enrolment's */
#define DISPERSION 0
/* the mean ratio at the background's means, moved by twice the speaker's centre, in nats */
#define STRANGER_RATIO 1
/* the squared length of that centre, the average of the speaker's means, weighted by precision */
#define CENTRE 2

/* Adapt an earlier mixture, whose every component is worth the frames that it has had.

   An adapted Gaussian has a note of those. Any other component has had its weight's share of the profile's frames. */
FVQ_STAGE void add_sitting(const int32_t *profile, const int32_t *earlier, const int32_t *tallies, int32_t *speaker)
{
    const int components = FVQ_SPEAKER_COMPONENTS;
    const int32_t *summary = &profile[PROFILE_SUMMARY];
    const int32_t frames = summary[FRAMES] * FVQ_FRAME_STEP;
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

/* Make each mean of the profile's summary the mean over its frames and the segment's. */
FVQ_STAGE void merge_segment(int32_t *profile, const int32_t *segment)
{
    int32_t *summary = &profile[PROFILE_SUMMARY];
    const int32_t frames = summary[FRAMES] + segment[FRAMES];
    if (segment[FRAMES] == 0) {
        return;
    }
    FVQ_KEEP_LOOP for (int i = COST; i < MEAN_ENERGY + 1; i++) {
        summary[i] += divide((int64_t)(segment[i] - summary[i]) * segment[FRAMES], frames);
    }
    merge_gaussian(&summary[GAUSSIAN], &segment[GAUSSIAN], segment[FRAMES], frames);
    summary[FRAMES] = minimum(frames, MOST_ADAPTED_FRAMES);
}

/* Return the share of an ample enrolment that `frames` of speech are, floored, and at most 100. */
FVQ_STAGE int32_t progress_percent(int32_t frames, int32_t ample)
{
    return divide_unsigned((int64_t)minimum(frames, ample) * 100, ample);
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
        doubled_q9[i] = SHIFT_LEFT_32(centre_q9, 1);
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
            x[i] = (int8_t)saturate(rescale(moved_q9, 4, NEAREST), 8);
        }
        prepare_terms(x, terms);
        const int32_t cost = mixture_cost(terms, background, FVQ_BACKGROUND_COMPONENTS, picks);
        total_q8 += ratio_q8(terms, speaker, picks, cost);
    }
    return divide(total_q8, FVQ_BACKGROUND_COMPONENTS);
}

/* Fill a profile's inputs, once its segments are merged and the speaker's mixture is trained. */
FVQ_STAGE void finish_profile(const int32_t *background, const int32_t *speaker, int32_t *profile)
{
    int32_t *summary = &profile[PROFILE_SUMMARY];
    int32_t offset_q9[FVQ_DIMENSIONS];
    const int32_t mean_energy = derive_inputs(summary);
    profile[DISPERSION] = size_q8(summary[MEAN_ENERGY] - mean_energy);
    profile[CENTRE] = find_centre(speaker, offset_q9);
    profile[STRANGER_RATIO] = stranger_ratio_q8(background, speaker, offset_q9);
}

#endif
