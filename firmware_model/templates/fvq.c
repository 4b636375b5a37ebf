/* The public functions: they move samples and state to and from the kernels, and do no arithmetic on them.
   {{ stamp }} */
#include "fvq.h"

#include "fvq_background.h"
#include "fvq_kernels.h"

#define FINGERPRINT_OF_BACKGROUND ((int32_t){{ "%#010x" % (fingerprint % 2**32) }}u)

static void clear(void *memory, size_t bytes)
{
    volatile unsigned char *byte = (volatile unsigned char *)memory; /* or the loop would become a call to memset */
    FVQ_KEEP_LOOP for (size_t i = 0; i < bytes; i++) {
        byte[i] = 0;
    }
}

/* ---- Features ---- */

void fvq_frontend_reset(fvq_frontend *frontend)
{
    clear(frontend, sizeof *frontend);
}

{% if plan.in_place %}
static void keep_samples(fvq_frontend *frontend, const int16_t *samples, int count)
{
    int n = frontend->filled, i = 0;
    if (!frontend->has_sample) {
        frontend->before[0] = samples[0];
    }
    if (n < 0) {
        i = count < -n ? count : -n;
        frontend->before[0] = samples[i - 1];
    }
    FVQ_KEEP_LOOP while (i < count) { /* each half of the frame fills every other word */
        const int to_middle = FVQ_FFT_SIZE / 2 - n;
        const int stop = i < to_middle && to_middle < count ? to_middle : count;
        int32_t *word = &frontend->work[word_of_sample(n + i)];
        const int16_t *from = &samples[i];
        FVQ_KEEP_LOOP for (int batches = (stop - i) >> 4; batches != 0; batches--) {
            FVQ_UNROLL(16) for (int k = 0; k < 16; k++) {
                word[2 * k] = (uint16_t)from[k]; /* only the low half is read, and some cores extend a sign slowly */
            }
            from = FVQ_CURSOR(from + 16);
            word = FVQ_CURSOR(word + 32);
        }
        FVQ_KEEP_LOOP for (; from != &samples[stop]; word += 2) {
            *word = *from++;
        }
        i = stop;
    }
    frontend->before[1] = samples[count - 1];
}

static void analyse(fvq_frontend *frontend, uint16_t *logs)
{
    log_mel(frontend->work, transform_frame(frontend->before, frontend->work), logs);
    frontend->before[0] = frontend->before[1];
}
{% else %}
static void keep_samples(fvq_frontend *frontend, const int16_t *samples, int count)
{
    int place = 1 + frontend->filled;
    if (!frontend->has_sample) {
        frontend->line.samples[0] = samples[0];
    }
{% if plan.hop_length > plan.window_length %}
    if (place < 0) { /* these samples lie between two frames */
        const int skipped = count < -place ? count : -place;
        samples += skipped;
        count -= skipped;
        place = 0;
    }
{% endif %}
    int16_t *to = &frontend->line.samples[place];
    FVQ_KEEP_LOOP for (; count >= 16; count -= 16, to += 16, samples += 16) {
#if defined(__GNUC__) && defined(__ARM_FEATURE_UNALIGNED)
        typedef int32_t pair __attribute__((aligned(2), may_alias));
        FVQ_UNROLL(8) for (int i = 0; i < 8; i++) {
            ((pair *)to)[i] = ((const pair *)samples)[i];
        }
#else
        FVQ_UNROLL(16) for (int i = 0; i < 16; i++) {
            to[i] = samples[i];
        }
#endif
    }
    FVQ_KEEP_LOOP for (int i = 0; i < count; i++) {
        to[i] = samples[i];
    }
}

FVQ_STAGE void analyse(fvq_frontend *frontend, uint16_t *logs)
{
    int32_t work[FVQ_WORK_WORDS];
    log_mel(work, transform_frame(frontend->line.samples, work), logs);
{% if plan.hop_length > plan.window_length %}
{% elif plan.hop_length is even %}
    FVQ_UNROLL_BY(27) for (int i = 0; i < (FVQ_WINDOW_LENGTH - FVQ_HOP_LENGTH) / 2 + 1; i++) {
        frontend->line.pairs[i] = frontend->line.pairs[i + FVQ_HOP_LENGTH / 2];
    }
{% else %}
    FVQ_UNROLL_BY(8) for (int i = 0; i < FVQ_WINDOW_LENGTH - FVQ_HOP_LENGTH + 1; i++) {
        frontend->line.samples[i] = frontend->line.samples[i + FVQ_HOP_LENGTH];
    }
{% endif %}
}
{% endif %}

size_t fvq_frontend_push(fvq_frontend *frontend, const int16_t *samples, size_t count, fvq_frame *frame)
{
    const size_t wanted = (size_t)(FVQ_WINDOW_LENGTH - frontend->filled);
    const size_t taken = count < wanted ? count : wanted;
    frame->ready = taken == wanted;
    if (taken > 0) {
        keep_samples(frontend, samples, (int)taken);
        frontend->filled += (int32_t)taken;
        frontend->has_sample = 1;
    }
    if (frame->ready) {
        analyse(frontend, frame->logs);
        cepstrum(frame->logs, frame->cepstra);
{% if plan.deltas %}
        append_deltas(frontend->history, !frontend->has_frame, frame->cepstra);
{% endif %}
        frame->speech = (uint8_t)is_speech(&frontend->silence, frame->logs[FVQ_FILTERS]);
        if (frame->speech) {
            normalise(fvq_scaling, frontend->running_q17, frame->cepstra, frame->features);
        }
        frontend->filled -= FVQ_HOP_LENGTH;
        frontend->has_frame = 1;
    }
    return taken;
}

int32_t fvq_power_spectrum(const int16_t *samples, int32_t work[FVQ_WORK_WORDS])
{
    place_frame(samples, work);
    return power_spectrum(samples, work);
}

/* ---- Verification ---- */

static int is_to_be_scored(fvq_recent_speech *recent, const fvq_frame *frame)
{
    const int32_t level = frame->logs[FVQ_FILTERS];
    return note_frame(&recent->state, recent->blocks, recent->loudness, recent->misses, level, frame->speech);
}

fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes)
{
    const int whole = model != NULL && bytes == FVQ_MODEL_BYTES;
    const fvq_status status = whole ? (fvq_status)examine(model, FINGERPRINT_OF_BACKGROUND) : FVQ_NOT_A_MODEL;
    verifier->model = status == FVQ_OK ? model : NULL;
    fvq_reset(verifier);
    return status;
}

void fvq_reset(fvq_verifier *verifier)
{
    fvq_frontend_reset(&verifier->frontend);
    clear(&verifier->recent, sizeof verifier->recent);
}

void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score)
{
    int32_t terms[FVQ_DIMENSIONS], picks[FVQ_PICK_COUNT];
    score->scored = verifier->model != NULL && frame->ready && is_to_be_scored(&verifier->recent, frame);
    if (!score->scored) {
        return;
    }
    prepare_terms(frame->features, terms);
    score->background_cost = mixture_cost(terms, fvq_background, FVQ_BACKGROUND_COMPONENTS, picks);
    score->best = picks[0];
    FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
        const int32_t *mixture = &verifier->model[HEADER_WORDS + state * FVQ_STATE_WORDS];
        score->ratios[state] = (int16_t)ratio_q8(terms, mixture, picks, score->background_cost);
    }
    note_score(&verifier->recent.state, verifier->recent.blocks, frame->logs, picks[0], score->ratios);
}

void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count)
{
    fvq_frame frame;
    fvq_frame_score score;
    FVQ_KEEP_LOOP for (size_t done = 0; done < count;) {
        done += fvq_frontend_push(&verifier->frontend, &samples[done], count - done, &frame);
        fvq_push_frame(verifier, &frame, &score);
    }
}

int fvq_is_talking(const fvq_verifier *verifier)
{
    return is_talking(verifier->recent.state.block, verifier->recent.blocks);
}

fvq_decision fvq_decide(const fvq_verifier *verifier, fvq_verdict *verdict)
{
    fvq_verdict unwanted;
    fvq_verdict *out = verdict != NULL ? verdict : &unwanted;
    const int32_t anchor_q8 = verifier->model != NULL ? verifier->model[ANCHOR] : 0;
    judge(verifier->recent.blocks, verifier->recent.misses, fvq_thresholds, anchor_q8, out);
    return (fvq_decision)out->decision;
}
{% if enroll_frames %}

{% include "enrolment.c" %}
{% endif %}
