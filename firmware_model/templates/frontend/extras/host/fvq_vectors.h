{% from "tables.jinja" import define %}
/* Golden vectors: what the Python model gives for {{ source }}.
   {{ stamp }} */
#ifndef FVQ_VECTORS_H
#define FVQ_VECTORS_H

#include <stdint.h>

{{ define(vectors, "golden_") -}}
/* X(table, hash of its values) */
#define FVQ_GOLDEN_TABLES(X){% for table in tables %} \
    X(fvq_{{ table.name }}, {{ "%#010x" % table.hash }}u){% endfor %}


#endif
