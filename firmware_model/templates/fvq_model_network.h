/* The speaker network's inner loop, for the Cortex-M0, M0+ and M23. */
#ifndef FVQ_MODEL_NETWORK_H
#define FVQ_MODEL_NETWORK_H

#include "fvq_primitives.h"

#if defined(FVQ_THUMB1)
#include "fvq_thumb1.h"

/* Two add_small_products() into r2, for a word of weights. r3 masks alternate bytes. */
#define FVQ_FOUR_WEIGHTS \
    "ldm r0!, {r4}; ldm r1!, {r6, r7}; lsrs r5, r4, #8; ands r4, r3; ands r5, r3\n" \
    "muls r4, r6; muls r5, r7; lsrs r4, #16; lsrs r5, #16; adds r2, r4; adds r2, r5\n"

FVQ_ROUTINE int32_t weighted_total(const int32_t *weights FVQ_UNUSED, const int32_t *inputs FVQ_UNUSED, int span FVQ_UNUSED)
{
    __asm__(
        ".syntax unified; push {r4-r7, lr}\n"
        "lsls r2, #2; adds r2, r0; mov r12, r2; movs r2, #0; ldr r3, =0x00FF00FF\n" /* r12: the weights' end */
        "1:\n" FVQ_FOUR_WEIGHTS FVQ_FOUR_WEIGHTS "cmp r0, r12; bne 1b\n"
        "movs r0, r2; pop {r4-r7, pc}; .ltorg");
}

#endif
#endif
