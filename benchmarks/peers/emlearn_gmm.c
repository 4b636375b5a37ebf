/* emlearn's mixture. "setup.h" holds the code that emlearn generated. */
#include "setup.h"

int start(void) { return 0; }

void process(const float *row, float *log_density)
{
    float each[COMPONENTS];
    mixture_score(row, COLUMNS, each, log_density);
}
