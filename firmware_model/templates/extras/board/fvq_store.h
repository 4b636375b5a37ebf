/* Keeps a model in two slots of flash. After a power cut at any moment, either the old model or the new one loads.
   {{ stamp }} */
#ifndef FVQ_STORE_H
#define FVQ_STORE_H

#include "fvq.h"

/* Give the verifier the newest valid model, and return it. With none, return null; the verifier then never accepts. */
const int32_t *fvq_store_load(fvq_verifier *verifier);

/* Replace `loaded`, which is what fvq_store_load last returned, and load again afterwards. Return 0 if the flash did
   not take the new model; the old one then stays. */
int fvq_store_save(const int32_t *model, const int32_t *loaded);

#endif
