/* The API, over the translated kernels.
   {{ stamp }} */
#include "fvq.h"

#include "fvq_cores.h" /* first, so that it stands in for kernels */
#include "fvq_kernels.h"
#include "fvq_trained.h"

{% if form == "axes" %}
int fvq_project(const fvq_estimator *model, const int32_t *row, int32_t *projections)
{
    return (int)project_row(model, row, projections);
}
{% elif form == "codes" %}
fvq_nearest fvq_predict(const fvq_estimator *model, const int32_t *row)
{
    fvq_word_t features[FVQ_COLUMNS];
    fvq_nearest result;
    result.clipped = scale_row(row, features);
    find_nearest(model, features, &result);
    return result;
}
{% else %}
{% for name, parameter, arguments in (("predict", "", "0, NULL"), ("predict_proba", ", uint16_t *shares", "1, shares")) %}
fvq_likeliest fvq_{{ name }}(const fvq_estimator *model, const int32_t *row{{ parameter }})
{
    fvq_likeliest result;
{% if form == "diagonal" %}
    fvq_word_t features[FVQ_COLUMNS];
    result.clipped = scale_row(row, features);
    score_diagonal(model, features, &result, {{ arguments }});
{% else %}
    score_full(model, row, &result, {{ arguments }});
{% endif %}
    return result;
}
{{ "\n" if loop.first -}}
{% endfor %}
{% endif %}
{% if fits %}

int fvq_scale(const int32_t *row, fvq_word_t *features)
{
    return (int)scale_row(row, features);
}

{{ result }} fvq_predict_scaled(const fvq_estimator *model, const fvq_word_t *features)
{
    {{ result }} result;
    result.clipped = 0;
    {{ "find_nearest(model, features, &result)" if form == "codes" else "score_diagonal(model, features, &result, 0, NULL)" }};
    return result;
}

static int can_fit(int count, size_t work_length)
{
    return count >= FVQ_COMPONENTS && count <= FVQ_MOST_ROWS && work_length >= (size_t)FVQ_WORK_LENGTH(count);
}

int fvq_fit(fvq_estimator *model, const fvq_word_t *features, int count, int32_t seed, int64_t *work, size_t work_length)
{
    if (!can_fit(count, work_length)) {
        return 0;
    }
    fit_afresh(model, features, count, seed, work);
    return 1;
}

int fvq_refit(fvq_estimator *model, const fvq_word_t *features, int count, int64_t *work, size_t work_length)
{
    if (!can_fit(count, work_length)) {
        return 0;
    }
    fit_again(model, features, count, work);
    return 1;
}
{% endif %}
