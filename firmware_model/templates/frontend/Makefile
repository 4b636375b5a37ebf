# {{ stamp }}
CFLAGS ?= -O2
WARNINGS = -std=c99 -Wall -Wextra -Wconversion
BUILD = $(CC) $(WARNINGS) -I. $(CFLAGS) $(LDFLAGS)

all: example

example: extras/host/fvq_example.c fvq.c $(wildcard fvq*.h)
	$(BUILD) -o $@ extras/host/fvq_example.c fvq.c

# Built afresh each time, so that it judges this compiler and these flags. RUN may name an emulator.
# The program holds the vectors' audio, so it is private, and is not kept.
check:
	umask 077 && $(BUILD) -o fvq_check extras/host/fvq_check.c fvq.c
	$(RUN) ./fvq_check; status=$$?; rm -f fvq_check; exit $$status

clean:
	rm -f example fvq_check

.PHONY: all check clean
