/* {{ stamp }} */
#include "fvq_store.h"

#include "fvq_board.h"

/* A slot counts only if its last two words are complements. They are written after the model. A write or an erase
   that is cut short moves bits in one direction only, so it cannot turn them into another valid pair. */
typedef struct {
    int32_t model[FVQ_MODEL_WORDS];
    int32_t generation, complement;
} slot;

#define SLOT_BYTES ((sizeof(slot) + BOARD_PAGE_BYTES - 1) / BOARD_PAGE_BYTES * BOARD_PAGE_BYTES)

static const slot *slot_at(size_t index)
{
    return (const void *)((const char *)board_store() + index * SLOT_BYTES);
}

static void erase_slot(const slot *target)
{
    for (size_t offset = 0; offset < SLOT_BYTES; offset += BOARD_PAGE_BYTES) {
        board_erase_page((const char *)target + offset);
    }
}

/* Return whether the word reads back. */
static int write_word(const int32_t *address, int32_t word)
{
    board_write_word(address, word);
    return *(const volatile int32_t *)address == word;
}

const int32_t *fvq_store_load(fvq_verifier *verifier)
{
    const size_t newer = slot_at(1)->generation > slot_at(0)->generation;
    for (size_t turn = 0; turn < 2; turn++) {
        const slot *each = slot_at(newer ^ turn);
        if (each->complement == ~each->generation && fvq_init(verifier, each->model, FVQ_MODEL_BYTES) == FVQ_OK) {
            return each->model;
        }
    }
    (void)fvq_init(verifier, NULL, 0);
    return NULL;
}

int fvq_store_save(const int32_t *model, const int32_t *loaded)
{
    const size_t spare = loaded == slot_at(0)->model;
    const slot *target = slot_at(spare), *old = slot_at(!spare);
    const int32_t generation = loaded != NULL ? old->generation + 1 : 1;
    erase_slot(target);
    for (size_t i = 0; i < FVQ_MODEL_WORDS; i++) {
        if (!write_word(&target->model[i], model[i])) {
            return 0;
        }
    }
    if (!write_word(&target->generation, generation) || !write_word(&target->complement, ~generation)) {
        return 0;
    }
    erase_slot(old); /* so that an earlier owner can never come back */
    return 1;
}
