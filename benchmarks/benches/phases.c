/* What each simulator runs, a phase at a time. A phase returns a hash of what it computed. */
#include "fvq.h"

#include "audio.h" /* samples[SAMPLES], of which the last TIMED make the phase "frames" */

extern const int32_t fvq_model[];
static fvq_verifier verifier;

static uint32_t hash(const void *memory, size_t bytes)
{
    uint32_t total = 0;
    for (size_t i = 0; i < bytes; i++) {
        total = 31 * total + ((const unsigned char *)memory)[i];
    }
    return total;
}

static uint32_t enrol(void)
{
#if ENROLS
    static fvq_enroller enroller;
    fvq_enroll_begin(&enroller);
    enroller.keeps_all = 1; /* the audio is short */
    fvq_enroll_push(&enroller, samples, SAMPLES);
    return hash(fvq_enroll_finish(&enroller), FVQ_MODEL_BYTES);
#else
    return 0;
#endif
}

uint32_t phase(int number)
{
    static fvq_verdict verdict;
    switch (number) {
    case 1:
        return fvq_init(&verifier, fvq_model, FVQ_MODEL_BYTES);
    case 2:
        fvq_push(&verifier, samples, SAMPLES - TIMED);
        return 0;
    case 3:
        fvq_push(&verifier, &samples[SAMPLES - TIMED], TIMED);
        return 0;
    case 4:
        fvq_decide(&verifier, &verdict);
        return hash(&verdict, sizeof verdict);
    case 5:
        return enrol();
    default: /* what it costs to call a phase */
        return 0;
    }
}
