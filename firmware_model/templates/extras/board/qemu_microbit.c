/* The board as QEMU models it. The flash controller and the timer are the nRF51's. It has no microphone or DMA, so a
   timer interrupt reads each block from a file on the host, and a script on standard input presses the buttons.
   {{ stamp }} */
#include <stdlib.h>

#include "fvq_board.h"
#include "fvq_config.h"

#ifdef FVQ_QEMU_MICROBIT

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define FLASH_READY REGISTER(0x4001E400)
#define FLASH_MODE REGISTER(0x4001E504)
#define FLASH_ERASE_PAGE REGISTER(0x4001E508)
#define TIMER_START REGISTER(0x40008000)
#define TIMER_STOP REGISTER(0x40008004)
#define TIMER_CLEAR REGISTER(0x4000800C)
#define TIMER_MATCHED REGISTER(0x40008140)
#define TIMER_SHORTCUTS REGISTER(0x40008200)
#define TIMER_ENABLE_INTERRUPTS REGISTER(0x40008304)
#define TIMER_WIDTH REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_MATCH REGISTER(0x40008540)
#define ENABLE_INTERRUPTS REGISTER(0xE000E100)
#define RESET_CONTROL REGISTER(0xE000ED0C)

static void fail(const char *message, const char *detail)
{
    printf("error: %s%s\n", message, detail);
    exit(2);
}

static void restart(void)
{
    RESET_CONTROL = 0x05FA0004; /* the key, and a request for a system reset */
    for (;;) {
    }
}

/* ---- Audio: two blocks, of which one fills while the application works on the other ---- */

#define BLOCK_SAMPLES 256

static int16_t blocks[2][BLOCK_SAMPLES];
static int recording = -1; /* the host's file */
static volatile int ready, busy, filling, block_bytes;

static void start_microphone(const char *path)
{
    if ((recording = open(path, O_RDONLY)) < 0) {
        fail("cannot read ", path);
    }
    ready = busy = 0;
    TIMER_WIDTH = 3;     /* 32 bits */
    TIMER_PRESCALER = 4; /* 1 MHz */
    TIMER_MATCH = 1000000 * BLOCK_SAMPLES / FVQ_SAMPLE_RATE;
    TIMER_SHORTCUTS = 1; /* a match clears the count */
    TIMER_ENABLE_INTERRUPTS = 1 << 16;
    ENABLE_INTERRUPTS = 1 << 8;
    TIMER_CLEAR = 1;
    TIMER_START = 1;
}

static void stop_microphone(void)
{
    TIMER_STOP = 1;
    if (recording >= 0) {
        close(recording);
    }
    recording = -1;
}

/* On a real board this is the DMA's interrupt. It only hands over a block; the work is done outside it. */
void timer0_handler(void)
{
    TIMER_MATCHED = 0;
    if (busy || ready) {
        fail("the application fell behind the audio", "");
    }
    block_bytes = read(recording, blocks[filling], sizeof blocks[0]);
    filling = !filling;
    ready = 1;
}

size_t board_next_block(const int16_t **samples)
{
    busy = 0;
    __asm__ volatile("cpsid i" : : : "memory"); /* or the interrupt could come between the test and the sleep */
    while (!ready) {
        __asm__ volatile("wfi; cpsie i; isb; cpsid i" : : : "memory");
    }
    ready = 0;
    busy = 1;
    __asm__ volatile("cpsie i" : : : "memory");
    if (block_bytes < 2) {
        stop_microphone();
        return 0;
    }
    *samples = blocks[!filling];
    return (size_t)block_bytes / 2;
}

/* ---- Flash, with power cuts on request ---- */

enum { READ_ONLY, WRITABLE, ERASABLE };
#define HALF_THE_BITS 0x55555555

extern char store_start[];      /* from microbit.ld */
static long steps_to_power_cut; /* 0: none is due */

static void set_flash_mode(uint32_t mode)
{
    while (!FLASH_READY) {
    }
    FLASH_MODE = mode;
}

static void erase(const void *page)
{
    set_flash_mode(ERASABLE);
    FLASH_ERASE_PAGE = (uintptr_t)page;
    set_flash_mode(READ_ONLY);
}

static void program(const int32_t *address, int32_t word)
{
    set_flash_mode(WRITABLE);
    REGISTER(address) = (uint32_t)word;
    set_flash_mode(READ_ONLY);
}

static int power_fails(void)
{
    return steps_to_power_cut > 0 && --steps_to_power_cut == 0;
}

static void cut_power(void)
{
    puts("power cut");
    restart();
}

const void *board_store(void)
{
    return store_start;
}

/* Each erase and each write is two steps: the power can fail part of the way through it, or just after it. */
void board_erase_page(const void *page)
{
    if (power_fails()) {
        int32_t before[BOARD_PAGE_BYTES / 4];
        memcpy(before, page, sizeof before);
        erase(page);
        for (size_t i = 0; i < BOARD_PAGE_BYTES / 4; i++) {
            program((const int32_t *)page + i, before[i] | HALF_THE_BITS);
        }
        cut_power();
    }
    erase(page);
    if (power_fails()) {
        cut_power();
    }
}

void board_write_word(const int32_t *address, int32_t word)
{
    if (power_fails()) {
        program(address, word | HALF_THE_BITS);
        cut_power();
    }
    program(address, word);
    if (power_fails()) {
        cut_power();
    }
}

/* ---- The script ---- */

board_request board_next_request(void)
{
    static const char *const requests[] = {
        [BOARD_LISTEN] = "listen", [BOARD_MORE] = "more", [BOARD_ENROLL] = "enroll", [BOARD_UPDATE] = "update",
    };
    char line[256];
    stop_microphone();
    while (scanf(" %255[^\r\n]", line) == 1) {
        char command[16], argument[sizeof line] = "";
        if (line[0] == '#') {
            continue;
        }
        printf("> %s\n", line);
        (void)sscanf(line, "%15s %255[^\n]", command, argument);
        for (size_t end = strlen(argument); end > 0 && isspace((unsigned char)argument[end - 1]); end--) {
            argument[end - 1] = '\0';
        }
        for (board_request request = BOARD_LISTEN; request <= BOARD_UPDATE; request++) {
            if (strcmp(command, requests[request]) == 0) {
                start_microphone(argument);
                return request;
            }
        }
        if (strcmp(command, "selftest") == 0) {
            return BOARD_SELFTEST;
        } else if (strcmp(command, "pin") == 0) {
            return BOARD_PIN;
        } else if (strcmp(command, "restart") == 0) {
            restart();
        } else if (strcmp(command, "cut") == 0) {
            steps_to_power_cut = atol(argument);
        } else {
            fail("the script has an unknown command: ", command);
        }
    }
    return BOARD_OFF;
}

#elif defined(__ELF__) || defined(__APPLE__)

/* Another board's project that compiles every file must still link. Its own port takes the place of these. */
#define UNPORTED __attribute__((weak))
UNPORTED board_request board_next_request(void) { abort(); }
UNPORTED size_t board_next_block(const int16_t **samples) { (void)samples; abort(); }
UNPORTED const void *board_store(void) { abort(); }
UNPORTED void board_erase_page(const void *page) { (void)page; abort(); }
UNPORTED void board_write_word(const int32_t *address, int32_t word) { (void)address; (void)word; abort(); }

#endif
