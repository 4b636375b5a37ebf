/* {{ stamp }} */
#include "fvq_store.h"

#define ERASED UINT32_MAX
#define SLOT_BYTES (FVQ_STORE_BYTES / 2)
#define UNIT_WORDS ((BOARD_WRITE_BYTES + 3) / 4)

/* The commit mark is written once the whole model has read back. A write or an erase that is cut short moves bits in
   one direction only, so it cannot turn a generation and its complement into another such pair. */
typedef struct {
    int32_t model[FVQ_STORE_MODEL_BYTES / 4];
    uint32_t generation, complement;
} slot;

static const slot *slot_at(int index)
{
    return (const void *)((const char *)board_store() + (index ? SLOT_BYTES : 0));
}

static int is_blank(const slot *each)
{
    uint32_t bits = ERASED;
    for (size_t i = 0; i < SLOT_BYTES / 4; i++) {
        bits &= ((const volatile uint32_t *)each)[i];
    }
    return bits == ERASED;
}

static void erase_slot(const slot *target)
{
    for (size_t offset = 0; offset < SLOT_BYTES; offset += BOARD_PAGE_BYTES) {
        board_erase_page((const char *)target + offset);
    }
}

/* Write `count` words, and zeros to the end of their last unit. Return whether they read back. */
static int write_units(const int32_t *address, const int32_t *words, size_t count)
{
    for (size_t i = 0; i < FVQ_ROUNDED_UP(count, UNIT_WORDS); i++) {
        board_write_word(&address[i], i < count ? words[i] : 0);
    }
    for (size_t i = 0; i < count; i++) {
        if (((const volatile int32_t *)address)[i] != words[i]) {
            return 0;
        }
    }
    return 1;
}

/* A whole model under a broken mark outranks a committed one: the power failed during its commit, or the mark has
   lost a bit since. An erase that is cut short also breaks the mark, but does not spare the model. */
enum { EMPTY, COMMITTED, BROKEN_MARK };

static int rank(const slot *each, fvq_verifier *verifier)
{
    if (each->complement == ~each->generation) {
        return COMMITTED;
    }
    const int marked = (each->generation & each->complement) != ERASED;
    return marked && fvq_init(verifier, each->model, FVQ_MODEL_BYTES) == FVQ_OK ? BROKEN_MARK : EMPTY;
}

const int32_t *fvq_store_load(fvq_verifier *verifier)
{
    const int ranks[] = {rank(slot_at(0), verifier), rank(slot_at(1), verifier)};
    const int32_t lead = (int32_t)(slot_at(1)->generation - slot_at(0)->generation);
    int newest = ranks[1] != ranks[0] ? ranks[1] > ranks[0] : lead > 0;
    const int best = ranks[newest];
    if (best == BROKEN_MARK) { /* commit it afresh, or it would outrank the next model too */
        newest ^= fvq_store_save(slot_at(newest)->model, slot_at(newest)->model);
    } else if (best == COMMITTED && !is_blank(slot_at(!newest))) {
        erase_slot(slot_at(!newest));
    }
    if (best != EMPTY && fvq_init(verifier, slot_at(newest)->model, FVQ_MODEL_BYTES) == FVQ_OK) {
        return slot_at(newest)->model;
    }
    (void)fvq_init(verifier, NULL, 0);
    return NULL;
}

int fvq_store_save(const int32_t *model, const int32_t *loaded)
{
    const int spare = loaded == slot_at(0)->model;
    const slot *target = slot_at(spare), *old = slot_at(!spare);
    const uint32_t generation = old->generation + 1;
    const int32_t mark[] = {(int32_t)generation, (int32_t)~generation};
    erase_slot(target);
    const int stored = write_units(target->model, model, FVQ_MODEL_WORDS)
                       && write_units((const int32_t *)&target->generation, mark, 2);
    erase_slot(stored ? old : target);
    return stored;
}
