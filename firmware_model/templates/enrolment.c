/* ---- Enrolment ---- */

#define PROFILE_OF(enroller) (&(enroller)->model[HEADER_WORDS])
#define MIXTURE_OF(enroller) (&(enroller)->model[FVQ_FIRST_MIXTURE_WORD])

void fvq_enroll_begin(fvq_enroller *enroller)
{
    clear(enroller, sizeof *enroller);
}

fvq_status fvq_enroll_update(fvq_enroller *enroller, const int32_t *model, size_t bytes)
{
    fvq_status status;
    fvq_enroll_begin(enroller); /* first, so that a model inside the enroller, which this erases, is refused */
    status = status_of(model, bytes);
    if (status == FVQ_OK && model[HEADER_WORDS + PROFILE_SUMMARY + FRAMES] == 0) {
        status = FVQ_ENROLL_AGAIN;
    }
    enroller->earlier = model;
    enroller->finished = status != FVQ_OK;
    FVQ_KEEP_LOOP for (int i = 0, words = status == FVQ_OK ? FVQ_PROFILE_WORDS : 0; i < words; i++) {
        ((volatile int32_t *)PROFILE_OF(enroller))[i] = model[HEADER_WORDS + i]; /* or it would call memcpy */
    }
    return status;
}

void fvq_enroll_next_recording(fvq_enroller *enroller)
{
    fvq_frontend *const frontend = &enroller->frontend; /* its running mean carries on, as in one long recording */
    frontend->filled = 0;
    frontend->has_sample = 0;
    clear(&frontend->silence, sizeof frontend->silence);
}

{% if design.adapted %}
#define TALLIES_OF(enroller) (MIXTURE_OF(enroller) + FVQ_GROUP_WORDS)

/* Note what training needs of the next pending frame, and return where its features go. */
static int8_t *note_pending(fvq_enroller *e, const fvq_frame_score *score)
{
    e->bests[e->pending] = (uint16_t)score->best;
    return &e->features[e->pending * FVQ_DIMENSIONS];
}

static void keep_pending(fvq_enroller *e, int frame)
{
    tally_frame(&e->features[frame * FVQ_DIMENSIONS], e->bests[frame], TALLIES_OF(e));
}

static void train(fvq_enroller *e)
{
    if (e->earlier != NULL) {
        add_sitting(&e->earlier[HEADER_WORDS], &e->earlier[FVQ_FIRST_MIXTURE_WORD], TALLIES_OF(e), MIXTURE_OF(e));
    } else {
        adapt(fvq_background, TALLIES_OF(e), MIXTURE_OF(e));
    }
}
{% else %}
/* Note what training needs of the next pending frame, and return where its features go. */
static int8_t *note_pending(fvq_enroller *e, const fvq_frame_score *score)
{
    (void)score;
    e->positions[e->pending] = e->position;
    return &e->features[(e->frames + e->pending) * FVQ_DIMENSIONS];
}

static void keep_pending(fvq_enroller *e, int frame)
{
{% if design.training.trainer == "lbg" %}
    (void)e, (void)frame; /* the features are in place already */
{% else %}
    const int32_t rank = start_rank({{ design.training.seed }}, (int32_t)e->positions[frame]);
    offer_start(e->ranks, e->picks, FVQ_SPEAKER_COMPONENTS, rank, (int)e->frames + frame);
{% endif %}
}

static void train(fvq_enroller *e)
{
    if (e->earlier != NULL) {
        const int32_t *const earlier = &e->earlier[FVQ_FIRST_MIXTURE_WORD];
        tally_own_components(e->features, (int)e->frames, earlier, e->memory.statistics);
        add_sitting(&e->earlier[HEADER_WORDS], earlier, e->memory.statistics, MIXTURE_OF(e));
    } else {
        train_mixture(e->features, (int)e->frames, e->picks, e->labels, &e->memory, MIXTURE_OF(e));
    }
}
{% endif %}

/* Judge the pending segment, and keep or drop it. Unless that leaves `least` frames, return 0 and change nothing. */
FVQ_STAGE int close_segment(fvq_enroller *e, int32_t least)
{
    int32_t summary[FVQ_SUMMARY_WORDS];
    int is_noise = e->last_was_noise;
    summarise(e->recent.sums, e->recent.misses, summary);
    if (!e->keeps_all && 2 * summary[FRAMES] >= FVQ_SEGMENT_FRAMES) { /* a shorter one goes the way of the last */
        is_noise = !sounds_like_speech(summary);
    }
    if (e->frames + (is_noise ? 0 : e->pending) < least) {
        return 0;
    }
    if (!is_noise) {
        FVQ_KEEP_LOOP for (int frame = 0; frame < e->pending; frame++) {
            keep_pending(e, frame);
        }
        e->frames += e->pending;
        merge_segment(PROFILE_OF(e), summary);
    }
    e->last_was_noise = is_noise;
    e->pending = 0;
    clear(e->recent.sums, sizeof e->recent.sums);
    return 1;
}

static void enroll_frame(fvq_enroller *e, const fvq_frame *frame)
{
    const int scored = is_to_be_scored(&e->recent, frame);
    if (frame->speech) {
        fvq_frame_score score;
        volatile int8_t *features; /* or the loop would become a call to memcpy */
        score_frame(NULL, frame, &score);
        features = note_pending(e, &score);
        FVQ_KEEP_LOOP for (int i = 0; i < FVQ_DIMENSIONS; i++) {
            features[i] = frame->features[i];
        }
        e->pending++;
        if (scored) {
            add_to_recent(&e->recent, frame, &score);
        }
        if (recent_sum(e->recent.sums, BLOCK_FRAMES) == FVQ_SEGMENT_FRAMES) {
            (void)close_segment(e, 0);
        }
    }
{% if not design.adapted %}
    e->position++;
{% endif %}
}

void fvq_enroll_push(fvq_enroller *e, const int16_t *samples, size_t count)
{
    fvq_frame frame;
    for (size_t done = 0; done < count && !e->finished && e->frames + e->pending < FVQ_ENROLL_FRAMES;) {
        done += fvq_frontend_push(&e->frontend, &samples[done], count - done, &frame);
        if (frame.ready) {
            enroll_frame(e, &frame);
        }
    }
}

int fvq_enroll_progress(const fvq_enroller *enroller)
{
    const int full = enroller->frames + enroller->pending == FVQ_ENROLL_FRAMES;
    return full ? 100 : (int)progress_percent(enroller->frames, FVQ_AMPLE_ENROLLED);
}

static int earlier_is_lost(const fvq_enroller *e)
{
    return e->earlier != NULL && status_of(e->earlier, FVQ_MODEL_BYTES) != FVQ_OK;
}

const int32_t *fvq_enroll_finish(fvq_enroller *e)
{
    if (e->finished || earlier_is_lost(e) || !close_segment(e, e->keeps_all ? FVQ_SPEAKER_COMPONENTS : FVQ_LEAST_ENROLLED)) {
        return NULL;
    }
    train(e);
    finish_profile(fvq_background, MIXTURE_OF(e), PROFILE_OF(e));
    seal(e->model, FINGERPRINT_OF_BACKGROUND);
    e->finished = 1; /* the sums are spent, so neither more speech nor a second call may use them */
    return e->model;
}
