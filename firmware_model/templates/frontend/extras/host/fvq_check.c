/* Compares this build with the Python model, and names the first values that differ.
   {{ stamp }} */
#include <stdio.h>

#include "fvq.h"
#include "fvq_tables.h"
#include "fvq_vectors.h"

#define FVQ_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static long checks, failures;

static void expect(const char *stage, size_t place, long long found, long long wanted)
{
    checks++;
    if (found != wanted && ++failures <= 10) {
        printf("%s[%lu] is %lld, not %lld\n", stage, (unsigned long)place, found, wanted);
    }
}

static uint32_t hashed(uint32_t hash, int32_t value)
{
    return (hash ^ (uint32_t)value) * 16777619u;
}

/* No audio reaches every entry of every table, so the tables are hashed as well, by FNV-1a. */
#define FVQ_EXPECT_TABLE(table, wanted) \
    hash = 2166136261u; \
    for (size_t i = 0; i < FVQ_LENGTH(table); i++) { \
        hash = hashed(hash, (table)[i]); \
    } \
    expect("hash of " #table, 0, hash, wanted);

static void compare_frames(size_t chunk)
{
    static fvq_mfcc mfcc;
    size_t t = 0;
    fvq_mfcc_reset(&mfcc);
    for (size_t done = 0, left; (left = FVQ_LENGTH(golden_samples) - done) > 0;) {
        fvq_mfcc_frame frame;
        done += fvq_mfcc_push(&mfcc, &golden_samples[done], left < chunk ? left : chunk, &frame);
        if (frame.ready && t < FVQ_LENGTH(golden_speech)) {
            for (size_t i = 0, at = t * FVQ_FILTERS; i < FVQ_FILTERS; i++, at++) {
                expect("log_mel", at, frame.log_mel[i], golden_log_mel[at]);
            }
            for (size_t i = 0, at = t * FVQ_DIMENSIONS; i < FVQ_DIMENSIONS; i++, at++) {
                expect("cepstra", at, frame.cepstra[i], golden_cepstra[at]);
            }
            expect("speech", t, frame.speech, golden_speech[t]);
        }
        t += frame.ready;
    }
    expect("frames", 0, (long long)t, FVQ_LENGTH(golden_speech));
}

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    uint32_t hash;
    FVQ_GOLDEN_TABLES(FVQ_EXPECT_TABLE)
    if (failures == 0) { /* a changed table could send the library out of bounds */
        compare_frames(FVQ_LENGTH(golden_samples));
        compare_frames(97);
    }
    printf("%s: %ld of %ld values differ from the Python model\n", failures ? "FAILED" : "ok", failures, checks);
    return failures != 0;
}
