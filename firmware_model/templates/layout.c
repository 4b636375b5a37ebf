/* What the emulator needs beside the library: the structs' layout on the core, and a model to count in flash. */
#include "fvq.h"

const int32_t fvq_model[FVQ_MODEL_WORDS] = {
{{ model.values | initialiser }}
};

const size_t fvq_layout[6] = {
    offsetof(fvq_verifier, talk),
    sizeof(fvq_verifier),
    offsetof(fvq_verifier, frontend),
    offsetof(fvq_verifier, frontend.attempt),
#if FVQ_CAN_ENROLL
    sizeof(fvq_enroller),
    offsetof(fvq_enroller, keeps_all),
#endif
};
