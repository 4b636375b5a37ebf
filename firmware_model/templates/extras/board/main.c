/* A voice lock: it enrols its owner, keeps the model in flash, and decides on each attempt.
   {{ stamp }} */
#include <stdio.h>

#include "fvq_board.h"
#include "fvq_models.h"
#include "fvq_selftest.h"
#include "fvq_store.h"

#define CHECKSUM_WORD 2 /* of a stored model */
#define MOST_TRIES 6    /* without an accept; each is a new chance for a stranger */

/* The device never verifies while it enrols, so the two share their memory. */
static union {
    fvq_verifier verifier;
#if FVQ_CAN_ENROLL
    fvq_enroller enroller;
#endif
} memory;

static const int32_t *model; /* in flash */
static int tries;            /* keep this where it outlasts a restart, or cutting the power buys more */

static void load_model(void)
{
    if ((model = fvq_store_load(&memory.verifier)) == NULL) {
        puts("no model");
    } else {
        printf("loaded model %08lx\n", (unsigned long)model[CHECKSUM_WORD]);
    }
}

static void store_model(const int32_t *fresh)
{
    puts(fvq_store_save(fresh, model) ? "stored" : "not stored: the flash is faulty");
}

static void report_any_verdict(void)
{
    static const char *const reasons[] = {
        [FVQ_NO_REASON] = "the owner", [FVQ_OTHER_VOICE] = "another voice", [FVQ_TOO_SHORT] = "too short",
        [FVQ_NOT_SPEECH] = "not speech", [FVQ_NO_MODEL] = "no model", [FVQ_UNDECIDED] = "say more",
    };
    fvq_verdict verdict;
    if (!fvq_take_verdict(&memory.verifier, &verdict)) {
        return;
    }
    if (tries >= MOST_TRIES) {
        puts("stay locked: too many tries, so give the PIN");
        return;
    }
    const int was_judged = verdict.decision == FVQ_REJECT || verdict.reason == FVQ_UNDECIDED;
    tries = verdict.decision == FVQ_ACCEPT ? 0 : tries + was_judged;
    printf("%s: %s, score %ld/256, log-odds %ld/256\n", verdict.decision == FVQ_ACCEPT ? "unlock" : "stay locked",
           reasons[verdict.reason], (long)verdict.score_q8, (long)verdict.odds_q8);
}

static void listen(void)
{
    const int16_t *samples;
    for (size_t count; (count = board_next_block(&samples)) > 0;) {
        fvq_push(&memory.verifier, samples, count);
        report_any_verdict();
    }
    fvq_end_attempt(&memory.verifier);
    report_any_verdict();
}

#if FVQ_CAN_ENROLL
static void enroll(int updating)
{
    const int16_t *samples;
    const int32_t *fresh;
    int shown = 0;
    if (!updating) {
        fvq_enroll_begin(&memory.enroller);
    } else if (fvq_enroll_update(&memory.enroller, model, FVQ_MODEL_BYTES) != FVQ_OK) {
        puts("not stored: there is no model that can be updated, so enrol");
        return;
    }
    for (size_t count; (count = board_next_block(&samples)) > 0;) {
        fvq_enroll_push(&memory.enroller, samples, count);
        if (fvq_enroll_progress(&memory.enroller) >= shown + 25) {
            printf("%d%%\n", shown += 25);
        }
    }
    if ((fresh = fvq_enroll_finish(&memory.enroller)) == NULL) {
        puts(fvq_enroll_is_other_voice(&memory.enroller) ? "not stored: another voice" : "not stored: too little speech");
    } else {
        store_model(fresh);
    }
}
#else
/* This design's trainer runs only on the host, so the model comes with the export. A product might receive it. */
static void enroll(int updating)
{
    if (updating || fvq_speakers[0].model == NULL) {
        puts("not stored: make the model on the host, and export it");
    } else {
        store_model(fvq_speakers[0].model);
    }
}
#endif

static void run_selftests(void)
{
    const char *stage = fvq_selftest(&memory.verifier);
#if FVQ_CAN_ENROLL
    stage = stage != NULL ? stage : fvq_selftest_enrolment(&memory.enroller);
#endif
    printf("self-test %s%s\n", stage != NULL ? "FAILED at " : "ok", stage != NULL ? stage : "");
}

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    load_model();
    for (board_request request; (request = board_next_request()) != BOARD_OFF;) {
        if (request == BOARD_LISTEN) {
            fvq_reset(&memory.verifier);
        }
        if (request == BOARD_LISTEN || request == BOARD_MORE) {
            listen();
            continue;
        }
        if (request == BOARD_PIN) {
            tries = 0;
        } else if (request == BOARD_SELFTEST) {
            run_selftests();
        } else {
            enroll(request == BOARD_UPDATE);
        }
        load_model(); /* the verifier's memory has been used for something else */
    }
    return 0;
}
