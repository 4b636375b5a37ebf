# {{ stamp }}
CFLAGS ?= -O2
BUILD = $(CC) -std=c99 -Wall -Wextra -Wconversion -I. $(CFLAGS) $(LDFLAGS)

all: example

example: extras/host/fvq_example.c fvq.c $(wildcard fvq*.h)
	$(BUILD) -o $@ extras/host/fvq_example.c fvq.c

# Built afresh each time, so that it judges this compiler and these flags. RUN may name an emulator.
check:
	$(BUILD) -o fvq_check extras/host/fvq_check.c fvq.c fvq_selftest.c
	$(RUN) ./fvq_check

clean:
	rm -f example fvq_check

.PHONY: all check clean
