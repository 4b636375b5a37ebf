/* The library on a host. It reads 16-bit mono PCM at FVQ_SAMPLE_RATE from standard input.

       example                 verify against the exported speakers
       example verify FILE     verify against a stored model
       example enroll FILE     enrol, and store the model in a new file

   It exits as `fixedvq verify` does: 0 accept, 1 reject, 2 error, 3 too little speech.
   {{ stamp }} */
#include <stdio.h>
#include <string.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "fvq.h"
#include "fvq_models.h"

#define MOST_SPEAKERS (FVQ_SPEAKER_COUNT + 1)

static int16_t samples[256];

static size_t read_samples(void)
{
    return fread(samples, sizeof samples[0], sizeof samples / sizeof samples[0], stdin);
}

static int fail(const char *message)
{
    fprintf(stderr, "error: %s\n", message);
    return 2;
}

/* A device that listens for one speaker needs only fvq_init, fvq_push and fvq_decide. Here speakers share one
   front end, and the verdict is kept from the last speech, since a file may end in any length of silence. */
static int verify(const fvq_speaker *speakers, int count)
{
    static fvq_verifier verifiers[MOST_SPEAKERS];
    static fvq_verdict verdicts[MOST_SPEAKERS];
    int status = FVQ_TOO_LITTLE_SPEECH;
    for (int s = 0; s < count; s++) {
        if (fvq_init(&verifiers[s], speakers[s].model, FVQ_MODEL_BYTES) != FVQ_OK) {
            return fail("the model is damaged, or was enrolled with another background");
        }
        fvq_decide(&verifiers[s], &verdicts[s]);
    }
    for (size_t length; (length = read_samples()) > 0;) {
        for (size_t done = 0; done < length;) {
            fvq_frame frame;
            done += fvq_frontend_push(&verifiers[0].frontend, &samples[done], length - done, &frame);
            for (int s = 0; s < count; s++) {
                fvq_frame_score score;
                fvq_push_frame(&verifiers[s], &frame, &score);
                if (score.scored && (fvq_is_talking(&verifiers[s]) || verdicts[s].frames < FVQ_LEAST_FRAMES)) {
                    fvq_decide(&verifiers[s], &verdicts[s]);
                }
            }
        }
    }
    for (int s = 0; s < count; s++) {
        static const char *const words[] = {"accept", "reject", "", "too little speech"};
        printf("%s: %s, score %ld/256 over %ld frames\n", speakers[s].name, words[verdicts[s].decision],
               (long)verdicts[s].score_q8, (long)verdicts[s].frames);
        status = verdicts[s].decision < status ? (int)verdicts[s].decision : status;
    }
    return status;
}

static int verify_stored(const char *path)
{
    static int32_t model[FVQ_MODEL_WORDS + 1];
    const fvq_speaker speaker = {path, model};
    FILE *file = fopen(path, "rb");
    const size_t bytes = file ? fread(model, 1, sizeof model, file) : 0;
    if (file) {
        fclose(file);
    }
    return bytes == FVQ_MODEL_BYTES ? verify(&speaker, 1) : fail("cannot read a model of this design from that file");
}

#if FVQ_CAN_ENROLL
static int enroll(const char *path)
{
    static fvq_enroller enroller;
    const int32_t *model;
    FILE *file;
    fvq_enroll_begin(&enroller);
    for (size_t length; (length = read_samples()) > 0;) {
        fvq_enroll_push(&enroller, samples, length);
    }
    if ((model = fvq_enroll_finish(&enroller)) == NULL) {
        puts("too little speech");
        return FVQ_TOO_LITTLE_SPEECH;
    }
    if ((file = fopen(path, "wbx")) == NULL) {
        return fail("cannot create that file, or it exists already");
    }
    return (fwrite(model, FVQ_MODEL_BYTES, 1, file) == 1) & (fclose(file) == 0) ? 0 : fail("cannot write that file");
}
#endif

int main(int count, char **arguments)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY); /* in text mode, a byte of 26 would end the audio */
#endif
    if (count == 1 && FVQ_SPEAKER_COUNT > 0) {
        return verify(fvq_speakers, FVQ_SPEAKER_COUNT);
    }
    if (count == 3 && strcmp(arguments[1], "verify") == 0) {
        return verify_stored(arguments[2]);
    }
#if FVQ_CAN_ENROLL
    if (count == 3 && strcmp(arguments[1], "enroll") == 0) {
        return enroll(arguments[2]);
    }
#endif
    return fail("usage: example [{{ "enroll FILE | " if enroll_frames }}verify FILE] < audio.raw");
}
