/* CMSIS-DSP's Gaussian naive Bayes. It finds the likeliest class, and does not sum the classes' densities. */
#include "setup.h"

static const arm_gaussian_naive_bayes_instance_f32 model = {COLUMNS, COMPONENTS, means, variances, weights, 0};

int start(void) { return 0; }

void process(const float *row, float *best_log_density)
{
    float each[COMPONENTS];
    *best_log_density = each[arm_gaussian_naive_bayes_predict_f32(&model, row, each, 0)];
}
