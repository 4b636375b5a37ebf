/* The frame of a routine in assembly for the Cortex-M0, M0+ and M23. Compilers leave these cores' high registers idle,
   and spend a quarter of the time on the stack. Each routine stands in for the kernel of the same name, with identical
   bits.

   A routine is a naked function, so that no compiler option changes its registers. r9 is left to the platform. Between
   FVQ_ENTER and FVQ_LEAVE, [sp] starts as the fourth argument, and the others start at [sp, #36]. */
#ifndef FVQ_THUMB1_H
#define FVQ_THUMB1_H

#define FVQ_ROUTINE static __attribute__((naked, noinline, no_instrument_function, unused))
#define FVQ_UNUSED __attribute__((unused))
#define FVQ_ENTER ".syntax unified; push {r4-r7, lr}; mov r4, r8; mov r5, r10; mov r6, r11; push {r3-r6}\n"
#define FVQ_LEAVE "pop {r3-r6}; mov r8, r4; mov r10, r5; mov r11, r6; pop {r4-r7, pc}; .ltorg"

/* A constant of the design, as text for the assembler. */
#define FVQ_TEXT(constant) FVQ_QUOTE(constant)
#define FVQ_QUOTE(text) "(" #text ")"

#endif
