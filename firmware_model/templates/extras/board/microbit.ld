/* The micro:bit's nRF51822. The two slots are the last pages of flash, so that new firmware finds the same model.
   {{ stamp }} */
STORE_BYTES = {{ store_bytes }};
STACK_AND_HEAP_BYTES = {{ 6144 + 4 * design.frontend.points }};

MEMORY
{
    FLASH (rx) : ORIGIN = 0, LENGTH = 256K - STORE_BYTES
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16M
}

ENTRY(reset_handler)

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM AT > RAM
    end = ALIGN(8); /* where newlib's heap starts */
}

data_image = LOADADDR(.data);
store_start = LENGTH(FLASH);

/* The real chip has 16 kB. Where a design needs more, the Makefile asks QEMU for this much. */
ram_bytes = ABSOLUTE(MAX(16K, ALIGN(ABSOLUTE(end) + STACK_AND_HEAP_BYTES, 1K) - ORIGIN(RAM)));
stack_top = ORIGIN(RAM) + ram_bytes;
