/* The public functions, which hand their work to kernels.
   {{ stamp }} */
#include "fvq.h"

#include "fvq_kernels.h"

void fvq_mfcc_reset(fvq_mfcc *mfcc)
{
    forget_audio(mfcc);
}

size_t fvq_mfcc_push(fvq_mfcc *mfcc, const int16_t *samples, size_t count, fvq_mfcc_frame *frame)
{
    const int most = FVQ_WINDOW_LENGTH + FVQ_HOP_LENGTH; /* more than any frame takes */
    const int taken = take_samples(mfcc, samples, count < (size_t)most ? (int)count : most);
    frame->ready = (uint8_t)is_complete(mfcc);
    if (frame->ready) {
        uint16_t logs[FVQ_FILTERS + 1];
        frame->speech = (uint8_t)analyse_frame(mfcc, logs, frame->cepstra);
        logs_in_units(logs, frame->log_mel);
    }
    return (size_t)taken;
}
