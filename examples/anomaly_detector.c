/* The device's side of anomaly_detector.py. Its sensor is the standard input, and its alarm the standard output. */
#include <stdio.h>

#include "pump.h"

enum { ROWS = 256, MARGIN = 5 * PUMP_NAT };
static pump_word_t features[ROWS * PUMP_COLUMNS];
static int64_t work[PUMP_WORK_LENGTH(ROWS)];
static pump_estimator model;

int main(void)
{
    int32_t row[PUMP_COLUMNS];
    int64_t least = INT64_MAX;
    for (int t = 0; t < ROWS && fread(row, sizeof row, 1, stdin); t++) {
        pump_scale(row, &features[t * PUMP_COLUMNS]);
    }
    pump_fit(&model, features, ROWS, PUMP_SEED, work, PUMP_WORK_LENGTH(ROWS));
    for (int t = 0; t < ROWS; t++) { /* the least likely of the normal readings sets the threshold */
        const int64_t score = pump_predict_scaled(&model, &features[t * PUMP_COLUMNS]).log_density_q14;
        least = score < least ? score : least;
    }
    while (fread(row, sizeof row, 1, stdin)) {
        const pump_likeliest result = pump_predict(&model, row);
        putchar(result.clipped || result.log_density_q14 < least - MARGIN);
    }
    return 0;
}
