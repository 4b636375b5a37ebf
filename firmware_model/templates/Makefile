# {{ stamp }}
CFLAGS ?= -O2
WARNINGS = -std=c99 -Wall -Wextra -Wconversion
# A program holds the exported voices, so only you may read it. The next export removes it.
PRIVATE = umask 077 &&
BUILD = $(PRIVATE) $(CC) $(WARNINGS) -I. $(CFLAGS) $(LDFLAGS)

all: example

example: extras/host/fvq_example.c fvq.c $(wildcard fvq*.h)
	$(BUILD) -o $@ extras/host/fvq_example.c fvq.c

# Built afresh each time, so that it judges this compiler and these flags. RUN may name an emulator.
check:
	$(BUILD) -o fvq_check extras/host/fvq_check.c fvq.c fvq_selftest.c
	$(RUN) ./fvq_check

# The board example. It needs Arm's GCC with newlib, and QEMU.
ARM ?= arm-none-eabi-
BOARD_CFLAGS ?= -O2
SCRIPT ?= extras/board/script.txt
BOARD_SOURCES = fvq.c fvq_selftest.c $(wildcard extras/board/*.c)

board.elf: $(BOARD_SOURCES) $(wildcard fvq*.h extras/board/*.h) extras/board/microbit.ld
	$(PRIVATE) $(ARM)gcc $(WARNINGS) -I. -DFVQ_QEMU_MICROBIT -mcpu=cortex-m0 -mthumb $(BOARD_CFLAGS) \
	    -ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles --specs=nano.specs --specs=rdimon.specs \
	    -T extras/board/microbit.ld -o $@ $(BOARD_SOURCES)
	$(ARM)size $@

# With -icount, QEMU's clock counts instructions and skips sleep, so a run is quick and always the same.
# It may warn that no timer is active, which does no harm.
board: board.elf
	qemu-system-arm -machine microbit -display none -serial none -monitor none -semihosting -icount shift=4,sleep=off \
	    -global nrf51-soc.sram-size=0x$$($(ARM)nm board.elf | sed -n 's/ . ram_bytes$$//p') \
	    -kernel board.elf < "$(SCRIPT)"

clean:
	rm -f example fvq_check board.elf

.PHONY: all check board clean
