{% from "tables.jinja" import define %}
/* {{ stamp }} */
#include "fvq_selftest.h"

#include "fvq_primitives.h"

#define FVQ_TEST_TALK {{ talk }} /* samples before the pause, and after it */
#define FVQ_TEST_PAUSE {{ stream.pause }}
#define FVQ_TEST_CHUNK 61 /* samples in a push; a prime, so that pushes end at every place in a frame */
#define FVQ_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

{{ generator }}

{{ define([model], "selftest_") -}}
enum {
{% for stage in stages %}
    HASH_{{ stage.name | upper }},
{% endfor %}
    HASHES
};

static const struct {
    const char *stage;
    uint32_t hash;
} expected[HASHES] = {
{% for stage in stages %}
    {"{{ stage.name }}", {{ "%#010x" % stage.hash }}u},
{% endfor %}
};

#define FVQ_ADD_TO_HASH(hash, values, count)         \
    for (size_t i = 0; i < (count); i++) {           \
        (hash) = fvq_hash_with((hash), (values)[i]); \
    }

static void hash_frame(uint32_t *hashes, const fvq_frame *frame, const fvq_frame_score *score)
{
    FVQ_ADD_TO_HASH(hashes[HASH_LOGS], frame->logs, FVQ_LENGTH(frame->logs))
    FVQ_ADD_TO_HASH(hashes[HASH_SPEECH], &frame->speech, 1)
    FVQ_ADD_TO_HASH(hashes[HASH_CEPSTRA], frame->cepstra, FVQ_LENGTH(frame->cepstra))
    if (frame->speech) {
        FVQ_ADD_TO_HASH(hashes[HASH_FEATURES], frame->features, FVQ_LENGTH(frame->features))
    }
    if (score->scored) {
        FVQ_ADD_TO_HASH(hashes[HASH_BACKGROUND_COST], &score->background_cost, 1)
        FVQ_ADD_TO_HASH(hashes[HASH_BEST], &score->best, 1)
        FVQ_ADD_TO_HASH(hashes[HASH_RATIOS], score->ratios, FVQ_LENGTH(score->ratios))
    }
}

static void hash_any_verdict(uint32_t *hashes, fvq_verifier *verifier)
{
    fvq_verdict verdict;
    if (fvq_take_verdict(verifier, &verdict)) {
{% for field in verdict_fields %}
        FVQ_ADD_TO_HASH(hashes[HASH_VERDICTS], &verdict.{{ field }}, 1)
{% endfor %}
    }
}

/* Make the chunk of the test's audio at `start`, and return its length, which is 0 at the end. */
static size_t make_chunk(size_t start, int16_t *samples)
{
    size_t count = 0;
    for (size_t n = start; count < FVQ_TEST_CHUNK && n < 2 * FVQ_TEST_TALK + FVQ_TEST_PAUSE; n++, count++) {
        samples[count] = 0;
        if (n < FVQ_TEST_TALK || n >= FVQ_TEST_TALK + FVQ_TEST_PAUSE) {
            babble((int32_t)(n < FVQ_TEST_TALK ? n : n - FVQ_TEST_PAUSE), 1, &samples[count]);
        }
    }
    return count;
}

static void hash_verification(uint32_t *hashes, fvq_verifier *verifier)
{
    int16_t samples[FVQ_TEST_CHUNK];
    fvq_frame frame;
    fvq_frame_score score;
    (void)fvq_set_false_accept_rate(verifier, {{ stream.parts_per_million }});
    for (size_t start = 0, count; (count = make_chunk(start, samples)) > 0; start += count) {
        for (size_t done = 0; done < count;) {
            done += fvq_frontend_push(&verifier->frontend, &samples[done], count - done, &frame);
            fvq_push_frame(verifier, &frame, &score);
            if (frame.ready) {
                hash_frame(hashes, &frame, &score);
                hash_any_verdict(hashes, verifier);
            }
        }
    }
    fvq_end_attempt(verifier);
    hash_any_verdict(hashes, verifier);
}

const char *fvq_selftest(fvq_verifier *verifier)
{
    uint32_t hashes[HASHES];
    if (fvq_init(verifier, selftest_model, sizeof selftest_model) != FVQ_OK) {
        return "model";
    }
    for (int stage = 0; stage < HASHES; stage++) {
        hashes[stage] = FVQ_EMPTY_HASH;
    }
    hash_verification(hashes, verifier);
    (void)fvq_init(verifier, NULL, 0); /* so that the test's model can never let anyone in */
    for (int stage = 0; stage < HASHES; stage++) {
        if (hashes[stage] != expected[stage].hash) {
            return expected[stage].stage;
        }
    }
    return NULL;
}
{% if models %}

/* Push the test's audio, and return the hash of the model that it gives. */
static uint32_t hash_enrolment(fvq_enroller *enroller)
{
    int16_t samples[FVQ_TEST_CHUNK];
    const int32_t *model;
    uint32_t hash = FVQ_EMPTY_HASH;
    enroller->keeps_all = 1; /* this audio is not speech */
    for (size_t start = 0, count; (count = make_chunk(start, samples)) > 0; start += count) {
        fvq_enroll_push(enroller, samples, count);
    }
    if ((model = fvq_enroll_finish(enroller)) != NULL) {
        FVQ_ADD_TO_HASH(hash, model, FVQ_MODEL_WORDS)
    }
    return hash;
}

const char *fvq_selftest_enrolment(fvq_enroller *enroller)
{
    fvq_enroll_begin(enroller);
    if (hash_enrolment(enroller) != {{ "%#010x" % models[0].hash }}u) {
        return "enrolment";
    }
    (void)fvq_enroll_update(enroller, selftest_model, sizeof selftest_model);
    return hash_enrolment(enroller) == {{ "%#010x" % models[1].hash }}u ? NULL : "update";
}
{% endif %}
