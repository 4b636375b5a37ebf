/* The structs, which the caller owns. Their sizes follow from the design.
   {{ stamp }} */
#ifndef FVQ_TYPES_H
#define FVQ_TYPES_H

#include <stddef.h>
#include <stdint.h>

#include "fvq_config.h"

{{ structs }}

#endif
