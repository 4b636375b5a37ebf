/* Moving samples into the front end. */
#ifndef FVQ_FRONTEND_SAMPLES_H
#define FVQ_FRONTEND_SAMPLES_H

#include "fvq_primitives.h"

#if FVQ_IN_PLACE

/* Copy samples to every other word. */
FVQ_HELPER void spread_samples(const int16_t *source, int count, int32_t *words)
{
#if defined(FVQ_THUMB1)
    enum { BATCH = 8 };
#else
    enum { BATCH = 16 };
#endif
    FVQ_KEEP_LOOP for (unsigned batches = (unsigned)count / BATCH; batches != 0; batches--) {
        FVQ_UNROLL(16) for (int i = 0; i < BATCH; i++) {
            words[2 * i] = (uint16_t)source[i];
        }
        source = FVQ_CURSOR(source + BATCH);
        words = FVQ_CURSOR(words + 2 * BATCH);
    }
    FVQ_KEEP_LOOP for (int i = 0; i < (count & (BATCH - 1)); i++) {
        words[2 * i] = (uint16_t)source[i];
    }
}

#else

/* Copy samples in order, two at a time where both sides start at a word. */
FVQ_HELPER void copy_samples(const int16_t *source, int count, int16_t *target)
{
#if defined(__GNUC__)
    typedef int32_t pair __attribute__((may_alias));
    if ((((uintptr_t)source | (uintptr_t)target) & 3) == 0) {
        FVQ_KEEP_LOOP for (; count >= 16; count -= 16) {
            FVQ_UNROLL(8) for (int i = 0; i < 8; i++) {
                ((pair *)(void *)target)[i] = ((const pair *)(const void *)source)[i];
            }
            source = FVQ_CURSOR(source + 16);
            target = FVQ_CURSOR(target + 16);
        }
    }
#endif
    FVQ_KEEP_LOOP for (; count >= 8; count -= 8) {
        FVQ_UNROLL(8) for (int i = 0; i < 8; i++) {
            target[i] = source[i];
        }
        source = FVQ_CURSOR(source + 8);
        target = FVQ_CURSOR(target + 8);
    }
    FVQ_KEEP_LOOP for (int i = 0; i < count; i++) {
        target[i] = source[i];
    }
}

#endif
#endif
