{% from "tables.jinja" import define %}
/* Golden vectors: what the Python model gives at each stage for {{ source }}.
   {{ stamp }} */
#ifndef FVQ_VECTORS_H
#define FVQ_VECTORS_H

#include <stdint.h>

#define GOLDEN_SAMPLES {{ samples }}
#define GOLDEN_FRAMES {{ frames }}
#define GOLDEN_SPECTRA {{ spectra }} /* the first frames, whose powers are kept */

/* For golden_attempts: the samples of silence in the stream, the false-accept rate, its threshold, and the rows. */
#define GOLDEN_PAUSE {{ stream.pause }}
#define GOLDEN_PARTS_PER_MILLION {{ stream.parts_per_million }}
#define GOLDEN_THRESHOLD_Q8 ({{ stream.threshold_q8 }})
#define GOLDEN_ATTEMPTS {{ stream.verdicts | length }}

{{ define(vectors, "golden_") -}}
/* X(table, hash of its values) */
#define GOLDEN_TABLES(X){% for table in tables %} \
    X(fvq_{{ table.name }}, {{ "%#010x" % table.hash }}u){% endfor %}


#endif
