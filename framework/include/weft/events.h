/* Events: single happenings that a tool can listen to. While none does, each costs one branch. */
#ifndef WEFT_EVENTS_H
#define WEFT_EVENTS_H

#include <weft/params.h>

#define WEFT_MAX_EVENT_FIELDS 8

typedef struct weft_event {
  size_t struct_size;
  const char *name; /* Without the component's prefix. */
  const char *help;
  /* The names of the integers that it carries, comma-separated. If the first is "context", that is
   * the id of a context of the pml, and a tool can listen to one communicator alone. */
  const char *fields;
  bool heard; /* Weft sets it while a tool listens. */
} weft_event;

/* Keeps the pointer for as long as the component is loaded. */
WEFT_API void weft_declare_event(weft_scope *scope, weft_event *event);

/* Raises an event, with a value for each field. Call it only while `heard` is set. It just records
 * the values and the time: the tool's code runs later, on a thread of the program. So a component
 * may raise an event anywhere, even in the midst of a change or on the service thread. */
WEFT_API void weft_raise(const weft_event *event, const int64_t *values, size_t count);

#endif
