#include <door_selftest.h>
#include <stdio.h>

int main(void)
{
    static door_verifier verifier;
    const char *stage = door_selftest(&verifier);
    puts(stage ? stage : "ok");
    return 0;
}
