/* The inner loops of the wide FFT's front end, for the Cortex-M0, M0+ and M23. */
#ifndef FVQ_FRONTEND_THUMB1_H
#define FVQ_FRONTEND_THUMB1_H

#include "fvq_primitives.h"

#if defined(FVQ_THUMB1) && !FVQ_PACKED && !FVQ_LONG_WORDS
#define FVQ_WIDE_THUMB1
#include "fvq_thumb1.h"

#define FVQ_ADD_TO_BOTH(a, b, constant, spare) \
    ".if " FVQ_TEXT(constant) " > 255\n" \
    "ldr " #spare ", =" FVQ_TEXT(constant) "; adds " #a ", " #spare "; adds " #b ", " #spare "\n" \
    ".elseif " FVQ_TEXT(constant) "\n" \
    "adds " #a ", #" FVQ_TEXT(constant) "; adds " #b ", #" FVQ_TEXT(constant) "\n" \
    ".endif\n"

#define FVQ_SHIFT_BOTH(a, b, bits) \
    ".if " FVQ_TEXT(bits) "\n" \
    "asrs " #a ", #" FVQ_TEXT(bits) "; asrs " #b ", #" FVQ_TEXT(bits) "\n" \
    ".endif\n"

/* ---- Pre-emphasis ---- */

#if FVQ_IN_PLACE
#define FVQ_FIRST_INDICES "movs r0, #0; movs r7, #8\n"
#define FVQ_NEXT_SAMPLE(index) "ldrsh r5, [r1, " #index "]\n"
#else
#define FVQ_FIRST_INDICES "movs r7, #0\n"
#define FVQ_NEXT_SAMPLE(index) "ldrsh r5, [r0, r7]; adds r0, #2\n"
#endif

#define FVQ_EMPHASISE(offset, index, sum, below) \
    "muls r5, r2; adds r4, r5, r3\n" \
    FVQ_NEXT_SAMPLE(index) \
    "lsls r6, r5, #5; subs r6, r4; str r6, [r1, #" #offset "]; add " #sum ", r6; bpl 2f; add " #below ", r6; 2:\n"

#define FVQ_EMPHASISE_TWO FVQ_EMPHASISE(0, r0, r8, r10) FVQ_EMPHASISE(8, r7, r11, r12) "adds r1, #16\n"

FVQ_ROUTINE void emphasise_run(
    const int16_t *line FVQ_UNUSED, int32_t *slots FVQ_UNUSED, int count FVQ_UNUSED, int32_t *sums FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "lsls r2, #3; adds r2, r1; mov lr, r2\n" /* lr: the end */
        "ldm r3!, {r4-r7}; mov r8, r4; mov r10, r5; mov r11, r6; mov r12, r7\n" /* the four sums */
        "ldm r3, {r3, r5}; movs r2, #" FVQ_TEXT(FVQ_PREEMPHASIS) "\n" /* r3: the offset; r5: the latest sample */
        FVQ_FIRST_INDICES
        "1:\n"
        FVQ_EMPHASISE_TWO
#if FVQ_UNROLLS && FVQ_WINDOW_LENGTH % 4 == 0
        FVQ_EMPHASISE_TWO
#endif
        "cmp r1, lr; bne 1b\n"
        "ldr r0, [sp]; str r5, [r0, #20]; mov r4, r8; mov r5, r10; mov r6, r11; mov r7, r12; stm r0!, {r4-r7}\n"
        FVQ_LEAVE);
}

/* ---- Silence ---- */

/* Add to (r3, r4) the square of the step from `before` to the sample at r0 + offset. r5 is zero. */
#define FVQ_ADD_STEP(before, now, offset) \
    "ldrsh " #now ", [r0, " #offset "]; subs " #before ", " #now "; muls " #before ", " #before "\n" \
    "adds r3, " #before "; adcs r4, r5\n"

FVQ_ROUTINE int64_t slot_energy(const int32_t *slots FVQ_UNUSED, int32_t before FVQ_UNUSED, int count FVQ_UNUSED)
{
    __asm__(
        ".syntax unified; push {r4-r7, lr}\n"
        "lsls r2, #3; adds r2, r0; mov lr, r2\n" /* lr: the end */
        "movs r3, #0; movs r4, #0; movs r5, #0; movs r6, #8; movs r7, #16\n"
        "1:\n"
        FVQ_ADD_STEP(r1, r2, r5) FVQ_ADD_STEP(r2, r1, r6) FVQ_ADD_STEP(r1, r2, r7) "adds r0, #24\n"
        FVQ_ADD_STEP(r2, r1, r5) FVQ_ADD_STEP(r1, r2, r6) FVQ_ADD_STEP(r2, r1, r7) "adds r0, #24\n"
        FVQ_ADD_STEP(r1, r2, r5) FVQ_ADD_STEP(r2, r1, r6) "adds r0, #16\n"
        "cmp r0, lr; bne 1b\n"
        "movs r0, r3; movs r1, r4; pop {r4-r7, pc}");
}

/* ---- FFT ---- */

/* From a block at r0 and its step in r1. A butterfly loads its slots from e down to a, and stores them from a up.
   It leaves the first slot e in r0 and the end in [sp]. Past a slot, r8 steps up and r12 down. */
#define FVQ_START_BLOCK \
    "lsls r1, #2; lsls r3, r1, #2; adds r3, r0; str r3, [sp]; subs r0, r3, r1\n" \
    "subs r1, #8; mov r8, r1; adds r1, #16; negs r1, r1; mov r12, r1\n"

/* Put in (re, im) the slot at r0 times the twiddle at an offset from r1. */
#define FVQ_TIMES_SLOT(re, im, offset) \
    "ldr " #im ", [r1, #" #offset "]; sxth " #re ", " #im "; asrs " #im ", #16\n" \
    "ldm r0!, {r2, r3}; movs r5, r2; muls r5, " #re "; muls " #re ", r3; muls r3, " #im "; muls " #im ", r2\n" \
    "adds " #im ", " #re "; subs " #re ", r5, r3\n"

/* From slot e at r0 and the twiddles at lr. It ends at slot a, with sum in (r2, r3), gap in (r6, r7), a + turned in
   (r4, r5), and in (r10, r11) a - turned or turned - a, as `difference` orders the registers. */
#define FVQ_BUTTERFLY(to_previous_slot, half, difference) \
    "mov r1, lr\n" \
    FVQ_TIMES_SLOT(r6, r7, 8) /* w^3 e */ \
    to_previous_slot "\n" \
    FVQ_TIMES_SLOT(r1, r4, 4) /* turned = w^2 c */ \
    FVQ_ADD_TO_BOTH(r1, r4, FVQ_TWIDDLE_HALF, r5) \
    FVQ_SHIFT_BOTH(r1, r4, FVQ_TWIDDLE_FRACTION) \
    FVQ_ADD_TO_BOTH(r1, r4, half, r5) \
    "mov r10, r1; mov r11, r4\n" \
    to_previous_slot "; mov r1, lr\n" \
    FVQ_TIMES_SLOT(r1, r4, 0) /* w b */ \
    FVQ_ADD_TO_BOTH(r1, r4, FVQ_TWIDDLE_HALF, r5) \
    "adds r2, r1, r6; adds r3, r4, r7; subs r6, r1, r6; subs r7, r4, r7\n" /* sum and gap */ \
    FVQ_SHIFT_BOTH(r2, r3, FVQ_TWIDDLE_FRACTION) \
    FVQ_SHIFT_BOTH(r6, r7, FVQ_TWIDDLE_FRACTION) \
    to_previous_slot "; ldr r4, [r0]; ldr r5, [r0, #4]\n" /* a +- turned */ \
    "mov r1, r10; subs r1, " difference(r4, r1) "; add r4, r10; mov r10, r1\n" \
    "mov r1, r11; subs r1, " difference(r5, r1) "; add r5, r11; mov r11, r1\n" \
    "subs r1, r4, r2; adds r4, r2; subs r2, r5, r3; adds r5, r3\n" /* a + turned +- sum */

#define FVQ_A_LESS_TURNED(a, turned) #a ", " #turned
#define FVQ_TURNED_LESS_A(a, turned) #turned ", " #a

#define FVQ_STORE_POWER(re, im, offset) \
    FVQ_SHIFT_BOTH(re, im, FVQ_SPECTRUM_SHIFT) \
    "muls " #re ", " #re "; muls " #im ", " #im "; adds " #re ", " #im "; str " #re ", [r0, #" #offset "]\n"

FVQ_ROUTINE void split_real_block(int32_t *block FVQ_UNUSED, int step FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        FVQ_START_BLOCK
        "1: ldm r0!, {r2, r3}; adds r6, r2, r3; subs r7, r2, r3; add r0, r12\n" /* s3, d3 */
        "ldm r0!, {r2, r3}; adds r1, r2, r3; subs r2, r3; mov r10, r1; mov r11, r2; add r0, r12\n" /* s2, d2 */
        "ldm r0!, {r2, r3}; adds r1, r2, r3; subs r2, r3; add r0, r12\n" /* s1, d1 */
        "adds r4, r1, r6; subs r5, r1, r6; subs r6, r2, r7; adds r7, r2\n" /* s1 +- s3, d1 -+ d3 */
        "ldr r1, =" FVQ_TEXT(FVQ_ROOT_HALF) "; muls r6, r1; muls r7, r1\n"
        FVQ_ADD_TO_BOTH(r6, r7, FVQ_TWIDDLE_HALF, r1)
        FVQ_SHIFT_BOTH(r6, r7, FVQ_TWIDDLE_FRACTION)
        "ldr r2, [r0]; ldr r3, [r0, #4]; adds r1, r2, r3; subs r2, r3\n" /* s0, d0 */
        "mov r3, r10; adds r3, r1; stm r0!, {r3, r4}; add r0, r8\n"
        "mov r3, r10; subs r3, r1, r3; stm r0!, {r3, r5}; add r0, r8\n"
        "mov r3, r11; adds r4, r2, r6; adds r5, r3, r7; stm r0!, {r4, r5}; add r0, r8\n"
        "subs r4, r2, r6; subs r5, r3, r7; stm r0!, {r4, r5}\n"
        "ldr r1, [sp]; cmp r0, r1; bne 1b\n"
        FVQ_LEAVE);
}

FVQ_ROUTINE void split_complex_block(int32_t *block FVQ_UNUSED, int step FVQ_UNUSED, const fvq_fast16_t *w FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        FVQ_START_BLOCK
        "mov lr, r2\n"
        "1:\n"
        FVQ_BUTTERFLY("add r0, r12", 0, FVQ_A_LESS_TURNED)
        "stm r0!, {r4, r5}; add r0, r8; stm r0!, {r1, r2}; add r0, r8\n"
        "mov r4, r10; mov r5, r11\n" /* a - turned +- i gap */
        "subs r1, r4, r7; adds r2, r5, r6; stm r0!, {r1, r2}; add r0, r8\n"
        "adds r1, r4, r7; subs r2, r5, r6; stm r0!, {r1, r2}\n"
        "ldr r1, [sp]; cmp r0, r1; bne 1b\n"
        FVQ_LEAVE);
}

FVQ_ROUTINE void finish_complex_blocks(int32_t *blocks FVQ_UNUSED, const fvq_fast16_t *twiddles FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "mov lr, r1; adds r0, #24; ldr r1, =" FVQ_TEXT(4 * FVQ_FFT_SIZE - 32) "; adds r1, r0; mov r8, r1\n"
        "movs r1, #12; mov r12, r1\n"
        "1:\n"
        FVQ_BUTTERFLY("subs r0, #16", FVQ_POWER_HALF, FVQ_TURNED_LESS_A)
        FVQ_STORE_POWER(r4, r5, 0)
        FVQ_STORE_POWER(r1, r2, 8)
        "mov r4, r10; mov r5, r11\n" /* turned - a -+ i gap */
        "adds r1, r4, r7; subs r2, r5, r6; subs r4, r7; adds r5, r6\n"
        FVQ_STORE_POWER(r1, r2, 16)
        FVQ_STORE_POWER(r4, r5, 24)
        "add lr, r12; adds r0, #56; cmp r0, r8; bne 1b\n"
        FVQ_LEAVE);
}

/* ---- Mel filters ---- */

#define FVQ_ADD_BIN(offset) \
    "ldrh r3, [r1, #" #offset "]; ldr r3, [r0, r3]; adds r6, r4; adds r7, r5; adds r5, r3; lsrs r3, #16; adds r4, r3\n"

FVQ_ROUTINE void mel_sums(
    const int32_t *powers FVQ_UNUSED, const uint16_t *offsets FVQ_UNUSED, const uint16_t *segments FVQ_UNUSED,
    int32_t *sums FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "movs r4, #0; mov r10, r4; mov r11, r4; stm r3!, {r4}; str r4, [r3]\n" /* (r10, r11): the band's sum */
        "ldr r3, =" FVQ_TEXT(6 * (FVQ_FILTERS + 1)) "\n"
        "adds r3, r2; mov r12, r3; mov r8, r2\n" /* r8: the segment; r12: the end */
        "1: ldrh r3, [r2]; lsls r3, #2; adds r2, r3, r1\n" /* r2: the end of the segment's offsets */
        "movs r4, #0; movs r5, #0; movs r6, #0; movs r7, #0\n" /* (r4, r5): total; (r6, r7): ramp */
        "cmp r1, r2; beq 3f\n"
        "2:\n"
        FVQ_ADD_BIN(0)
        FVQ_ADD_BIN(2)
        "adds r1, #4; cmp r1, r2; bne 2b\n"
        "3: add r10, r4; add r11, r5; mov r2, r8; ldrh r3, [r2, #4]; muls r6, r3; muls r7, r3\n" /* (r6, r7): falling */
        "ldrh r3, [r2, #2]; adds r2, #6; mov r8, r2; movs r2, r3; muls r2, r4; muls r3, r5; adds r6, r2; adds r7, r3\n"
        "lsls r4, #" FVQ_TEXT(FVQ_MEL_FRACTION) "; lsls r5, #" FVQ_TEXT(FVQ_MEL_FRACTION) "\n"
        "subs r4, r6; subs r5, r7\n" /* (r4, r5): rising */
        "ldr r2, [sp]; ldr r3, [r2]; adds r6, r3; ldr r3, [r2, #4]; adds r7, r3\n"
        "stm r2!, {r6, r7}; str r2, [sp]; stm r2!, {r4, r5}\n"
        "mov r2, r8; cmp r2, r12; bne 1b\n"
        "ldr r2, [sp]; mov r4, r10; mov r5, r11; stm r2!, {r4, r5}\n"
        FVQ_LEAVE);
}

#endif
#endif
