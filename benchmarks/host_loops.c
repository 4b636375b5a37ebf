/* Loops over the exported library's kernels, for timing it on the host. */
#include "fvq.c"

void all_cepstra(const int16_t *samples, size_t count, int16_t *out)
{
    fvq_frontend frontend;
    fvq_frame frame;
    fvq_frontend_reset(&frontend);
    for (size_t done = 0; done < count;) {
        done += fvq_frontend_push(&frontend, &samples[done], count - done, &frame);
        for (int i = 0; frame.ready && i < FVQ_STATICS; i++) {
            *out++ = frame.cepstra[i];
        }
    }
}

void all_costs(const int8_t *frames, size_t count, const int32_t *model, int32_t *out)
{
    int32_t terms[FVQ_DIMENSIONS], picks[FVQ_PICK_COUNT];
    for (size_t t = 0; t < count; t++) {
        prepare_terms(&frames[t * FVQ_DIMENSIONS], terms);
        out[t] = mixture_cost(terms, model, FVQ_SPEAKER_COMPONENTS, picks);
    }
}

void ten_iterations(const int8_t *frames, size_t count, int32_t *means, uint16_t *labels)
{
    fvq_training_memory work;
    (void)kmeans(frames, (int)count, means, FVQ_SPEAKER_COMPONENTS, 10, labels, work.statistics, work.screen);
}
