/* Compares this build with the Python model, stage by stage. It holds whole vectors, so that it can name the first
   value that differs. On a small target, use fvq_selftest.h.
   {{ stamp }} */
#include <stdio.h>

#include "fvq.h"
#include "fvq_background.h"
#include "fvq_models.h"
#include "fvq_selftest.h"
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

/* Compare `count` values with the next row of a golden vector. A row past its end is a failure too. */
#define FVQ_EXPECT_ROW(stage, row, values, count)                                                        \
    for (size_t i = 0, at = (row) * (count); i < (count); i++, at++) {                               \
        expect(#stage, at, (values)[i], at < FVQ_LENGTH(golden_##stage) ? (long long)golden_##stage[at] : 1LL << 40); \
    }

/* No audio reaches every entry of every table, so the tables are hashed as well. */
#define FVQ_EXPECT_TABLE(table, wanted)                       \
    hash = FVQ_EMPTY_HASH;                                \
    for (size_t i = 0; i < FVQ_LENGTH(table); i++) {          \
        hash = fvq_hash_with(hash, (table)[i]);           \
    }                                                     \
    expect("hash of " #table, 0, hash, wanted);

static void compare_tables(void)
{
    static fvq_verifier verifier;
    uint32_t hash;
    FVQ_GOLDEN_TABLES(FVQ_EXPECT_TABLE)
    for (const fvq_speaker *speaker = fvq_speakers; speaker->model != NULL; speaker++) {
        const fvq_status status = fvq_init(&verifier, speaker->model, FVQ_MODEL_BYTES);
        expect("status of speaker", (size_t)(speaker - fvq_speakers), status, FVQ_OK);
    }
}

static void compare_spectra(void)
{
    static int32_t work[FVQ_WORK_WORDS];
    static int16_t samples[FVQ_WINDOW_LENGTH + 1];
    size_t bin = 0;
    for (size_t t = 0; t < FVQ_GOLDEN_SPECTRA; t++) {
        for (size_t n = 0, at = t * FVQ_HOP_LENGTH; n <= FVQ_WINDOW_LENGTH; n++, at++) {
            samples[n] = golden_samples[at > 0 ? at - 1 : 0];
        }
        expect("exponent", t, fvq_power_spectrum(samples, work), golden_exponent[t]);
        for (size_t k = 0; k < FVQ_LENGTH(fvq_bin_offsets) && bin < FVQ_LENGTH(golden_power); k++) {
            if (fvq_bin_offsets[k] != 0) {
                expect("power", bin, (uint32_t)work[fvq_bin_offsets[k] / 4 % FVQ_WORK_WORDS], golden_power[bin]);
                bin++;
            }
        }
    }
}

#define FVQ_EXPECT_VERDICT(stage, row, verdict)                                                      \
    {                                                                                            \
        const int32_t words[] = {verdict.decision, verdict.score_q8, verdict.frames,             \
                                 verdict.total_q8, verdict.reason,   verdict.odds_q8};           \
        FVQ_EXPECT_ROW(stage, row, words, FVQ_LENGTH(words))                                             \
    }

static void compare_verdict(fvq_verifier *verifier)
{
    fvq_verdict verdict;
    fvq_decide(verifier, &verdict);
    FVQ_EXPECT_VERDICT(verdict, 0, verdict)
}

static void compare_frames(void)
{
    static fvq_verifier verifier;
    size_t frames = 0, spoken = 0, scored = 0;
    expect("status", 0, fvq_init(&verifier, golden_model, sizeof golden_model), FVQ_OK);
    for (size_t done = 0; done < FVQ_GOLDEN_SAMPLES;) {
        fvq_frame frame;
        fvq_frame_score score;
        done += fvq_frontend_push(&verifier.frontend, &golden_samples[done], FVQ_GOLDEN_SAMPLES - done, &frame);
        fvq_push_frame(&verifier, &frame, &score);
        if (frame.ready) {
            FVQ_EXPECT_ROW(logs, frames, frame.logs, FVQ_LENGTH(frame.logs))
            FVQ_EXPECT_ROW(cepstra, frames, frame.cepstra, FVQ_LENGTH(frame.cepstra))
            FVQ_EXPECT_ROW(speech, frames, &frame.speech, 1)
            frames++;
        }
        if (frame.ready && frame.speech) {
            FVQ_EXPECT_ROW(features, spoken, frame.features, FVQ_LENGTH(frame.features))
            spoken++;
        }
        if (score.scored) {
            FVQ_EXPECT_ROW(background_cost, scored, &score.background_cost, 1)
            FVQ_EXPECT_ROW(best, scored, &score.best, 1)
            FVQ_EXPECT_ROW(ratios, scored, score.ratios, FVQ_LENGTH(score.ratios))
            scored++;
        }
    }
    expect("frames", 0, (long long)frames, FVQ_GOLDEN_FRAMES);
    compare_verdict(&verifier);

    fvq_reset(&verifier);
    for (size_t done = 0, chunk = 0; done < FVQ_GOLDEN_SAMPLES; done += chunk) { /* in chunks of many sizes */
        chunk = (chunk * 7 + 1) % 1021;
        chunk = chunk < FVQ_GOLDEN_SAMPLES - done ? chunk : FVQ_GOLDEN_SAMPLES - done;
        fvq_push(&verifier, &golden_samples[done], chunk);
    }
    compare_verdict(&verifier);
}

/* The stream is the samples, a pause of silence, and the samples again. */
static void compare_attempts(void)
{
    static fvq_verifier verifier;
    const size_t again = FVQ_GOLDEN_SAMPLES + FVQ_GOLDEN_PAUSE, end = again + FVQ_GOLDEN_SAMPLES;
    size_t taken = 0;
    fvq_init(&verifier, golden_model, sizeof golden_model);
    expect("rate", 0, fvq_set_false_accept_rate(&verifier, FVQ_GOLDEN_PARTS_PER_MILLION), 1);
    expect("threshold", 0, verifier.threshold_q8, FVQ_GOLDEN_THRESHOLD_Q8);
    for (size_t n = 0; n <= end; n++) {
        fvq_verdict verdict;
        if (n < end) {
            const int16_t sample = n < FVQ_GOLDEN_SAMPLES ? golden_samples[n] : n < again ? 0 : golden_samples[n - again];
            fvq_push(&verifier, &sample, 1);
        } else {
            fvq_end_attempt(&verifier);
        }
        if (fvq_take_verdict(&verifier, &verdict)) {
            FVQ_EXPECT_VERDICT(attempts, taken, verdict)
            taken++;
        }
    }
    expect("count of attempts", 0, (long long)taken, FVQ_GOLDEN_ATTEMPTS);
}
{% if enrols %}

static const int32_t *model_of_samples(fvq_enroller *enroller)
{
    const int32_t *model;
    enroller->keeps_all = 1; /* the vectors need not be speech, as a real enrolment must */
    fvq_enroll_push(enroller, golden_samples, FVQ_GOLDEN_SAMPLES);
    model = fvq_enroll_finish(enroller);
    expect("enrolment", 0, model != NULL, 1);
    return model;
}

static void compare_enrolment(void)
{
    static fvq_enroller enroller;
    const int32_t *model;
    fvq_enroll_begin(&enroller);
    if ((model = model_of_samples(&enroller)) != NULL) {
        FVQ_EXPECT_ROW(enrolled, 0, model, FVQ_MODEL_WORDS)
    }
    expect("status of update", 0, fvq_enroll_update(&enroller, golden_enrolled, sizeof golden_enrolled), FVQ_OK);
    if ((model = model_of_samples(&enroller)) != NULL) {
        FVQ_EXPECT_ROW(updated, 0, model, FVQ_MODEL_WORDS)
    }
}
{% endif %}

static void expect_pass(const char *failed_stage)
{
    checks++;
    if (failed_stage != NULL) {
        failures++;
        printf("the self-test fails at %s\n", failed_stage);
    }
}

static void run_selftests(void)
{
    static fvq_verifier verifier;
#if FVQ_CAN_ENROLL
    static fvq_enroller enroller;
    expect_pass(fvq_selftest_enrolment(&enroller));
#endif
    expect_pass(fvq_selftest(&verifier));
}

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    compare_tables();
    if (failures == 0) { /* a changed table could send the library out of bounds */
        compare_spectra();
        compare_frames();
        compare_attempts();
{% if enrols %}
        compare_enrolment();
{% endif %}
        run_selftests();
    }
    printf("%s: %ld of %ld values differ from the Python model\n", failures ? "FAILED" : "ok", failures, checks);
    return failures != 0;
}
