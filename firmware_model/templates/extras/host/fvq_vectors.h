{% from "tables.jinja" import define %}
/* Golden vectors: what the Python model gives at each stage for {{ source }}.
   {{ stamp }} */
#ifndef FVQ_VECTORS_H
#define FVQ_VECTORS_H

#include <stdint.h>

#define FVQ_GOLDEN_SAMPLES {{ samples }}
#define FVQ_GOLDEN_FRAMES {{ frames }}
#define FVQ_GOLDEN_SPECTRA {{ spectra }} /* the first frames, whose powers are kept */

/* For golden_attempts: the samples of silence in the stream, the false-accept rate, its threshold, and the rows. */
#define FVQ_GOLDEN_PAUSE {{ stream.pause }}
#define FVQ_GOLDEN_PARTS_PER_MILLION {{ stream.parts_per_million }}
#define FVQ_GOLDEN_THRESHOLD_Q8 ({{ stream.threshold_q8 }})
#define FVQ_GOLDEN_ATTEMPTS {{ stream.verdicts | length }}

{{ define(vectors, "golden_") -}}
/* X(table, hash of its values) */
#define FVQ_GOLDEN_TABLES(X){% for table in tables %} \
    X(fvq_{{ table.name }}, {{ "%#010x" % table.hash }}u){% endfor %}


#endif
