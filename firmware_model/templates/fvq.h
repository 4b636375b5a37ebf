/* A speaker verifier in integers. It uses no heap, floats, library calls or mutable globals: all state is the
   caller's, and each function may run on several states at once. INTEGRATION.md shows how to use it.
   {{ stamp }} */
#ifndef FVQ_H
#define FVQ_H

#include "fvq_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* None is 0, so cleared memory is no decision. Compare with FVQ_ACCEPT: every value is true. */
typedef enum {
    FVQ_ACCEPT = {{ codes.ACCEPT }},
    FVQ_REJECT = {{ codes.REJECT }},
    FVQ_TOO_LITTLE_SPEECH = {{ codes.TOO_LITTLE_SPEECH }}
} fvq_decision;

/* Why a verdict is not an accept. */
typedef enum {
    FVQ_NO_REASON = {{ codes.NO_REASON }},
    FVQ_OTHER_VOICE = {{ codes.OTHER_VOICE }}, /* with FVQ_REJECT; the rest come with FVQ_TOO_LITTLE_SPEECH */
    FVQ_UNDECIDED = {{ codes.UNDECIDED }},   /* ask for more: this attempt counts toward the next */
    FVQ_TOO_SHORT = {{ codes.TOO_SHORT }},
    FVQ_NOT_SPEECH = {{ codes.NOT_SPEECH }}, /* noise, music, a tone or a loop */
    FVQ_NO_MODEL = {{ codes.NO_MODEL }},   /* fvq_init refused the model, or its memory has changed since */
    FVQ_MUST_ENROLL_AGAIN = {{ codes.MUST_ENROLL_AGAIN }} /* the background is from release 0.1.0, and accepts no one */
} fvq_reason;

typedef enum {
    FVQ_OK = {{ codes.VALID }},
    FVQ_NOT_A_MODEL = {{ codes.FOREIGN }},      /* wrong length, alignment or signature, as erased flash has */
    FVQ_OTHER_BACKGROUND = {{ codes.OTHER_BACKGROUND }}, /* enrolled with another background or other settings */
    FVQ_DAMAGED = {{ codes.DAMAGED }},
    FVQ_ENROLL_AGAIN = {{ codes.ENROLL_AGAIN }} /* it keeps nothing of its enrolment, so it cannot be updated */
} fvq_status;

/* ---- Features ---- */

void fvq_frontend_reset(fvq_frontend *frontend);

/* Take samples until they run out or complete a frame, and return how many were taken. */
size_t fvq_frontend_push(fvq_frontend *frontend, const int16_t *samples, size_t count, fvq_frame *frame);

/* For bringing up a board: the powers of samples[1..FVQ_WINDOW_LENGTH], unsigned, in the FFT's own order.
   fvq_bin_offsets locates each bin of the band. Returns e, where they are 2^e times their true value.
   With the packed FFT, its loads are unaligned unless samples[1] starts at a word. */
int32_t fvq_power_spectrum(const int16_t *samples, int32_t work[FVQ_WORK_WORDS]);

/* ---- Verification ---- */

#define FVQ_VERIFIER_BYTES sizeof(fvq_verifier)
#define FVQ_MODEL_BYTES (4 * (size_t)FVQ_MODEL_WORDS)

/* Check a stored model, which must outlive the verifier, and reset. With a bad one the verifier never accepts. */
fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes);

/* Choose the false-accept rate, from {{ thresholds[0] }} to {{ thresholds[-2] }}; fvq_init chooses {{ parts_per_million }}. Outside that range, return 0 and
   change nothing. */
int fvq_set_false_accept_rate(fvq_verifier *verifier, int32_t parts_per_million);

/* Forget all audio, any verdict, and the evidence of undecided attempts. */
void fvq_reset(fvq_verifier *verifier);

/* Take any number of samples at FVQ_SAMPLE_RATE. How a stream is cut into calls changes nothing. */
void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count);

/* The same, a frame at a time, for verifiers of several speakers that share one front end. */
void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score);

/* Return 1 and fill `verdict`, once for each attempt that has ended. A pause of {{ "%g" % design.decision.pause_s }} s ends an attempt, or of {{ "%g" % (2 * design.decision.pause_s) }} s
   in its first {{ "%g" % (3 * design.decision.least_speech_s) }} s. A verdict comes up to 0.25 s after that, and is held until someone talks again, or for {{ "%g" % (3 * design.decision.window_s) }} s, so ask after every push. */
int fvq_take_verdict(fvq_verifier *verifier, fvq_verdict *verdict);

/* End the attempt now, as when a button is released or a recording is over. Silence or a click leaves no verdict.
   The evidence is kept, until an accept, a reject, fvq_reset, or 10 s of quiet samples. */
void fvq_end_attempt(fvq_verifier *verifier);

/* Whether an attempt is open, and is not just a click. */
int fvq_is_talking(const fvq_verifier *verifier);

/* Decide on the open attempt as it stands, or else repeat the verdict that is held. Fill `verdict` unless it is null.
   It adds nothing to the evidence. But each call on an open attempt is one more chance for an impostor, which the
   false-accept rate does not cover: use those for a display, and act on an attempt that has ended.
   An attempt is scored on its last {{ "%g" % design.decision.window_s }} s of speech.{{ " Earlier speech fades from the covariance that is compared too." if design.states == 1 }} */
fvq_decision fvq_decide(fvq_verifier *verifier, fvq_verdict *verdict);

/* ---- Enrolment ---- */

#define FVQ_CAN_ENROLL {{ enrols | int }}
{% if enrols %}
#define FVQ_ENROLLER_BYTES sizeof(fvq_enroller)

void fvq_enroll_begin(fvq_enroller *enroller);

/* Begin a second sitting, which adds to a stored model. The model must stay in place until fvq_enroll_finish. A voice
   that the model firmly rejects is refused. Some strangers get past that and are let in from then on, so check by
   other means too who is talking. After any status but FVQ_OK the enroller gives no model. */
fvq_status fvq_enroll_update(fvq_enroller *enroller, const int32_t *model, size_t bytes);

/* Whether the model under update firmly rejects the speech so far, so that fvq_enroll_finish would return null. */
int fvq_enroll_is_other_voice(const fvq_enroller *enroller);

/* Have an update take any voice. Call it at any time after fvq_enroll_update, even after a refusal. */
void fvq_enroll_force(fvq_enroller *enroller);

/* Call between separate recordings of the speaker. */
void fvq_enroll_next_recording(fvq_enroller *enroller);

void fvq_enroll_push(fvq_enroller *enroller, const int16_t *samples, size_t count);

/* The speech so far, from 0 to 100 percent of what makes a good model. Finishing needs a third of that. */
int fvq_enroll_progress(const fvq_enroller *enroller);

/* Train, and return FVQ_MODEL_BYTES inside the enroller to store; begin again before any more enrolment.
   With too little speech, or another voice in an update, return null; more can then be pushed. An update with the
   audio that the model was made from returns that model unchanged. */
const int32_t *fvq_enroll_finish(fvq_enroller *enroller);
{% endif %}

#ifdef __cplusplus
}
#endif
#endif
