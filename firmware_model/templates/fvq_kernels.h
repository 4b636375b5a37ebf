/* The algorithms, translated from the Python kernels that model them bit for bit. Only fvq.c includes this.
   {{ stamp }} */
#ifndef FVQ_KERNELS_H
#define FVQ_KERNELS_H

#include "fvq.h"
#include "fvq_dsp.h"
#include "fvq_frontend_thumb1.h"
#include "fvq_model_thumb1.h"
#include "fvq_primitives.h"
#include "fvq_tables.h"

{{ kernels }}

#endif
