/* The structs, which the caller owns. Their sizes follow from the design.
   {{ stamp }} */
#ifndef FVQ_TYPES_H
#define FVQ_TYPES_H

#include <stddef.h>
#include <stdint.h>

#include "fvq_config.h"

{% if "fvq_word_t" in structs %}
#if FVQ_BYTE_WORDS
typedef int8_t fvq_word_t;
#else
typedef int16_t fvq_word_t;
#endif

{% endif %}
{{ structs }}

#endif
