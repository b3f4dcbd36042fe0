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

#endif
