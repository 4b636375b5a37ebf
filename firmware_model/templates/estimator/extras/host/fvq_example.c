/* Reads rows of FVQ_COLUMNS numbers, in the units that the model was fitted in, and prints each row's answer:
       ./example < rows.txt
   {{ stamp }} */
#include <stdio.h>

#include "fvq.h"

/* A device has integers already. This program has to make them: round(x 2^fraction), saturated. */
static int32_t to_input(double x, int fraction)
{
    for (; fraction != 0; fraction += fraction > 0 ? -1 : 1) {
        x *= fraction > 0 ? 2 : 0.5;
    }
    x += 0.5;
    return x >= INT32_MAX ? INT32_MAX : x <= INT32_MIN ? INT32_MIN : (int32_t)x - ((int32_t)x > x);
}

static void answer(const int32_t *row)
{
{% if form == "axes" %}
    int32_t projections[FVQ_COMPONENTS];
    const int clipped = fvq_project(&fvq_trained, row, projections);
    for (int k = 0; k < FVQ_COMPONENTS; k++) {
        printf("%.6g ", projections[k] * FVQ_PROJECTION_UNIT);
    }
    printf("clipped %d\n", clipped);
{% else %}
    const {{ result }} result = fvq_predict(&fvq_trained, row);
{% if form == "codes" %}
    printf("label %d squared_distance %.6g", (int)result.label, (double)result.distance * FVQ_DISTANCE_UNIT);
{% else %}
    printf("label %d log_density %.4f", (int)result.label, (double)result.log_density_q14 / FVQ_NAT);
{% endif %}
    printf(" clipped %d\n", (int)result.clipped);
{% endif %}
}

#if defined(__ELF__) || defined(__APPLE__)
#pragma weak main /* it gives way to yours, in a project that compiles every file */
#endif
int main(void)
{
    int32_t row[FVQ_COLUMNS];
    int column = 0, status;
    double x;
    while ((status = scanf("%lf ,", &x)) == 1 && x == x) {
        row[column] = to_input(x, fvq_input_fraction[column]);
        if (++column == FVQ_COLUMNS) {
            answer(row);
            column = 0;
        }
    }
    if (status != EOF || column != 0) {
        fprintf(stderr, "give rows of %d numbers, parted by spaces or commas, with no header\n", FVQ_COLUMNS);
        return 2;
    }
    return 0;
}
