/* A voice lock: it enrols its owner, keeps the model in flash, and decides on each attempt.
   {{ stamp }} */
#include <stdio.h>

#include "fvq_board.h"
#include "fvq_models.h"
#include "fvq_selftest.h"
#include "fvq_store.h"

#define CHECKSUM_WORD 2 /* of a stored model */

/* The device never verifies while it enrols, so the two share their memory. */
static union {
    fvq_verifier verifier;
#if FVQ_CAN_ENROLL
    fvq_enroller enroller;
#endif
} memory;

static const int32_t *model; /* in flash */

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

static void listen(void)
{
    const int16_t *samples;
    fvq_verdict verdict;
    fvq_reset(&memory.verifier);
    for (size_t count; (count = board_next_block(&samples)) > 0;) {
        fvq_push(&memory.verifier, samples, count);
    }
    fvq_decide(&memory.verifier, &verdict);
    printf("%s, score %ld/256\n",
           verdict.decision == FVQ_ACCEPT ? "accept" : verdict.decision == FVQ_REJECT ? "reject" : "too little speech",
           (long)verdict.score_q8);
}

#if FVQ_CAN_ENROLL
static void enroll(void)
{
    const int16_t *samples;
    const int32_t *fresh;
    fvq_enroll_begin(&memory.enroller);
    for (size_t count; (count = board_next_block(&samples)) > 0;) {
        fvq_enroll_push(&memory.enroller, samples, count);
    }
    if ((fresh = fvq_enroll_finish(&memory.enroller)) == NULL) {
        puts("not stored: too little speech");
    } else {
        store_model(fresh);
    }
}
#else
/* This design's trainer runs only on the host, so the model comes with the export. A product might receive it. */
static void enroll(void)
{
    if (fvq_speakers[0].model == NULL) {
        puts("not stored: enrol on the host, and export that speaker");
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

int main(void)
{
    load_model();
    for (board_request request; (request = board_next_request()) != BOARD_OFF;) {
        if (request == BOARD_LISTEN) {
            listen();
            continue;
        }
        if (request == BOARD_SELFTEST) {
            run_selftests();
        } else {
            enroll();
        }
        load_model(); /* the verifier's memory has been used for something else */
    }
    return 0;
}
