/* Log mel powers and cepstra of a stream of samples, in integers. It uses no heap, floats, library calls or mutable
   globals: all state is the caller's. INTEGRATION.md shows how to use it.
   {{ stamp }} */
#ifndef FVQ_H
#define FVQ_H

#include "fvq_types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int16_t log_mel[FVQ_FILTERS];    /* {{ unit }}, with FVQ_LOG_MEL_FRACTION fraction bits */
    int16_t cepstra[FVQ_DIMENSIONS]; /* {{ cepstra }}, with FVQ_CEPSTRUM_FRACTION fraction bits */
    uint8_t speech;                  /* the frame stands above the recent noise floor{{ '; if not, cepstra are 0' if plan.level.skips_fft else '' }} */
    uint8_t ready;                   /* nothing else is set unless this is */
} fvq_mfcc_frame;

/* Forget all audio. A state of zeros, as a static one starts, needs no reset. */
void fvq_mfcc_reset(fvq_mfcc *mfcc);

/* Take samples at FVQ_SAMPLE_RATE until they run out or complete a frame, and return how many were taken. How a stream
   is cut into calls changes nothing. */
size_t fvq_mfcc_push(fvq_mfcc *mfcc, const int16_t *samples, size_t count, fvq_mfcc_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
