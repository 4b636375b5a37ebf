/* A speaker verifier in integers. It uses no heap, floats, library calls or mutable globals: all state is the
   caller's, and each function may run on several states at once. INTEGRATION.md shows how to use it.
   {{ stamp }} */
#ifndef FVQ_H
#define FVQ_H

#include <stddef.h>
#include <stdint.h>

#include "fvq_config.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { FVQ_ACCEPT = 0, FVQ_REJECT = 1, FVQ_TOO_LITTLE_SPEECH = 3 } fvq_decision;

typedef enum {
    FVQ_OK = 0,
    FVQ_NOT_A_MODEL = 1,      /* wrong length or signature, as erased flash has */
    FVQ_OTHER_BACKGROUND = 2, /* enrolled with another front end or background */
    FVQ_DAMAGED = 3
} fvq_status;

{% for record in records %}
{{ record }}

{% endfor %}
/* ---- Features ---- */

typedef struct {
{% if plan.in_place %}
    int32_t work[FVQ_WORK_WORDS];
    int16_t before[2]; /* the sample before this frame, and the latest sample, which may come before the next */
{% else %}
    union {
        int16_t samples[FVQ_WINDOW_LENGTH + 2]; /* the sample before the frame, then the frame */
        int32_t pairs[FVQ_WINDOW_LENGTH / 2 + 1];
    } line;
{% endif %}
    int32_t filled; /* samples of the frame so far; negative between frames that do not touch */
    uint8_t has_sample, has_frame;
    fvq_silence_state silence;
    int32_t running_q17[FVQ_MEAN_EIGHTHS ? FVQ_STATICS : 1];
{% if plan.deltas %}
    int16_t history[4 * FVQ_STATICS];
{% endif %}
} fvq_frontend;

typedef struct {
    uint16_t logs[FVQ_FILTERS + 1];  /* UQ6.10: log2 of each filter's power, then of the band's */
    int16_t cepstra[FVQ_DIMENSIONS]; /* Q7.8 nats{{ ", two frames late, then their deltas" if plan.deltas }} */
    int8_t features[FVQ_DIMENSIONS]; /* Q2.5 standard deviations; only if `speech` */
    uint8_t ready, speech;           /* nothing else is set unless `ready` */
} fvq_frame;

void fvq_frontend_reset(fvq_frontend *frontend);

/* Take samples until they run out or complete a frame, and return how many were taken. */
size_t fvq_frontend_push(fvq_frontend *frontend, const int16_t *samples, size_t count, fvq_frame *frame);

/* For bringing up a board: the powers of samples[1..FVQ_WINDOW_LENGTH], unsigned, in the FFT's own order.
   fvq_bin_offsets locates each bin of the band. Returns e, where they are 2^e times their true value. */
int32_t fvq_power_spectrum(const int16_t *samples, int32_t work[FVQ_WORK_WORDS]);

/* ---- Verification ---- */

typedef struct {
    fvq_window_state state;
    int32_t blocks[FVQ_WINDOW_WORDS];
    uint16_t misses[FVQ_LAST_LAG - FVQ_FIRST_LAG + 1];
    uint8_t loudness[FVQ_LAST_LAG];
} fvq_recent_speech;

typedef struct {
    int32_t scored;          /* nothing else is set unless this is */
    int32_t background_cost; /* Q14 nats */
    int32_t best;            /* the background's likeliest component */
    int16_t ratios[FVQ_STATES]; /* Q7.8 nats */
} fvq_frame_score;

typedef struct {
    const int32_t *model;
    fvq_frontend frontend;
    fvq_recent_speech recent;
} fvq_verifier;

#define FVQ_VERIFIER_BYTES sizeof(fvq_verifier)
#define FVQ_MODEL_BYTES (4 * (size_t)FVQ_MODEL_WORDS)

/* Check a stored model, which must outlive the verifier, and reset. With a bad one the verifier never accepts. */
fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes);

/* Forget all audio. Call it before each attempt, so that one person's speech cannot count for the next. */
void fvq_reset(fvq_verifier *verifier);

/* Take any number of samples at FVQ_SAMPLE_RATE. How a stream is cut into calls changes nothing. */
void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count);

/* The same, a frame at a time, for verifiers of several speakers that share one front end. */
void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score);

/* Whether there has lately been talk, and not just a click. It turns false within {{ "%g" % design.decision.window_s }} s of the last word. */
int fvq_is_talking(const fvq_verifier *verifier);

/* Decide on the last {{ "%g" % design.decision.window_s }} s of speech, and fill `verdict` unless it is null. */
fvq_decision fvq_decide(const fvq_verifier *verifier, fvq_verdict *verdict);

/* ---- Enrolment ---- */

#define FVQ_CAN_ENROLL {{ 1 if enroll_frames else 0 }}
{% if enroll_frames %}
#define FVQ_ENROLL_FRAMES {{ enroll_frames }} /* speech frames that it uses; later ones are ignored */

typedef struct {
    fvq_frontend frontend;
    fvq_recent_speech recent;
    int32_t frames;  /* of speech so far */
    int32_t trusted; /* of those, how many passed the guards; FVQ_LEAST_TRUSTED are needed */
{% if design.adapted %}
    /* The model is finished in place: it starts one group before the tallies, and never overtakes them. */
    int32_t model[{{ adaptation_words }}];
{% else %}
    uint32_t position;
    int32_t ranks[FVQ_SPEAKER_COMPONENTS], picks[FVQ_SPEAKER_COMPONENTS];
    int32_t means[FVQ_SPEAKER_COMPONENTS * FVQ_DIMENSIONS];
    int64_t statistics[FVQ_SPEAKER_COMPONENTS * (2 * FVQ_DIMENSIONS + 1)];
    int32_t model[FVQ_MODEL_WORDS];
    uint16_t labels[FVQ_ENROLL_FRAMES];
    int8_t features[FVQ_ENROLL_FRAMES * FVQ_DIMENSIONS];
{% endif %}
} fvq_enroller;

#define FVQ_ENROLLER_BYTES sizeof(fvq_enroller)

void fvq_enroll_begin(fvq_enroller *enroller);

/* Call between separate recordings of the speaker. */
void fvq_enroll_next_recording(fvq_enroller *enroller);

void fvq_enroll_push(fvq_enroller *enroller, const int16_t *samples, size_t count);

/* Train, and return FVQ_MODEL_BYTES inside the enroller to store; begin again before any more enrolment.
   With too little speech, return null and change nothing, so that more can be pushed. If `frames` fills with
   sound that fails the guards, enrolment starts afresh by itself. */
const int32_t *fvq_enroll_finish(fvq_enroller *enroller);
{% endif %}

#ifdef __cplusplus
}
#endif
#endif
