{% from "tables.jinja" import define %}
/* Golden vectors: what the Python model gives at each stage for {{ source }}.
   {{ stamp }} */
#ifndef FVQ_VECTORS_H
#define FVQ_VECTORS_H

#include <stdint.h>

#define GOLDEN_SAMPLES {{ samples }}
#define GOLDEN_FRAMES {{ frames }}
#define GOLDEN_SPECTRA {{ spectra }} /* the first frames, whose powers are kept */

{{ define(vectors, "golden_") -}}
/* X(table, hash of its values) */
#define GOLDEN_TABLES(X){% for table in tables %} \
    X(fvq_{{ table.name }}, {{ "%#010x" % table.hash }}u){% endfor %}


#endif
