/* The inner loops of scoring and training, for the Cortex-M0, M0+ and M23. */
#ifndef FVQ_MODEL_THUMB1_H
#define FVQ_MODEL_THUMB1_H

#include "fvq_model_primitives.h"

#if defined(FVQ_THUMB1)
#include "fvq_thumb1.h"

/* Repeat some code. A loop reads `words` terms a turn from r1, and keeps their end in lr. */
#if FVQ_UNROLLS
#define FVQ_REPEAT(times, words, code) ".rept " FVQ_TEXT(times) "\n" code ".endr\n"
#else
#define FVQ_REPEAT(times, words, code) \
    "ldr r3, =" FVQ_TEXT(4 * (times) * (words)) "; adds r3, r1; mov lr, r3; 1:\n" code "cmp r1, lr; bne 1b\n"
#endif

/* The four sums are in r8, r10, r11 and r12. Start them from the four words at r0, each with r2 added or taken away. */
#define FVQ_START_SUMS(with) \
    "ldm r0!, {r4-r7}; " #with " r4, r2; " #with " r5, r2; " #with " r6, r2; " #with " r7, r2\n" \
    "mov r8, r4; mov r10, r5; mov r11, r6; mov r12, r7\n"

/* ---- Gaussians ---- */

#if FVQ_LAYOUT == 4 /* wide */
/* One quadratic(), with the term in r2 and x in r3. */
#define FVQ_QUADRATIC(sum, word) "muls " #word ", r2; asrs " #word ", #16; muls " #word ", r3; add " #sum ", " #word "\n"
#define FVQ_DIMENSION \
    "ldm r1!, {r2}; asrs r3, r2, #16; ldm r0!, {r4-r7}\n" \
    FVQ_QUADRATIC(r8, r4) FVQ_QUADRATIC(r10, r5) FVQ_QUADRATIC(r11, r6) FVQ_QUADRATIC(r12, r7)
#else
/* One narrow_quadratic(), with x in r2, the mean in r6 and a in r7. */
#define FVQ_QUADRATIC(sum) "subs r3, r2, r6; subs r3, r6; muls r3, r7; muls r3, r2; add " #sum ", r3\n"
#define FVQ_OUTER_BYTES(low, high) \
    "sxtb r6, r4; uxtb r7, r5\n" FVQ_QUADRATIC(low) "asrs r6, r4, #24; lsrs r7, r5, #24\n" FVQ_QUADRATIC(high)
#define FVQ_DIMENSION \
    "ldm r1!, {r2}; ldm r0!, {r4, r5}\n" FVQ_OUTER_BYTES(r8, r12) "rev16 r4, r4; rev16 r5, r5\n" FVQ_OUTER_BYTES(r10, r11)
#endif

/* Turn a sum into the key of component r1, and keep the least key in r0. */
#define FVQ_KEY(key, sum) \
    "mov " #key ", " #sum "; bics " #key ", r2; adds " #key ", r1; adds r1, #1\n" \
    "cmp " #key ", r0; bge 2f; movs r0, " #key "; 2:\n"

FVQ_ROUTINE int32_t group_keys(
    const int32_t *group FVQ_UNUSED, const int32_t *terms FVQ_UNUSED, int32_t bias FVQ_UNUSED, int32_t *keys FVQ_UNUSED,
    int m FVQ_UNUSED, int32_t least FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        FVQ_START_SUMS(adds)
        FVQ_REPEAT(FVQ_DIMENSIONS, 1, FVQ_DIMENSION)
        "ldr r1, [sp, #36]; ldr r0, [sp, #40]; movs r2, #255; adds r2, r2; adds r2, #1\n"
        FVQ_KEY(r4, r8) FVQ_KEY(r5, r10) FVQ_KEY(r6, r11) FVQ_KEY(r7, r12)
        "ldr r3, [sp]; stm r3!, {r4-r7}\n"
        FVQ_LEAVE);
}

/* ---- Codebooks ---- */

/* Add (or move) to the sums the squared gaps from x of the outer two bytes of a word, and then of the inner two. */
#define FVQ_OUTER_GAPS(add, word, x, low, high) \
    "sxtb r6, " #word "; subs r6, " #x "; muls r6, r6; " #add " " #low ", r6\n" \
    "asrs r6, " #word ", #24; subs r6, " #x "; muls r6, r6; " #add " " #high ", r6\n"
#define FVQ_GAPS(add, word, x) \
    FVQ_OUTER_GAPS(add, word, x, r8, r12) "rev16 " #word ", " #word "\n" FVQ_OUTER_GAPS(add, word, x, r10, r11)
#define FVQ_TWO_GAPS(first) "ldm r1!, {r2, r3}; ldm r0!, {r4, r5}\n" FVQ_GAPS(first, r4, r2) FVQ_GAPS(add, r5, r3)

/* Go on to label 2 if any of the four sums is under the bound in r7. */
#define FVQ_IF_ANY_CAN_WIN "cmp r8, r7; blt 2f; cmp r10, r7; blt 2f; cmp r11, r7; blt 2f; cmp r12, r7; blt 2f\n"

/* If a code vector is under the bound, store its key and lower the bound for later ones. r2: its group's number. */
#define FVQ_OFFER_CODE(sum, member) \
    "cmp " #sum ", r7; bge 5f; mov r7, " #sum "; adds r7, #32; lsrs r7, #6\n" \
    "lsls r3, r7, #9; adds r3, r2; adds r3, #" #member "; str r3, [sp, #12]; lsls r7, #6; subs r7, #32; 5:\n"

/* The last dimensions come in fours, with a check before each. Any between those and the first are in a loop, or the
   code would outrun its branches. */
#if FVQ_LAYOUT == 1 && FVQ_DIMENSIONS >= 8
#define FVQ_NEAREST_CODE
#define FVQ_FIRST_GAPS (8 + FVQ_DIMENSIONS % 4)
#if FVQ_DIMENSIONS < 40
#define FVQ_CHECKS (FVQ_DIMENSIONS / 4 - 2)
#else
#define FVQ_CHECKS 7
#endif

FVQ_ROUTINE int32_t nearest_code(const int32_t *terms FVQ_UNUSED, const int32_t *model FVQ_UNUSED, int codes FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "movs r7, #1; lsls r7, #30; str r7, [sp]; adds r1, #16; mov lr, r1\n" /* lr: a group's means */
        "movs r1, #0; push {r0-r2}\n" /* from [sp]: the terms, the group's number, the codes, the least key */
        "cmp r2, #0; bne 1f; b 6f\n"
        "1: mov r0, lr; ldr r1, [sp]\n"
        FVQ_TWO_GAPS(mov)
        ".rept " FVQ_TEXT(FVQ_FIRST_GAPS / 2 - 1) "\n" FVQ_TWO_GAPS(add) ".endr\n"
        ".rept " FVQ_TEXT(FVQ_FIRST_GAPS & 1) "\n" "ldm r1!, {r2}; ldm r0!, {r4}\n" FVQ_GAPS(add, r4, r2) ".endr\n"
#if FVQ_DIMENSIONS >= 40
        "2:\n" FVQ_TWO_GAPS(add) FVQ_TWO_GAPS(add)
        "ldr r2, [sp]; adds r2, #" FVQ_TEXT(4 * (FVQ_DIMENSIONS - 4 * FVQ_CHECKS)) "; cmp r1, r2; bne 2b\n"
#endif
        ".rept " FVQ_TEXT(FVQ_CHECKS) "\n"
        FVQ_IF_ANY_CAN_WIN "b 3f; 2:\n" FVQ_TWO_GAPS(add) FVQ_TWO_GAPS(add)
        ".endr\n"
        FVQ_IF_ANY_CAN_WIN
        "3: ldr r2, [sp, #4]\n"
        "4: adds r2, #4; str r2, [sp, #4]; movs r3, #" FVQ_TEXT(FVQ_GROUP_WORDS) "; lsls r3, #2; add lr, r3\n"
        "ldr r3, [sp, #8]; cmp r2, r3; beq 6f; b 1b\n"
        "2: ldr r2, [sp, #4]\n"
        FVQ_OFFER_CODE(r8, 0) FVQ_OFFER_CODE(r10, 1) FVQ_OFFER_CODE(r11, 2) FVQ_OFFER_CODE(r12, 3)
        "b 4b\n"
        "6: add sp, #12; ldr r0, [sp]\n"
        FVQ_LEAVE);
}
#endif

/* ---- Screening for the nearest mean ---- */

#define FVQ_SCREEN(x) \
    "ldm r0!, {r4-r7}; muls r4, " #x "; muls r5, " #x "; muls r6, " #x "; muls r7, " #x "\n" \
    "add r8, r4; add r10, r5; add r11, r6; add r12, r7\n"

/* Shift the signs of a sum's two halves into r0 and r1. */
#define FVQ_SIGNS(sum) "mov r2, " #sum "; lsls r3, r2, #17; adcs r0, r0; adds r2, r2; adcs r1, r1\n"

FVQ_ROUTINE int32_t screen_batch(const int32_t *batch FVQ_UNUSED, const int32_t *x FVQ_UNUSED, int32_t bars FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        FVQ_START_SUMS(subs)
#if FVQ_DIMENSIONS & 1
        "ldm r1!, {r2}\n" FVQ_SCREEN(r2)
#endif
#if FVQ_DIMENSIONS > 1
        FVQ_REPEAT(FVQ_DIMENSIONS / 2, 2, "ldm r1!, {r2, r3}\n" FVQ_SCREEN(r2) FVQ_SCREEN(r3))
#endif
        "movs r0, #0; movs r1, #0\n"
        FVQ_SIGNS(r12) FVQ_SIGNS(r11) FVQ_SIGNS(r10) FVQ_SIGNS(r8)
        "lsls r1, #4; adds r0, r1\n"
        FVQ_LEAVE);
}

#endif
#endif
