/* The vector table and the reset handler of the nRF51, a Cortex-M0.
   {{ stamp }} */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef FVQ_QEMU_MICROBIT /* any other project has start-up code of its own */

extern char stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[]; /* from microbit.ld */

int main(void);
void timer0_handler(void);
void initialise_monitor_handles(void); /* newlib's stdio over semihosting */

void reset_handler(void)
{
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    initialise_monitor_handles();
    setbuf(stdin, NULL); /* a restart would lose what a buffer held */
    setbuf(stdout, NULL);
    exit(main());
}

static void fault_handler(void)
{
    puts("error: the core faulted");
    exit(2);
}

enum { INITIAL_STACK, RESET, NMI, HARD_FAULT, TIMER0 = 16 + 8 };

__attribute__((section(".vectors"), used)) static const uintptr_t vectors[] = {
    [INITIAL_STACK] = (uintptr_t)stack_top,
    [RESET] = (uintptr_t)reset_handler,
    [NMI] = (uintptr_t)fault_handler,
    [HARD_FAULT] = (uintptr_t)fault_handler,
    [TIMER0] = (uintptr_t)timer0_handler,
};

#endif
