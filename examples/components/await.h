/* For the examples that have a team: waiting for a collective call, in C. */
#ifndef AWAIT_H
#define AWAIT_H

#include <weft/coll.h>

struct awaited_call {
  weft_waiter waiter; /* First, so that the waiter's address is this struct's. */
  weft_coll_call call;
  bool is_over;
};

static inline bool is_over(weft_waiter *waiter) { return ((struct awaited_call *)waiter)->is_over; }

static inline void needs_of_call(weft_waiter *waiter, weft_need_visitor visit, void *context) {
  const weft_coll_call *call = &((struct awaited_call *)waiter)->call;
  call->needs(call, visit, context);
}

static inline void note_end(weft_coll_call *call) { *(bool *)call->caller_state = true; }

/* Makes the call and waits for its end. Only a thread of the program may wait. */
static inline weft_result await_call(weft_coll_call call) {
  struct awaited_call awaited = {.waiter = {.done = is_over, .needs = needs_of_call}, .call = call};
  awaited.call.struct_size = sizeof call;
  awaited.call.done = note_end;
  awaited.call.caller_state = &awaited.is_over;
  if (weft_coll_start(&awaited.call) == WEFT_PENDING) weft_wait(&awaited.waiter);
  return awaited.call.result;
}

static inline weft_blocks bytes_at(void *base, size_t size) {
  return (weft_blocks){.buffer = {base, (int64_t)size, weft_byte_layout()}};
}

#endif
