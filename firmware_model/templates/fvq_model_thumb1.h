/* The inner loops of scoring, for the Cortex-M0, M0+ and M23. */
#ifndef FVQ_MODEL_THUMB1_H
#define FVQ_MODEL_THUMB1_H

#include "fvq_primitives.h"

#if defined(FVQ_THUMB1)
#include "fvq_thumb1.h"

/* One quadratic(), with the term in r2 and x in r3. */
#define FVQ_QUADRATIC(cost, word) "muls " #word ", r2; asrs " #word ", #16; muls " #word ", r3; add " #cost ", " #word "\n"

FVQ_ROUTINE int32_t group_keys(
    const int32_t *group FVQ_UNUSED, const int32_t *terms FVQ_UNUSED, int32_t bias FVQ_UNUSED, int32_t *keys FVQ_UNUSED,
    int m FVQ_UNUSED, int32_t least FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "ldm r0!, {r4-r7}; ldr r3, =" FVQ_TEXT(4 * FVQ_DIMENSIONS) "; adds r3, r1; mov lr, r3\n"
        "adds r4, r2; mov r8, r4; adds r5, r2; mov r10, r5; adds r6, r2; mov r11, r6; adds r7, r2; mov r12, r7\n"
        "1: ldm r1!, {r2}; asrs r3, r2, #16; ldm r0!, {r4-r7}\n"
        FVQ_QUADRATIC(r8, r4)
        FVQ_QUADRATIC(r10, r5)
        FVQ_QUADRATIC(r11, r6)
        FVQ_QUADRATIC(r12, r7)
        "cmp r1, lr; bne 1b\n"
        "mov r4, r8; mov r5, r10; mov r6, r11; mov r7, r12; ldr r3, [sp]; stm r3!, {r4-r7}\n"
        "ldr r1, [sp, #36]; ldr r0, [sp, #40]; ldr r2, [sp]\n" /* r1: m; r0: least; each cost at r2 becomes its key */
        "2: ldr r4, [r2]; asrs r4, #9; lsls r4, #9; adds r4, r1; stm r2!, {r4}; cmp r0, r4; ble 3f; movs r0, r4\n"
        "3: adds r1, #1; cmp r2, r3; bne 2b\n"
        FVQ_LEAVE);
}

#endif
#endif
