/* The library on a host. It reads 16-bit mono PCM at FVQ_SAMPLE_RATE from standard input.

       example                 verify against the exported speakers
       example verify FILE     verify against a stored model
       example enroll FILE     enrol, and store the model in a new file
       example update OLD NEW  add a second sitting to a stored model, and store the result in a new file

   It exits as `fixedvq verify` does, by the last attempt: 0 accept, 1 reject, 2 error, 3 more speech needed.
   {{ stamp }} */
#include <stdio.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#elif defined(__unix__) || defined(__APPLE__)
#include <sys/stat.h>
#endif

#include "fvq.h"
#include "fvq_models.h"

#define MOST_SPEAKERS (FVQ_SPEAKER_COUNT + 1)

enum { ACCEPTED, REJECTED, FAILED, UNHEARD }; /* exit statuses */

static int16_t samples[256];

static size_t read_samples(void)
{
    return fread(samples, sizeof samples[0], sizeof samples / sizeof samples[0], stdin);
}

static int fail(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    return FAILED;
}

static void print_verdict(const fvq_speaker *speaker, const fvq_verdict *verdict)
{
    static const char *const outcomes[] = {
        [FVQ_NO_REASON] = "no verdict",
        [FVQ_OTHER_VOICE] = "reject",
        [FVQ_UNDECIDED] = "undecided",
        [FVQ_TOO_SHORT] = "too little speech",
        [FVQ_NOT_SPEECH] = "too little speech (it is some other sound)",
        [FVQ_NO_MODEL] = "no model",
        [FVQ_MUST_ENROLL_AGAIN] = "too little speech (the model is from fixedvq 0.1.0; enrol again)",
    };
    const char *const outcome = verdict->decision == FVQ_ACCEPT ? "accept" : outcomes[verdict->reason];
    printf("%s: %s, score %ld/256 over %ld frames, log-odds %ld/256\n", speaker->name, outcome,
           (long)verdict->score_q8, (long)verdict->frames, (long)verdict->odds_q8);
    fflush(stdout); /* the input may be a live microphone */
}

/* Print a verdict for each attempt, and return the best status of the last. A device that listens for one speaker
   can simply call fvq_push; here several share one front end. */
static int verify(const fvq_speaker *speakers, int count)
{
    static fvq_verifier verifiers[MOST_SPEAKERS];
    static fvq_verdict verdicts[MOST_SPEAKERS];
    int status = UNHEARD, heard_an_attempt = 0;
    for (int s = 0; s < count; s++) {
        if (fvq_init(&verifiers[s], speakers[s].model, FVQ_MODEL_BYTES) != FVQ_OK) {
            return fail("the model is damaged, or was enrolled with another background");
        }
    }
    for (size_t length; (length = read_samples()) > 0;) {
        for (size_t done = 0; done < length;) {
            fvq_frame frame;
            done += fvq_frontend_push(&verifiers[0].frontend, &samples[done], length - done, &frame);
            for (int s = 0; s < count; s++) {
                fvq_frame_score score;
                fvq_push_frame(&verifiers[s], &frame, &score);
                if (fvq_take_verdict(&verifiers[s], &verdicts[s])) {
                    print_verdict(&speakers[s], &verdicts[s]);
                    heard_an_attempt = 1;
                }
            }
        }
    }
    for (int s = 0; s < count; s++) {
        if (fvq_is_talking(&verifiers[s]) || !heard_an_attempt) { /* the audio ended before a pause, or had no talk */
            fvq_decide(&verifiers[s], &verdicts[s]);
            print_verdict(&speakers[s], &verdicts[s]);
        }
        if (verdicts[s].decision == FVQ_ACCEPT) {
            status = ACCEPTED;
        } else if (verdicts[s].decision == FVQ_REJECT && status != ACCEPTED) {
            status = REJECTED;
        }
    }
    return status;
}

/* Return null unless the file is the size of a model. */
static const int32_t *read_model(const char *path)
{
    static int32_t model[FVQ_MODEL_WORDS + 1];
    FILE *file = fopen(path, "rb");
    const size_t bytes = file ? fread(model, 1, sizeof model, file) : 0;
    if (file) {
        fclose(file);
    }
    return bytes == FVQ_MODEL_BYTES ? model : NULL;
}

static int verify_stored(const char *path)
{
    const fvq_speaker speaker = {path, read_model(path)};
    return speaker.model ? verify(&speaker, 1) : fail("cannot read a model of this design from that file");
}

#if FVQ_CAN_ENROLL
/* Enrol afresh if `earlier_path` is null. */
static int enroll(const char *earlier_path, const char *path)
{
    static fvq_enroller enroller;
    const int32_t *model;
    FILE *file;
    if (earlier_path == NULL) {
        fvq_enroll_begin(&enroller);
    } else if (fvq_enroll_update(&enroller, read_model(earlier_path), FVQ_MODEL_BYTES) != FVQ_OK) {
        return fail("that file holds no model that this build can update; enrol again");
    }
    for (size_t length; (length = read_samples()) > 0;) {
        fvq_enroll_push(&enroller, samples, length);
    }
    if ((model = fvq_enroll_finish(&enroller)) == NULL) {
        if (fvq_enroll_is_other_voice(&enroller)) {
            return fail("the model firmly rejects this voice");
        }
        puts("too little speech");
        return UNHEARD;
    }
    if ((file = fopen(path, "wbx")) == NULL) {
        return fail("cannot create that file, or it exists already");
    }
    const size_t written = fwrite(model, FVQ_MODEL_BYTES, 1, file);
    return fclose(file) == 0 && written == 1 ? 0 : fail("cannot write that file");
}
#endif

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(int count, char **arguments)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY); /* in text mode, a byte of 26 would end the audio */
#elif defined(__unix__) || defined(__APPLE__)
    umask(077); /* a stored model describes a person's voice */
#endif
    if (count == 1 && FVQ_SPEAKER_COUNT > 0) {
        return verify(fvq_speakers, FVQ_SPEAKER_COUNT);
    }
    if (count == 3 && strcmp(arguments[1], "verify") == 0) {
        return verify_stored(arguments[2]);
    }
#if FVQ_CAN_ENROLL
    if (count == 3 && strcmp(arguments[1], "enroll") == 0) {
        return enroll(NULL, arguments[2]);
    }
    if (count == 4 && strcmp(arguments[1], "update") == 0) {
        return enroll(arguments[2], arguments[3]);
    }
#endif
    return fail("usage: example [{{ "enroll FILE | update OLD NEW | " if enroll_frames }}verify FILE] < audio.raw");
}
