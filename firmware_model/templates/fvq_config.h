/* Sizes, shifts and limits of the design.
   {{ stamp }} */
#ifndef FVQ_CONFIG_H
#define FVQ_CONFIG_H

{% for constant in constants %}
{% if not loop.first and constant.stage != loop.previtem.stage %}

/* {{ constant.stage }} */
{% endif %}
#define FVQ_{{ constant.name | upper }} {{ constant.value if constant.value >= 0 else "(%d)" % constant.value }}{{ " /* %s */" % constant.note if constant.note }}
{% endfor %}

#endif
