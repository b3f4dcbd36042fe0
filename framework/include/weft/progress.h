/* How work gets done.
 *
 * A thread of the program that waits inside Weft polls, runs deferred tasks, and at last sleeps.
 * The service thread runs watches and timers whatever the program is doing; taking the lock
 * costs that thread microseconds, so it is for slow paths. While the program is outside Weft with
 * work outstanding, the service thread also polls and runs tasks in its place. */
#ifndef WEFT_PROGRESS_H
#define WEFT_PROGRESS_H

#include <weft/base.h>

/* Nanoseconds on the monotonic clock. */
WEFT_API int64_t weft_now(void);

/* Work for later. Embed it in a struct of your own, and keep that alive until it has run. */
typedef struct weft_task {
  void (*run)(struct weft_task *task);
  struct weft_task *next; /* For Weft's own use. */
} weft_task;

/* Runs the task once, outside any transport's call, and no later than the program's next wait or
 * test. A task must not be deferred again before it has run. */
WEFT_API void weft_defer(weft_task *task);

/* A source of events that waiting threads ask again and again. */
typedef struct weft_poller {
  size_t struct_size;
  /* Handles what is ready, without blocking. Returns whether anything was. May be NULL. */
  bool (*poll)(void);
  /* May be NULL. A thread is about to sleep: see to it that the next event wakes it, through a
   * descriptor of weft_wake_on() or weft_wake_peer(). Weft polls after arming, and again after a
   * short nap, so whoever causes an event needs no fence. */
  void (*arm)(void);
  void (*disarm)(void);
  /* `poll` makes a system call even if nothing is ready. A wait may then leave it out of its first
   * hundred or so polls, so that messages within the host are not delayed. A test never does. */
  bool is_slow;
} weft_poller;

WEFT_API void weft_poller_add(const weft_poller *poller);
WEFT_API void weft_poller_remove(const weft_poller *poller);

/* Polls every poller once and runs no tasks. Returns whether anything happened. */
WEFT_API bool weft_poll(void);

/* Between these two calls there is work outstanding: if the program does not poll for a few
 * milliseconds, the service thread makes asynchronous progress in its place. Pairs of calls may
 * overlap. Weft makes them itself for the program's requests. */
WEFT_API void weft_stand_in_begin(void);
WEFT_API void weft_stand_in_end(void);

/* Says that a device has been given work, of which polls will show nothing until it is done. For
 * some tens of milliseconds, waits then keep polling and do not sleep, unless ranks outnumber
 * cores. */
WEFT_API void weft_stay_awake(void);

/* Asks that a coming wait or test, usually the next, let up to 1.5 microseconds pass before its
 * first poll, and then call `prepare`, which may only prefetch, or be NULL. Polling a cache line
 * slows the peer that is about to write it. Each call replaces the last, so a delay of zero
 * cancels; do that before freeing what `prepare` uses. There is no delay where ranks outnumber
 * cores, or where several threads may call MPI. */
WEFT_API void weft_delay_next_poll(uint32_t delay_ns, void (*prepare)(void));

/* Between these two calls, no thread sleeps in Weft while `fd` is readable. */
WEFT_API void weft_wake_on(int fd);
WEFT_API void weft_wake_off(int fd);

/* Calls `ready` on the service thread while `fd` has any of the epoll `events`. Remove a watch
 * before closing its descriptor; once removed it is not called again. */
typedef struct weft_watch weft_watch;
WEFT_API weft_watch *weft_watch_add(int fd, uint32_t events,
                                    void (*ready)(void *context, uint32_t events), void *context);
WEFT_API void weft_watch_change(weft_watch *watch, uint32_t events);
WEFT_API void weft_watch_remove(weft_watch *watch);

/* Runs the task once, on the service thread, after the delay. Starting it again moves its time. */
WEFT_API void weft_timer_start(weft_task *task, int64_t delay_ns);
WEFT_API void weft_timer_cancel(weft_task *task);

/* Every watch and timer wakes a thread that sleeps in Weft, since it may have ended the wait. One
 * that has only looked for work, and found none, calls this once to let the thread sleep on. */
WEFT_API void weft_found_nothing(void);

/* Makes a forked child drop its copy of `fd`, which would keep a dead rank looking alive.
 * Close such a descriptor with weft_close(). Any thread may call these two. */
WEFT_API void weft_close_on_fork(int fd);
WEFT_API void weft_close(int fd);

/* An action of a peer that a wait can depend on. Hang reports put it in words. */
typedef enum weft_deed {
  WEFT_DEED_TAKE_PART, /* In a collective. */
  WEFT_DEED_UNLOCK,
  WEFT_DEED_ANSWER, /* A request that needs no call by the peer's program. */
  WEFT_DEED_POST,   /* These three are calls: MPI_Win_post, MPI_Win_complete and MPI_Pready. */
  WEFT_DEED_COMPLETE,
  WEFT_DEED_READY
} weft_deed;

/* One thing that a wait depends on: a transfer of the pml or, if that is NULL, an action (`deed`)
 * of `peer`. If the transfer's message only reports such an action, set `deed` too, and hang
 * reports name the action in place of the message. */
typedef struct weft_need {
  const struct weft_transfer *transfer;
  weft_peer peer;
  weft_deed deed;
} weft_need;

typedef void (*weft_need_visitor)(void *context, weft_need need);

/* A wait, which can say what it is waiting for. Flow control and hang reports ask. */
typedef struct weft_waiter {
  /* Whether the wait is over. Any thread of the program may call it, but not after it has returned
   * true. */
  bool (*done)(struct weft_waiter *waiter);
  /* Visits what is still outstanding. Visiting nothing says that the waiter's process will send
   * nothing more until all others have finished. NULL if the cause is no other process. */
  void (*needs)(struct weft_waiter *waiter, weft_need_visitor visit, void *context);
  bool one_suffices; /* Any one need ends the wait, not only all of them. */
} weft_waiter;

/* Makes progress until the waiter is done. Not from a poller, task, watch or timer. */
WEFT_API void weft_wait(weft_waiter *waiter);

/* Handles what has reached this host, stopping early if the waiter is done. Returns whether it is.
 */
WEFT_API bool weft_test(weft_waiter *waiter);

/* Releases the lock while `work` runs, as if the program had left Weft to compute. Not from a
 * poller. */
WEFT_API void weft_outside(void (*work)(void *context), void *context);

#endif
