/* What the emulator needs beside the library: a model to count in flash, and a check of the structs' sizes. */
#include "fvq.h"

const int32_t fvq_model[FVQ_MODEL_WORDS] = {
{{ model.values | initialiser }}
};

{% for name, bytes in sizes.items() %}
typedef char {{ name }}_is_laid_out_as_in_python[sizeof({{ name }}) == {{ bytes }} ? 1 : -1];
{% endfor %}
