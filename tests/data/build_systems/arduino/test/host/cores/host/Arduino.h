#pragma once
#include <stdio.h>

static struct {
    void begin(long) {}
    void print(const char *text) { fputs(text, stdout); }
    void println(const char *text) { puts(text); }
} Serial __attribute__((unused));

inline void delay(unsigned long) {}
