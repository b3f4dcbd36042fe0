/* Messages for the user. Each says what happened, where, and what to do. Any thread may call. */
#ifndef WEFT_REPORT_H
#define WEFT_REPORT_H

#include <weft/base.h>

/* Prints a line if <kind>_base_verbose is at least `level`. */
WEFT_API void weft_log(const char *kind, int level, const char *format, ...) WEFT_PRINTF(3);

/* Prints a warning, once per job for each distinct text. */
WEFT_API void weft_warn(const char *format, ...) WEFT_PRINTF(1);

/* Prints the message and ends the whole job. */
WEFT_API void weft_fatal(const char *format, ...) WEFT_PRINTF(1) __attribute__((noreturn));

/* A place in the program's code, in a form that holds in any process. */
typedef struct weft_place {
  char module[248]; /* The path of an executable or a library; empty if the place is unknown. */
  uint64_t offset;
} weft_place;

/* The place of the call that returns to this address. */
WEFT_API weft_place weft_place_of(const void *return_address);

/* "at solver.c:88" or, without debugging information, "in solve"; empty if the place is unknown.
 * The text stays valid. The first call for a place runs a program, so make it only for a report. */
WEFT_API const char *weft_place_in_words(const weft_place *place);

#endif
