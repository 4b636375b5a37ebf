/* Reads 16-bit samples at FVQ_SAMPLE_RATE from standard input, and prints each frame's cepstra as a line of CSV.
   {{ stamp }} */
#include <stdio.h>

#include "fvq.h"

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    static fvq_mfcc mfcc;
    int16_t block[256];
    for (size_t count; (count = fread(block, sizeof *block, 256, stdin)) > 0;) {
        for (size_t done = 0; done < count;) {
            fvq_mfcc_frame frame;
            done += fvq_mfcc_push(&mfcc, &block[done], count - done, &frame);
            for (int i = 0; frame.ready && i < FVQ_DIMENSIONS; i++) {
                printf("%.8f%c", frame.cepstra[i] * {{ 2.0 ** -plan.cepstrum.cepstrum_fraction }}, i + 1 < FVQ_DIMENSIONS ? ',' : '\n');
            }
        }
    }
    return 0;
}
