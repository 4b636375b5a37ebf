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

/* None is 0, so cleared memory is no decision. Compare with FVQ_ACCEPT: every value is true. */
typedef enum { FVQ_ACCEPT = 0x5C, FVQ_REJECT = 1, FVQ_TOO_LITTLE_SPEECH = 3 } fvq_decision;

/* Why a verdict is not an accept. */
typedef enum {
    FVQ_NO_REASON = 0,
    FVQ_OTHER_VOICE = 1, /* with FVQ_REJECT; the rest come with FVQ_TOO_LITTLE_SPEECH */
    FVQ_TOO_SHORT = 2,
    FVQ_NOT_SPEECH = 3, /* noise, music, a tone or a loop */
    FVQ_NO_MODEL = 4,   /* fvq_init refused the model, or its memory has changed since */
    FVQ_MUST_ENROLL_AGAIN = 5 /* the background is from release 0.1.0, and accepts no one */
} fvq_reason;

typedef enum {
    FVQ_OK = 0,
    FVQ_NOT_A_MODEL = 1,      /* wrong length, alignment or signature, as erased flash has */
    FVQ_OTHER_BACKGROUND = 2, /* enrolled with another background or other settings */
    FVQ_DAMAGED = 3,
    FVQ_ENROLL_AGAIN = 4 /* it keeps nothing of its enrolment, so it cannot be updated */
} fvq_status;

{% for record in records %}
{{ record }}

{% endfor %}
/* ---- Features ---- */

typedef struct {
    int32_t filled; /* samples of the frame so far; negative between frames that do not touch */
    uint8_t has_sample, has_frame;
    fvq_silence_state silence;
    fvq_attempt_state attempt;
    int32_t running_q17[FVQ_MEAN_EIGHTHS ? FVQ_STATICS : 1];
{% if plan.deltas %}
    int16_t history[4 * FVQ_STATICS];
{% endif %}
{% if plan.in_place %}
    int16_t before[2]; /* the sample before this frame, and the latest sample, which may come before the next */
    int32_t work[FVQ_WORK_WORDS];
{% else %}
    union {
        int16_t samples[FVQ_WINDOW_LENGTH + 2]; /* the sample before the frame, then the frame */
        int32_t pairs[FVQ_WINDOW_LENGTH / 2 + 1];
    } line;
{% endif %}
} fvq_frontend;

typedef struct {
    uint16_t logs[FVQ_FILTERS + 1];  /* UQ6.10: log2 of each filter's power, then of the band's */
    int16_t cepstra[FVQ_DIMENSIONS]; /* Q7.8 nats{{ ", two frames late, then their deltas" if plan.deltas }} */
    int16_t talk;                    /* frames of talk that this frame adds to the attempt */
    int8_t features[FVQ_DIMENSIONS]; /* Q2.5 standard deviations; only if `speech` */
    uint8_t ready, speech;           /* nothing else is set unless `ready` */
    uint8_t ends_attempt;
} fvq_frame;

void fvq_frontend_reset(fvq_frontend *frontend);

/* Take samples until they run out or complete a frame, and return how many were taken. */
size_t fvq_frontend_push(fvq_frontend *frontend, const int16_t *samples, size_t count, fvq_frame *frame);

/* For bringing up a board: the powers of samples[1..FVQ_WINDOW_LENGTH], unsigned, in the FFT's own order.
   fvq_bin_offsets locates each bin of the band. Returns e, where they are 2^e times their true value. */
int32_t fvq_power_spectrum(const int16_t *samples, int32_t work[FVQ_WORK_WORDS]);

/* ---- Verification ---- */

typedef struct {
    fvq_recent_state state;
    int32_t sums[FVQ_RECENT_WORDS];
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
    int32_t model_hash, threshold_q8;
    int32_t talk;     /* frames of it in the open attempt */
    int32_t held_for; /* frames until `held` is forgotten */
    int32_t untaken;  /* fvq_take_verdict has not yet returned `held` */
    fvq_verdict held; /* the latest; while `held_for` is not zero, on an attempt that ended */
    fvq_recent_speech recent;
    fvq_frontend frontend;
} fvq_verifier;

#define FVQ_VERIFIER_BYTES sizeof(fvq_verifier)
#define FVQ_MODEL_BYTES (4 * (size_t)FVQ_MODEL_WORDS)

/* Check a stored model, which must outlive the verifier, and reset. With a bad one the verifier never accepts. */
fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes);

/* Choose the false-accept rate, from {{ plan.thresholds[0] }} to {{ plan.thresholds[-2] }}; fvq_init chooses {{ parts_per_million }}. Outside that range, return 0 and
   change nothing. */
int fvq_set_false_accept_rate(fvq_verifier *verifier, int32_t parts_per_million);

/* Forget all audio, and any verdict. */
void fvq_reset(fvq_verifier *verifier);

/* Take any number of samples at FVQ_SAMPLE_RATE. How a stream is cut into calls changes nothing. */
void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count);

/* The same, a frame at a time, for verifiers of several speakers that share one front end. */
void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score);

/* Return 1 and fill `verdict`, once for each attempt that has ended. A pause of {{ "%g" % design.decision.pause_s }} s ends an attempt, or of {{ "%g" % (2 * design.decision.pause_s) }} s
   in its first {{ "%g" % (3 * design.decision.least_speech_s) }} s. A verdict is held until someone talks again, or for {{ "%g" % (3 * design.decision.window_s) }} s, so ask after every push. */
int fvq_take_verdict(fvq_verifier *verifier, fvq_verdict *verdict);

/* End the attempt now, as when a button is released or a recording is over. Silence or a click leaves no verdict. */
void fvq_end_attempt(fvq_verifier *verifier);

/* Whether an attempt is open, and is not just a click. */
int fvq_is_talking(const fvq_verifier *verifier);

/* Decide on the open attempt as it stands, or else repeat the verdict that is held. Fill `verdict` unless it is null.
   An attempt is scored on its last {{ "%g" % design.decision.window_s }} s of speech.{{ " Earlier speech fades from the covariance that is compared too." if design.states == 1 }} */
fvq_decision fvq_decide(fvq_verifier *verifier, fvq_verdict *verdict);

/* ---- Enrolment ---- */

#define FVQ_CAN_ENROLL {{ 1 if enroll_frames else 0 }}
{% if enroll_frames %}
#define FVQ_ENROLL_FRAMES {{ enroll_frames }} /* speech frames that it uses; later ones are ignored */

#define FVQ_PENDING_FRAMES (FVQ_SEGMENT_FRAMES * FVQ_FRAME_STEP)

/* Sound is heard in segments. A segment's frames are pending until it is judged, and kept only if it is speech. */
typedef struct {
    const int32_t *earlier; /* the model that is being updated */
    int32_t keeps_all;      /* for self-tests: take every sound for speech, and any amount for enough */
    int32_t frames, pending;
    int32_t last_was_noise, finished;
    fvq_recent_speech recent;
    fvq_frontend frontend;
{% if design.adapted %}
    uint16_t bests[FVQ_PENDING_FRAMES];
    int8_t features[FVQ_PENDING_FRAMES * FVQ_DIMENSIONS];
    /* The mixture is finished in place: it starts one group before the tallies, and never overtakes them. */
    int32_t model[{{ adaptation_words }}];
{% else %}
    uint32_t position, positions[FVQ_PENDING_FRAMES];
    int32_t ranks[FVQ_SPEAKER_COMPONENTS], picks[FVQ_SPEAKER_COMPONENTS];
    fvq_training_memory memory; /* an update keeps its tallies in the statistics */
    int32_t model[FVQ_MODEL_WORDS];
    uint16_t labels[FVQ_ENROLL_FRAMES];
    int8_t features[FVQ_ENROLL_FRAMES * FVQ_DIMENSIONS];
{% endif %}
} fvq_enroller;

#define FVQ_ENROLLER_BYTES sizeof(fvq_enroller)

void fvq_enroll_begin(fvq_enroller *enroller);

/* Begin a second sitting, which adds to a stored model. The model must stay in place until fvq_enroll_finish. Call it
   only after checking by other means who is talking: whoever talks is let in from then on. After any status but FVQ_OK
   the enroller gives no model. */
fvq_status fvq_enroll_update(fvq_enroller *enroller, const int32_t *model, size_t bytes);

/* Call between separate recordings of the speaker. */
void fvq_enroll_next_recording(fvq_enroller *enroller);

void fvq_enroll_push(fvq_enroller *enroller, const int16_t *samples, size_t count);

/* The speech so far, from 0 to 100 percent of what makes a good model. Finishing needs a third of that. */
int fvq_enroll_progress(const fvq_enroller *enroller);

/* Train, and return FVQ_MODEL_BYTES inside the enroller to store; begin again before any more enrolment.
   With too little speech, return null and change nothing, so that more can be pushed. */
const int32_t *fvq_enroll_finish(fvq_enroller *enroller);
{% endif %}

#ifdef __cplusplus
}
#endif
#endif
