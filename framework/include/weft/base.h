/* What every part of the SDK shares: results, peers and the threading rule.
 *
 * Threads. One lock guards all of Weft. Weft holds it whenever it calls a component,
 * and a component calls Weft only from such a call, so components need no locks. The caller may
 * be the service thread, unless a contract says that only threads of the program call.
 *
 * Growth. A struct that begins with `struct_size` gains members only at its end. Members that a
 * shorter, older struct lacks read as zero. */
#ifndef WEFT_BASE_H
#define WEFT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WEFT_API extern "C" __attribute__((visibility("default")))
#else
#define WEFT_API extern __attribute__((visibility("default")))
#endif

#define WEFT_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Whether this code is built with AddressSanitizer, from which a free list would hide errors. */
#ifdef __SANITIZE_ADDRESS__
#define WEFT_ADDRESS_SANITIZER true
#elif defined __has_feature
#define WEFT_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define WEFT_ADDRESS_SANITIZER false
#endif

typedef enum weft_result {
  WEFT_OK = 0,
  WEFT_PENDING,   /* Started; a callback reports the end. */
  WEFT_DECLINED,  /* Not for me: the caller tries another way. */
  WEFT_FAILED,    /* weft_last_error() says why. */
  WEFT_TRUNCATED, /* The message was longer than the buffer. */
  WEFT_CANCELLED,
  WEFT_PEER_FAILED, /* These two are described in <weft/failures.h>. */
  WEFT_REVOKED
} weft_result;

/* A process, as its index in this process's table of peers. In its own job, that is its rank. */
typedef int32_t weft_peer;

/* Records why this thread's current call failed or declined, and returns `result`. */
WEFT_API weft_result weft_because(weft_result result, const char *format, ...) WEFT_PRINTF(2);

/* The text of this thread's latest weft_because(). */
WEFT_API const char *weft_last_error(void);

#endif
