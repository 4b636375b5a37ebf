/* The fitted model. Only fvq.c includes this; the section Rows of fvq_model_kernels.h gives its layout.
   {{ stamp }} */
#ifndef FVQ_TRAINED_H
#define FVQ_TRAINED_H

#include "fvq.h"

const int16_t fvq_input_fraction[FVQ_COLUMNS] = {
{{ fractions | initialiser }}
};

const fvq_estimator fvq_trained = { {
{{ model.constants | initialiser }}
}, {
{{ model.words | initialiser }}
} };

#endif
