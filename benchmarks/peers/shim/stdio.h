/* emlearn's headers name these in a function that is never called. */
#pragma once

#define stderr 0
#define fprintf(...) 0
