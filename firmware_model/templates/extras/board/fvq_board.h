/* What the example needs from a board. To port it, write these functions for yours.
   {{ stamp }} */
#ifndef FVQ_BOARD_H
#define FVQ_BOARD_H

#include <stddef.h>
#include <stdint.h>

/* ---- The person at the device ---- */

typedef enum { BOARD_LISTEN, BOARD_ENROLL, BOARD_UPDATE, BOARD_SELFTEST, BOARD_OFF } board_request;

/* Wait for a request, and start the microphone if it needs audio. A product must check the person in some other way,
   such as a PIN, before it returns BOARD_ENROLL or BOARD_UPDATE. */
board_request board_next_request(void);

/* Sleep until the next block of audio is complete, and return its length, or 0 once the request is over. The samples
   are valid until the next call, which must come before the following block is complete. */
size_t board_next_block(const int16_t **samples);

/* ---- Flash. Erasing sets every bit of a page, and writing only clears bits. ---- */

#define BOARD_PAGE_BYTES {{ page_bytes }}

/* The first of the pages that are kept for the two slots. */
const void *board_store(void);

void board_erase_page(const void *page);
void board_write_word(const int32_t *address, int32_t word);

#endif
