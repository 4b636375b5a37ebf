/* Keeps a model in two slots of flash. After a power cut at any moment, either the old model or the new one loads.
   {{ stamp }} */
#ifndef FVQ_STORE_H
#define FVQ_STORE_H

#include "fvq.h"
#include "fvq_board.h"

/* A slot is a model, then a commit mark of two words. Each fills whole units of writing, and the slot whole pages. */
#define FVQ_ROUNDED_UP(bytes, unit) (((bytes) + (unit) - 1) / (unit) * (unit))
#define FVQ_STORE_MODEL_BYTES FVQ_ROUNDED_UP(FVQ_MODEL_BYTES, BOARD_WRITE_BYTES)
#define FVQ_STORE_MARK_BYTES FVQ_ROUNDED_UP(8, BOARD_WRITE_BYTES)
#define FVQ_STORE_BYTES (2 * FVQ_ROUNDED_UP(FVQ_STORE_MODEL_BYTES + FVQ_STORE_MARK_BYTES, BOARD_PAGE_BYTES))

/* Give the verifier the newest model, and return it. If there is none, or it is damaged, return null; the verifier
   then never accepts. It erases whatever a power cut left in the other slot, so an earlier owner cannot come back. */
const int32_t *fvq_store_load(fvq_verifier *verifier);

/* Replace `loaded`, which is what fvq_store_load last returned, and load again afterwards. Return 0 if the flash did
   not take the new model; the old one then stays. */
int fvq_store_save(const int32_t *model, const int32_t *loaded);

#endif
