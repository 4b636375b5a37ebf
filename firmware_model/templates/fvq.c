/* The public functions: they move samples and state to and from the kernels, and do no arithmetic on them.
   {{ stamp }} */
#include "fvq.h"

#include "fvq_background.h"
#include "fvq_kernels.h"

#define FINGERPRINT_OF_BACKGROUND ((int32_t){{ "%#010x" % (fingerprint % 2**32) }}u)
#define DEFAULT_THRESHOLD_Q8 ({{ threshold_q8 }}) /* for {{ parts_per_million }} false accepts in a million */

FVQ_STAGE void clear(void *memory, size_t bytes)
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
/* Copy samples to every other word. Only a word's low half is read, and some cores are slow to extend a sign. */
static void spread(const int16_t *from, int32_t *word, int count)
{
#if defined(FVQ_THUMB1)
    enum { BATCH = 8 };
#else
    enum { BATCH = 16 };
#endif
    FVQ_KEEP_LOOP for (unsigned batches = (unsigned)count / BATCH; batches != 0; batches--) {
        FVQ_UNROLL(16) for (int i = 0; i < BATCH; i++) {
            word[2 * i] = (uint16_t)from[i];
        }
        from = FVQ_CURSOR(from + BATCH);
        word = FVQ_CURSOR(word + 2 * BATCH);
    }
    FVQ_KEEP_LOOP for (int i = 0; i < (count & (BATCH - 1)); i++) {
        word[2 * i] = (uint16_t)from[i];
    }
}

static void keep_samples(fvq_frontend *frontend, const int16_t *samples, int count)
{
    int n = frontend->filled;
    if (!frontend->has_sample) {
        frontend->before[0] = samples[0];
    }
    frontend->before[1] = samples[count - 1];
    FVQ_KEEP_LOOP while (count > 0) { /* a run lies between two frames, or in one half of the FFT's input */
        const int room = (n < 0 ? 0 : n < FVQ_FFT_SIZE / 2 ? FVQ_FFT_SIZE / 2 : FVQ_FFT_SIZE) - n;
        const int run = count < room ? count : room;
        if (n < 0) {
            frontend->before[0] = samples[run - 1];
        } else {
            spread(samples, &frontend->work[word_of_sample(n)], run);
        }
        samples += run;
        count -= run;
        n += run;
    }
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
    FVQ_UNROLL_BY(9) for (int i = 0; i < (FVQ_WINDOW_LENGTH - FVQ_HOP_LENGTH) / 2 + 1; i++) {
        frontend->line.pairs[i] = frontend->line.pairs[i + FVQ_HOP_LENGTH / 2];
    }
{% else %}
    FVQ_UNROLL_BY(8) for (int i = 0; i < FVQ_WINDOW_LENGTH - FVQ_HOP_LENGTH + 1; i++) {
        frontend->line.samples[i] = frontend->line.samples[i + FVQ_HOP_LENGTH];
    }
{% endif %}
}
{% endif %}

static void start_attempt(fvq_frontend *frontend)
{
    clear(&frontend->attempt, sizeof frontend->attempt);
{% if plan.mean_eighths %}
    clear(frontend->running_q17, sizeof frontend->running_q17);
{% endif %}
}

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
        const int32_t talk_before = frontend->attempt.talk;
        analyse(frontend, frame->logs);
{% if plan.floor_depth %}
        floor_filters(&frontend->silence, frame->logs);
{% endif %}
        cepstrum(frame->logs, frame->cepstra);
{% if plan.deltas %}
        append_deltas(frontend->history, !frontend->has_frame, frame->cepstra);
{% endif %}
        frame->speech = (uint8_t)is_speech(&frontend->silence, frame->logs[FVQ_FILTERS]);
        if (frame->speech) {
            normalise(fvq_scaling, frontend->running_q17, frame->cepstra, frame->features);
        }
        frame->ends_attempt = (uint8_t)ends_attempt(&frontend->attempt, frame->logs[FVQ_FILTERS], frame->speech);
        frame->talk = (int16_t)(frontend->attempt.talk - talk_before);
        if (frame->ends_attempt) {
            start_attempt(frontend);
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
    return note_frame(&recent->state, recent->loudness, recent->misses, frame->logs[FVQ_FILTERS], frame->speech);
}

static void add_to_recent(fvq_recent_speech *recent, const fvq_frame *frame, const fvq_frame_score *score)
{
    note_score(&recent->state, recent->sums, fvq_scaling, frame->logs, frame->cepstra, score->background_cost,
               (int)score->best, score->ratios);
}

static void copy_verdict(const fvq_verdict *from, fvq_verdict *to) /* an assignment could become a call to memcpy */
{
    FVQ_KEEP_LOOP for (size_t i = 0; i < sizeof *to; i++) {
        ((volatile unsigned char *)to)[i] = ((const unsigned char *)from)[i];
    }
}

static fvq_status status_of(const int32_t *model, size_t bytes)
{
    const int whole = model != NULL && (uintptr_t)model % sizeof *model == 0 && bytes == FVQ_MODEL_BYTES;
    return whole ? (fvq_status)examine(model, FINGERPRINT_OF_BACKGROUND) : FVQ_NOT_A_MODEL;
}

fvq_status fvq_init(fvq_verifier *verifier, const int32_t *model, size_t bytes)
{
    const fvq_status status = status_of(model, bytes);
    verifier->model = status == FVQ_OK ? model : NULL;
    verifier->model_hash = status == FVQ_OK ? quick_hash(model) : 0;
    verifier->threshold_q8 = DEFAULT_THRESHOLD_Q8;
    fvq_reset(verifier);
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
    clear(&verifier->talk, sizeof *verifier - offsetof(fvq_verifier, talk));
}

int fvq_is_talking(const fvq_verifier *verifier)
{
    return verifier->talk >= FVQ_STRAY_FRAMES;
}

/* Judge the open attempt, into `held`. */
static void judge_attempt(fvq_verifier *verifier, int intact)
{
    const fvq_recent_speech *const recent = &verifier->recent;
{% if lends_fft_words %}
    /* Between calls, each of the FFT's words holds only a 16-bit sample. Pairing them frees room for the summary. */
    int32_t *const samples = verifier->frontend.work, *const summary = &samples[FVQ_FFT_SIZE / 2];
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_SUMMARY_WORDS; i++) {
        samples[i] = (int32_t)((uint32_t)summary[i] << 16 | (uint16_t)samples[i]);
    }
{% else %}
    int32_t summary[FVQ_SUMMARY_WORDS];
{% endif %}
    summarise(recent->sums, recent->misses, summary);
    judge(intact ? &verifier->model[HEADER_WORDS] : NULL, summary, total_ratio_q8(recent->sums),
          intact ? hindrance(summary, verifier->talk) : FVQ_NO_MODEL, verifier->threshold_q8, &verifier->held);
{% if lends_fft_words %}
    FVQ_KEEP_LOOP for (int i = 0; i < FVQ_SUMMARY_WORDS; i++) {
        summary[i] = samples[i] >> 16;
    }
{% endif %}
}

fvq_decision fvq_decide(fvq_verifier *verifier, fvq_verdict *verdict)
{
    const int intact = verifier->model != NULL && quick_hash(verifier->model) == verifier->model_hash;
    if (!intact || verifier->held_for == 0) {
        judge_attempt(verifier, intact);
    }
    if (verdict != NULL) {
        copy_verdict(&verifier->held, verdict);
    }
    return (fvq_decision)verifier->held.decision;
}

int fvq_take_verdict(fvq_verifier *verifier, fvq_verdict *verdict)
{
    const int untaken = verifier->untaken && verifier->held_for > 0;
    if (untaken) {
        verifier->untaken = 0;
        (void)fvq_decide(verifier, verdict);
    }
    return untaken;
}

FVQ_HELPER void conclude(fvq_verifier *verifier)
{
    if (fvq_is_talking(verifier)) {
        (void)fvq_decide(verifier, NULL);
        verifier->held_for = FVQ_HELD_FRAMES;
        verifier->untaken = 1;
    }
    verifier->talk = 0;
    clear(&verifier->recent, sizeof verifier->recent);
}

void fvq_end_attempt(fvq_verifier *verifier)
{
    conclude(verifier);
    start_attempt(&verifier->frontend);
}

FVQ_STAGE void score_frame(const int32_t *model, const fvq_frame *frame, fvq_frame_score *score)
{
    int32_t terms[FVQ_DIMENSIONS], picks[FVQ_PICK_COUNT];
    prepare_terms(frame->features, terms);
    score->background_cost = mixture_cost(terms, fvq_background, FVQ_BACKGROUND_COMPONENTS, picks);
    score->best = picks[0];
    FVQ_KEEP_LOOP for (int state = 0; state < FVQ_STATES; state++) {
        const int first = FVQ_FIRST_MIXTURE_WORD + state * FVQ_STATE_WORDS;
        score->ratios[state] = (int16_t)(model ? ratio_q8(terms, &model[first], picks, score->background_cost) : 0);
    }
}

/* Return whether the frame ends an attempt. */
FVQ_INLINE int follow_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score)
{
    score->scored = frame->ready && verifier->model != NULL && is_to_be_scored(&verifier->recent, frame);
    if (score->scored) {
        score_frame(verifier->model, frame, score);
        add_to_recent(&verifier->recent, frame, score);
    }
    if (!frame->ready) {
        return 0;
    }
    verifier->talk += frame->talk; /* its own count, since a shared front end does not see its resets */
    /* An earlier speaker's verdict never stands once someone is talking. */
    verifier->held_for = fvq_is_talking(verifier) || verifier->held_for == 0 ? 0 : verifier->held_for - 1;
    return frame->ends_attempt;
}

void fvq_push_frame(fvq_verifier *verifier, const fvq_frame *frame, fvq_frame_score *score)
{
    if (follow_frame(verifier, frame, score)) {
        conclude(verifier);
    }
}

/* Take samples up to the end of a frame, and return how many, negated if that ends an attempt. The frame is then off
   the stack before a decision needs the room. */
FVQ_STAGE int push_one_frame(fvq_verifier *verifier, const int16_t *samples, size_t count)
{
    fvq_frame frame;
    fvq_frame_score score;
    const int taken = (int)fvq_frontend_push(&verifier->frontend, samples, count, &frame);
    return follow_frame(verifier, &frame, &score) ? -taken : taken;
}

void fvq_push(fvq_verifier *verifier, const int16_t *samples, size_t count)
{
    FVQ_KEEP_LOOP while (count > 0) {
        int taken = push_one_frame(verifier, samples, count);
        if (taken < 0) {
            conclude(verifier);
            taken = -taken;
        }
        samples += taken;
        count -= (size_t)taken;
    }
}
{% if enroll_frames %}

{% include "enrolment.c" %}
{% endif %}
