/* The public functions. Each checks what only C can, and hands its work to a kernel.
   {{ stamp }} */
#include "fvq.h"

#include "fvq_kernels.h"

#define FVQ_BACKGROUND_FINGERPRINT ((int32_t){{ "%#010x" % (fingerprint % 2**32) }}u)
#define FVQ_DEFAULT_THRESHOLD_Q8 ({{ threshold_q8 }}) /* for {{ parts_per_million }} false accepts in a million */

/* A kernel takes at most a frame's samples at once, so any larger count serves as well as the true one. */
FVQ_INLINE int limited(size_t count)
{
    return count >> 24 ? 1 << 24 : (int)count;
}

static fvq_status status_of(const int32_t *model, size_t bytes)
{
    const int whole = model != NULL && (uintptr_t)model % sizeof *model == 0 && bytes == FVQ_MODEL_BYTES;
    return whole ? (fvq_status)examine(model, FVQ_LAYOUT_SIGNATURE, FVQ_BACKGROUND_FINGERPRINT) : FVQ_NOT_A_MODEL;
}

/* ---- Features ---- */

void fvq_frontend_reset(fvq_frontend *frontend)
{
    clear_bytes(frontend, sizeof *frontend);
}

size_t fvq_frontend_push(fvq_frontend *frontend, const int16_t *samples, size_t count, fvq_frame *frame)
{
    return (size_t)push_samples(frontend, FVQ_FAINT_MARGIN, samples, limited(count), frame);
}

int32_t fvq_power_spectrum(const int16_t *samples, int32_t work[FVQ_WORK_WORDS])
{
    place_frame(samples, work);
    return power_spectrum(samples, work);
}

/* ---- Verification ---- */

fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes)
{
    const fvq_status status = status_of(model, bytes);
    verifier->model = model;
    start_verifier(verifier, model, status == FVQ_OK, FVQ_DEFAULT_THRESHOLD_Q8);
    return status;
}

int fvq_set_false_accept_rate(fvq_verifier *verifier, int32_t parts_per_million)
{
    if (parts_per_million < fvq_thresholds[0] || parts_per_million > fvq_thresholds[2 * FVQ_RATE_COUNT - 2]) {
        return 0;
    }
    verifier->threshold_q8 = threshold_q8(parts_per_million);
    return 1;
}

void fvq_reset(fvq_verifier *verifier)
{
    reset(verifier);
}

void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count)
{
    FVQ_KEEP_LOOP while (count > 0) {
        const int taken = hear(verifier, verifier->model, samples, limited(count));
        samples += taken;
        count -= (size_t)taken;
    }
}

void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score)
{
    push_frame(verifier, verifier->model, frame, score);
}

int fvq_take_verdict(fvq_verifier *verifier, fvq_verdict *verdict)
{
    const int untaken = take_verdict(verifier);
    if (untaken) {
        (void)fvq_decide(verifier, verdict);
    }
    return untaken;
}

void fvq_end_attempt(fvq_verifier *verifier)
{
    end_attempt(verifier, verifier->model);
}

int fvq_is_talking(const fvq_verifier *verifier)
{
    return is_talking(&verifier->turn);
}

fvq_decision fvq_decide(fvq_verifier *verifier, fvq_verdict *verdict)
{
    decide(verifier, verifier->model);
    if (verdict != NULL) { /* an assignment could become a call to memcpy */
        copy_words((const int32_t *)&verifier->held, sizeof *verdict / sizeof(int32_t), (int32_t *)verdict);
    }
    return (fvq_decision)verifier->held.decision;
}
{% if enrols %}

/* ---- Enrolment ---- */

void fvq_enroll_begin(fvq_enroller *enroller)
{
    clear_bytes(enroller, sizeof *enroller);
}

fvq_status fvq_enroll_update(fvq_enroller *enroller, const int32_t *model, size_t bytes)
{
    fvq_enroll_begin(enroller); /* first, so that a model inside the enroller, which this erases, is refused */
    enroller->earlier = model;
    return (fvq_status)begin_update(enroller, model, (int32_t)status_of(model, bytes));
}

void fvq_enroll_force(fvq_enroller *enroller)
{
    enroller->forced = 1;
}

int fvq_enroll_is_other_voice(const fvq_enroller *enroller)
{
    return is_other_voice(enroller);
}

/* Without an update it is never read, but C has no arithmetic on a null pointer. */
static const int32_t *earlier_of(const fvq_enroller *enroller)
{
    return enroller->updates ? enroller->earlier : enroller->model;
}

void fvq_enroll_next_recording(fvq_enroller *enroller)
{
    next_recording(&enroller->frontend.mfcc);
    clear_bytes(&enroller->frontend.loudness, sizeof enroller->frontend.loudness);
}

void fvq_enroll_push(fvq_enroller *enroller, const int16_t *samples, size_t count)
{
    FVQ_KEEP_LOOP for (size_t done = 0; done < count;) {
        done += (size_t)enrol_frame(enroller, earlier_of(enroller), &samples[done], limited(count - done));
    }
}

int fvq_enroll_progress(const fvq_enroller *enroller)
{
    return (int)enrolment_progress(enroller);
}

const int32_t *fvq_enroll_finish(fvq_enroller *enroller)
{
    if (enroller->updates && status_of(enroller->earlier, FVQ_MODEL_BYTES) != FVQ_OK) {
        return NULL;
    }
    return finish_enrolment(enroller, earlier_of(enroller), FVQ_BACKGROUND_FINGERPRINT) ? enroller->model : NULL;
}
{% endif %}
