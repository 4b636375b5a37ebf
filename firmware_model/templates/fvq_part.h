/* {{ title }}. Translated from the Python kernels that model it bit for bit.
   {{ stamp }} */
#ifndef FVQ_{{ part | upper }}_KERNELS_H
#define FVQ_{{ part | upper }}_KERNELS_H

{% for name in includes %}
#include "{{ name }}"
{% endfor %}

{{ kernels }}

#endif
