/* {{ title }}. INTEGRATION.md describes this API.
   {{ stamp }} */
#ifndef FVQ_H
#define FVQ_H

#include "fvq_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A row is FVQ_COLUMNS integers. Column i holds round(x 2^fvq_input_fraction[i]), for x in the units that the model was
   fitted in. A value beyond its column's range is taken as the range's end, and counted. */
extern const int16_t fvq_input_fraction[FVQ_COLUMNS];

extern const fvq_estimator fvq_trained; /* the model that was exported */

{% if form == "axes" %}
#define FVQ_PROJECTION_UNIT {{ unit }} /* one step of a projection, in the units of x */

/* Write the row's FVQ_COMPONENTS principal components. Return how many of its values were clipped. */
int fvq_project(const fvq_estimator *model, const int32_t *row, int32_t *projections);
{% elif form == "codes" %}
#define FVQ_DISTANCE_UNIT {{ unit }} /* one step of a squared distance, in the squared units of x */

/* Return the row's nearest code. */
fvq_nearest fvq_predict(const fvq_estimator *model, const int32_t *row);
{% else %}
#define FVQ_NAT 16384 /* in a log density */

/* Return the row's log density and its likeliest component. */
fvq_likeliest fvq_predict(const fvq_estimator *model, const int32_t *row);

/* The same. Also write each of the FVQ_COMPONENTS posterior probabilities, where 32768 is 1. */
fvq_likeliest fvq_predict_proba(const fvq_estimator *model, const int32_t *row, uint16_t *shares);
{% endif %}
{% if fits %}

/* ---- Fitting on the device ---- */

#define FVQ_FINGERPRINT {{ "0x%08xu" % fingerprint }} /* keep it beside a stored model: another export may scale rows otherwise */
#define FVQ_SEED {{ seed }} /* the estimator's random_state */
#define FVQ_MOST_ROWS {{ most_rows }}

/* The length of `work` for so many rows. */
{% if plan.grows_by_lbg %}
#define FVQ_WORK_LENGTH(count) FVQ_STATISTIC_COUNT
{% else %}
#define FVQ_START_LENGTH(count) ((count) < {{ start_rows }} ? (count) : {{ start_rows }})
#define FVQ_WORK_LENGTH(count) \
    (FVQ_START_LENGTH(count) > FVQ_STATISTIC_COUNT ? FVQ_START_LENGTH(count) : FVQ_STATISTIC_COUNT)
{% endif %}

/* Write a row's FVQ_COLUMNS features, which is how rows are kept for fitting. Return how many were clipped. */
int fvq_scale(const int32_t *row, fvq_word_t *features);

/* fvq_predict, for a row that fvq_scale has written. */
{{ result }} fvq_predict_scaled(const fvq_estimator *model, const fvq_word_t *features);

/* Fit a new model to `count` rows of features, which lie end to end, by {{ trainer }}.
   Return 1. With under FVQ_COMPONENTS rows, over FVQ_MOST_ROWS or too short a `work`, change nothing and return 0. */
int fvq_fit(fvq_estimator *model, const fvq_word_t *features, int count, int32_t seed, int64_t *work, size_t work_length);

/* The same, but go on from `model` as it stands, such as a copy of fvq_trained. */
int fvq_refit(fvq_estimator *model, const fvq_word_t *features, int count, int64_t *work, size_t work_length);
{% endif %}

#ifdef __cplusplus
}
#endif

#endif
