/* Runs each phase on a RISC-V core, and writes its result to the bench's port. It is linked first. */
    .skip 0x80 /* Ibex starts this far into its boot page */
    .global start
    .type start, %function
start:
    li sp, 0x20100000
    li s0, 0x40000000
    li s1, 0
    .option norvc
    .balign 4
    sw zero, 0(s0)
    j 1f
1:  mv a0, s1
    call phase
    addi s1, s1, 1
    sw a0, 0(s0)
    j 1b
    .size start, . - start
