/* Dumps every stage of the exported library, a frame a row, with the frame's number first.
   Usage: dump_stages FAULT FIRST_FAULTY_FRAME */
#include <stdio.h>
#include <stdlib.h>

#include "fvq.h"
#include "inputs.h" /* samples, model and band_words */

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DUMP(stage, count, value)                          \
    {                                                      \
        FILE *file = fopen(stage ".csv", "a");             \
        fprintf(file, "%d", frame_number);                 \
        for (size_t i = 0; i < (size_t)(count); i++) {     \
            fprintf(file, ",%lld", (long long)(value));    \
        }                                                  \
        fputc('\n', file);                                 \
        fclose(file);                                      \
    }

int fault;
static int frame_number, tapping;

/* The library hides its FFT, so the test has the FFT's functions call this. */
void tap(int step, const int32_t *work)
{
    const size_t half = FVQ_FFT_SIZE / 2;
    if (tapping && step == 0) DUMP("emphasised", FVQ_WINDOW_LENGTH, work[2 * (i % half) + i / half])
    if (tapping && step == 1) DUMP("fft_first", FVQ_FFT_SIZE, work[i])
    if (tapping && step == 2) DUMP("fft_middle", FVQ_FFT_SIZE, work[i])
}

static void dump_spectrum(void)
{
    static int32_t work[FVQ_WORK_WORDS];
    int16_t line[FVQ_WINDOW_LENGTH + 1];
    for (int n = 0, at = frame_number * FVQ_HOP_LENGTH; n <= FVQ_WINDOW_LENGTH; n++, at++) {
        line[n] = samples[at > 0 ? at - 1 : 0];
    }
    tapping = 1;
    const int32_t exponent = fvq_power_spectrum(line, work);
    tapping = 0;
    DUMP("power", COUNT(band_words), (uint32_t)work[band_words[i]])
    DUMP("exponent", 1, exponent)
}

int main(int argc, char **argv)
{
    static fvq_verifier verifier;
    static fvq_frontend frontend;
    if (argc != 3 || fvq_init(&verifier, model, sizeof model) != FVQ_OK) return 1;
    fvq_frontend_reset(&frontend);
    for (size_t done = 0; done < COUNT(samples); frame_number++) {
        fvq_frame frame;
        fvq_frame_score score;
        fault = frame_number >= atoi(argv[2]) ? atoi(argv[1]) : 0;
        done += fvq_frontend_push(&frontend, &samples[done], COUNT(samples) - done, &frame);
        if (!frame.ready) break;
        fvq_push_frame(&verifier, &frame, &score);
        dump_spectrum();
        DUMP("logs", COUNT(frame.logs), frame.logs[i])
        DUMP("speech", 1, frame.speech)
        DUMP("cepstra", COUNT(frame.cepstra), frame.cepstra[i])
        if (frame.speech) DUMP("features", COUNT(frame.features), frame.features[i])
        if (score.scored) {
            DUMP("background_cost", 1, score.background_cost)
            DUMP("best", 1, score.best)
            DUMP("ratios", COUNT(score.ratios), score.ratios[i])
        }
    }
    return 0;
}
