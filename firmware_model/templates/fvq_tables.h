{% from "tables.jinja" import define %}
/* The tables that the kernels read.
   {{ stamp }} */
#ifndef FVQ_TABLES_H
#define FVQ_TABLES_H

#include <stdint.h>

#include "fvq_config.h"

#if defined(__arm__) && !defined(__ARM_ARCH_6M__) && !defined(__ARM_ARCH_8M_BASE__)
typedef int32_t fvq_fast16_t; /* these cores load two words at once, but not two halves */
#else
typedef int16_t fvq_fast16_t;
#endif

#if defined(__GNUC__)
#define FVQ_WORD_ALIGNED __attribute__((aligned(4))) /* a Cortex-M0 reads two entries as one word */
#else
#define FVQ_WORD_ALIGNED
#endif

{{ define(tables) -}}
#endif
