/* A plain float scorer: diagonal Gaussians, unrolled over dimensions, then log-sum-exp. "setup.h" gives the models. */
#include <math.h>

#include "setup.h"

typedef struct {
    float log_weight; /* with the Gaussian's normalising term */
    float mean[CEPSTRA];
    float half_precision[CEPSTRA];
} gaussian;

/* e^x for x <= 0, to about 4e-6. The compiler's own expf is slow enough to make the comparison unfair. */
static inline float exp_of_negative(float x)
{
    if (x < -17.0f) /* lost in a float sum that holds 1 */
        return 0;
    int octaves = (int)(x * 1.44269504f - 0.5f);
    float rest = x - (float)octaves * 0.69314718f;
    union {
        float value;
        int bits;
    } result = {1 + rest * (1 + rest * (1 / 2.f + rest * (1 / 6.f + rest * (1 / 24.f + rest * (1 / 120.f)))))};
    result.bits += octaves * (1 << 23);
    return result.value;
}

static inline float log_likelihood(const float *restrict x, const gaussian *model, int components)
{
    float scores[BACKGROUND_COMPONENTS], best = -1e30f;
    for (int k = 0; k < components; k++) {
        float score = model[k].log_weight;
#pragma clang loop unroll(full)
        for (int d = 0; d < CEPSTRA; d++) {
            float gap = x[d] - model[k].mean[d];
            score -= gap * gap * model[k].half_precision[d];
        }
        scores[k] = score;
        best = score > best ? score : best;
    }
    float sum = 0;
    for (int k = 0; k < components; k++)
        sum += exp_of_negative(scores[k] - best);
    return best + logf(sum);
}

int start(void) { return 0; }

void process(const float *features, float *log_ratio)
{
    *log_ratio = log_likelihood(features, (const gaussian *)speaker, SPEAKER_COMPONENTS);
#ifndef ONE_MIXTURE
    *log_ratio -= log_likelihood(features, (const gaussian *)background, BACKGROUND_COMPONENTS);
#endif
}
