#pragma once

#define fabsf __builtin_fabsf
#define sqrtf __builtin_sqrtf
#define logf __builtin_logf
#define expf __builtin_expf
#define INFINITY __builtin_inff()
