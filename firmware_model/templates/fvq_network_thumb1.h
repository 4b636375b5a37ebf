/* The speaker network's inner loop, for the Cortex-M0, M0+ and M23. */
#ifndef FVQ_NETWORK_THUMB1_H
#define FVQ_NETWORK_THUMB1_H

#include "fvq_primitives.h"

#if defined(FVQ_THUMB1)
#include "fvq_thumb1.h"

/* One add_four_products(), with the inputs in r2 and r3. r6 masks alternate bytes. */
#define FVQ_FOUR_PRODUCTS(sum) \
    "ldm r0!, {r4}; lsrs r5, r4, #8; ands r4, r6; ands r5, r6; muls r4, r2; muls r5, r3\n" \
    "lsrs r4, #16; lsrs r5, #16; add " #sum ", r4; add " #sum ", r5\n"

FVQ_ROUTINE void weighted_totals(
    const int32_t *weights FVQ_UNUSED, const int32_t *inputs FVQ_UNUSED, int span FVQ_UNUSED, int32_t *totals FVQ_UNUSED)
{
    __asm__(
        FVQ_ENTER
        "movs r7, r2; ldr r6, =0x00FF00FF; movs r2, #0; mov r8, r2; mov r10, r2; mov r11, r2; mov r12, r2\n"
        "1: ldm r1!, {r2, r3}\n"
        FVQ_FOUR_PRODUCTS(r8) FVQ_FOUR_PRODUCTS(r10) FVQ_FOUR_PRODUCTS(r11) FVQ_FOUR_PRODUCTS(r12)
        "subs r7, #1; bne 1b\n"
        "mov r4, r8; mov r5, r10; mov r6, r11; mov r7, r12; ldr r3, [sp]; stm r3!, {r4-r7}\n"
        FVQ_LEAVE);
}

#endif
#endif
