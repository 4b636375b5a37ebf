/* A self-test for the target. It makes its own audio, and compares a hash of each stage with the Python model's.
   {{ stamp }} */
#ifndef FVQ_SELFTEST_H
#define FVQ_SELFTEST_H

#include "fvq.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Return null if this build gives Python's bits, or else the name of the first stage that does not.
   The verifier is only working memory, and is left without a model. */
const char *fvq_selftest(fvq_verifier *verifier);

#if FVQ_CAN_ENROLL
/* The same for enrolment and an update. Begin again before enrolling a person. */
const char *fvq_selftest_enrolment(fvq_enroller *enroller);
#endif

/* The hash is FNV-1a, over whole values. */
#define FVQ_EMPTY_HASH 2166136261u

static inline uint32_t fvq_hash_with(uint32_t hash, int32_t value)
{
    return (hash ^ (uint32_t)value) * 16777619u;
}

#ifdef __cplusplus
}
#endif
#endif
