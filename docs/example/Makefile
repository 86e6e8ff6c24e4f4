# What the guide builds and measures: four programs from one source, and on request `opens`.
CFLAGS = -g -Wall

programs = pages-O0 pages-O1 pages-O2 pages-Os

all: $(programs)

pages-%: pages.c
	$(CC) $(CFLAGS) -$* -o $@ $<

clean:
	rm -f $(programs) opens

.PHONY: all clean
