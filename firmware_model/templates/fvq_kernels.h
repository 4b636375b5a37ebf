/* The algorithms, in parts. A part needs only those before it. Only the library's own .c file includes this.
   {{ stamp }} */
#ifndef FVQ_KERNELS_H
#define FVQ_KERNELS_H

{% for part in parts %}
#include "fvq_{{ part }}_kernels.h"
{% endfor %}

#endif
