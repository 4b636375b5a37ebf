{% from "tables.jinja" import define %}
/* Rows, and what Python computes from them. The first FVQ_GOLDEN_USUAL are {{ source }}; the rest lie far out.
   {{ stamp }} */
#include <stdint.h>

#define FVQ_GOLDEN_USUAL {{ usual }}
#define FVQ_GOLDEN_COUNT {{ vectors[0].values | length }}

{{ define(vectors, "fvq_golden_") -}}
