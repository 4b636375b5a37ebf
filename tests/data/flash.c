/* A port of the board example's store to a simulated flash. As on an STM32L4, a unit is programmed when its last word
   arrives, and only if it is erased. The power can fail part of the way through an operation, or just after it. */
#include <setjmp.h>

#include "fvq_board.h"
#include "fvq_store.h"

#define UNIT (BOARD_WRITE_BYTES / 4)

uint32_t flash[4096];
int erases, stuck_word = -1;
static const int32_t *loaded;
static jmp_buf power_on;
static int steps;

static int power_fails(void)
{
    return steps > 0 && --steps == 0;
}

static void end_operation(int cut_short)
{
    if (cut_short || power_fails()) {
        longjmp(power_on, 1);
    }
}

const void *board_store(void)
{
    return flash;
}

void board_erase_page(const void *page)
{
    const int cut_short = power_fails();
    erases++;
    for (int i = 0; i < BOARD_PAGE_BYTES / 4; i++) {
        ((uint32_t *)page)[i] |= cut_short ? 0x11111111 : UINT32_MAX;
    }
    end_operation(cut_short);
}

void board_write_word(const int32_t *address, int32_t word)
{
    static uint32_t latch[UNIT];
    static long expected;
    const long at = (const uint32_t *)address - flash, first = at - at % UNIT;
    if (at != first && at != expected) {
        return;
    }
    latch[at - first] = (uint32_t)word;
    if ((expected = at + 1) % UNIT != 0) {
        return;
    }
    for (int i = 0; i < UNIT; i++) {
        if (flash[first + i] != UINT32_MAX) {
            return;
        }
    }
    const int cut_short = power_fails();
    for (int i = 0; i < UNIT; i++) {
        flash[first + i] = latch[i] | (cut_short || first + i == stuck_word ? 0x55555555 : 0);
    }
    end_operation(cut_short);
}

const int32_t *start(void)
{
    static fvq_verifier verifier;
    steps = 0;
    return loaded = fvq_store_load(&verifier);
}

int save(const int32_t *model, int cut)
{
    steps = cut;
    return setjmp(power_on) ? -1 : fvq_store_save(model, loaded);
}
