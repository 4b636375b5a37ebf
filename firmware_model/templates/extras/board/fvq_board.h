/* What the example needs from a board. To port it, write these functions for yours.
   {{ stamp }} */
#ifndef FVQ_BOARD_H
#define FVQ_BOARD_H

#include <stddef.h>
#include <stdint.h>

/* ---- The person at the device ---- */

/* BOARD_MORE is a press of the talk button within 10 s of the last, which adds to an undecided attempt. */
typedef enum { BOARD_LISTEN, BOARD_MORE, BOARD_ENROLL, BOARD_UPDATE, BOARD_PIN, BOARD_SELFTEST, BOARD_OFF } board_request;

/* Wait for a request, and start the microphone if it needs audio. A product must check the person in some other way,
   such as a PIN, before it returns BOARD_ENROLL, BOARD_UPDATE, or BOARD_PIN, which allows more tries. */
board_request board_next_request(void);

/* Sleep until the next block of audio is complete, and return its length, or 0 once the request is over. The samples
   are valid until the next call, which must come before the following block is complete. */
size_t board_next_block(const int16_t **samples);

/* ---- Flash. Erasing sets every bit of a page, and writing only clears bits. ---- */

#ifndef BOARD_PAGE_BYTES
#define BOARD_PAGE_BYTES {{ page_bytes }}
#endif

/* What the flash programs at once, a power of two: 4 on an nRF51, 8 on an STM32L4, 32 on an STM32H743. */
#ifndef BOARD_WRITE_BYTES
#define BOARD_WRITE_BYTES 4
#endif

/* The first of the pages that are kept for the two slots, FVQ_STORE_BYTES in all. A power cut can leave a unit half
   written. If the flash's error correction faults on reading one, the port must let that read go on. */
const void *board_store(void);

void board_erase_page(const void *page);

/* The store writes whole units, each once between erases. It gives a unit's words in order, and reads none of them
   before it has given the last, so a port can gather them and program the unit then. */
void board_write_word(const int32_t *address, int32_t word);

#endif
