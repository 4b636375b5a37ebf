/* Checks that this board and its compiler give the same bits as the Python model. It needs no microphone.
   {{ stamp }} */
#include <fvq_selftest.h>

static fvq_verifier verifier;

void setup()
{
    Serial.begin(115200);
}

void loop()
{
    const char *stage = fvq_selftest(&verifier);
    Serial.print(stage ? "FAILED at " : "ok");
    Serial.println(stage ? stage : "");
    delay(1000);
}
