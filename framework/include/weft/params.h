/* Parameters and counters. One declaration feeds files, flags, weft_info and the manual. */
#ifndef WEFT_PARAMS_H
#define WEFT_PARAMS_H

#include <weft/base.h>

typedef enum weft_param_type {
  WEFT_PARAM_BOOL,
  WEFT_PARAM_INTEGER,
  WEFT_PARAM_BYTES,    /* Typed as 16384, 16k or 16 KiB. */
  WEFT_PARAM_DURATION, /* Typed as 250ms or 30s; held in nanoseconds. */
  WEFT_PARAM_TEXT,
  WEFT_PARAM_LIST /* Held as one comma-separated text. */
} weft_param_type;

/* Every rank must have the same value; a mismatch stops the job at start-up. */
#define WEFT_PARAM_UNANIMOUS 1u

typedef struct weft_param {
  size_t struct_size;
  const char *name; /* Without the component's prefix: "eager_limit". */
  const char *help;
  weft_param_type type;
  uint32_t flags;
  int64_t number;           /* The default; once declared, the value. */
  const char *text;         /* The same for texts and lists. */
  int64_t minimum, maximum; /* Inclusive. Maximum 0: none (INT32_MAX for an integer). */
  const char *choices;      /* The texts allowed, comma-separated, or NULL for any. */
  const char *aliases;      /* Other full names, comma-separated, or NULL. */
  /* May be NULL. Judges a text or list that a user has set, so that a bad one stops the job early
   * with its file and line: WEFT_OK, or weft_because(WEFT_FAILED, what is allowed). */
  weft_result (*check)(const struct weft_param *param, const char *text);
} weft_param;

typedef struct weft_counter {
  size_t struct_size;
  const char *name; /* Without the component's prefix. */
  const char *help;
  uint64_t value; /* The component updates it in place. */
} weft_counter;

/* Whose declarations these are; it supplies the prefix of their names. */
typedef struct weft_scope weft_scope;

/* Both keep the pointer for as long as the component is loaded. */
WEFT_API void weft_declare_param(weft_scope *scope, weft_param *param);
WEFT_API void weft_declare_counter(weft_scope *scope, weft_counter *counter);

#endif
