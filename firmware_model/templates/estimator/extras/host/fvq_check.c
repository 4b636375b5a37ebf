/* Compares this compiler's build with Python, bit for bit. Exit 0 if all agrees.
   {{ stamp }} */
#include <stdio.h>

#include "fvq.h"
#include "fvq_vectors.h"

static long differences;

static void compare(const char *what, int place, int64_t got, int64_t expected)
{
    if (got != expected && differences++ < 10) {
        printf("%s[%d] is %.0f, and Python has %.0f\n", what, place, (double)got, (double)expected);
    }
}

static void check_row(int t)
{
    const int32_t *row = &fvq_golden_rows[t * FVQ_COLUMNS];
{% if form == "axes" %}
    int32_t projections[FVQ_COMPONENTS];
    compare("clipped", t, fvq_project(&fvq_trained, row, projections), fvq_golden_clipped[t]);
    for (int k = 0; k < FVQ_COMPONENTS; k++) {
        compare("projections", t, projections[k], fvq_golden_projections[t * FVQ_COMPONENTS + k]);
    }
{% else %}
    const {{ result }} result = fvq_predict(&fvq_trained, row);
{% if form == "codes" %}
    compare("distances", t, result.distance, fvq_golden_distances[t]);
{% else %}
    uint16_t shares[FVQ_COMPONENTS];
    compare("log_densities", t, result.log_density_q14, fvq_golden_log_densities[t]);
    compare("log_densities", t, fvq_predict_proba(&fvq_trained, row, shares).log_density_q14, fvq_golden_log_densities[t]);
    for (int m = 0; m < FVQ_COMPONENTS; m++) {
        compare("shares", t, shares[m], fvq_golden_shares[t * FVQ_COMPONENTS + m]);
    }
{% endif %}
    compare("labels", t, result.label, fvq_golden_labels[t]);
    compare("clipped", t, result.clipped, fvq_golden_clipped[t]);
{% endif %}
}
{% if checks_fit %}

static void check_fit(void)
{
    static fvq_word_t features[FVQ_GOLDEN_USUAL * FVQ_COLUMNS];
    static int64_t work[FVQ_WORK_LENGTH(FVQ_GOLDEN_USUAL)];
    static fvq_estimator model;
    for (int t = 0; t < FVQ_GOLDEN_USUAL; t++) {
        fvq_scale(&fvq_golden_rows[t * FVQ_COLUMNS], &features[t * FVQ_COLUMNS]);
    }
    compare("fit", 0, fvq_fit(&model, features, FVQ_GOLDEN_USUAL, FVQ_SEED, work, sizeof work / sizeof *work), 1);
    for (int i = 0; i < FVQ_CONSTANT_COUNT; i++) {
        compare("fitted_constants", i, model.constants[i], fvq_golden_fitted_constants[i]);
    }
    for (int i = 0; i < FVQ_WORD_COUNT; i++) {
        compare("fitted_words", i, model.words[i], fvq_golden_fitted_words[i]);
    }
}
{% endif %}

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    for (int t = 0; t < FVQ_GOLDEN_COUNT; t++) {
        check_row(t);
    }
{% if checks_fit %}
    check_fit();
{% endif %}
    printf("%s: %ld values differ from Python, in %d rows{{ " and a fit" if checks_fit }}\n", differences ? "FAILED" : "ok", differences, FVQ_GOLDEN_COUNT);
    return differences != 0;
}
