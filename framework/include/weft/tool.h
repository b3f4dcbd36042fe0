/* Kind "tool": watches the program's MPI calls, in every language and ABI alike. A job loads only
 * the tools that the parameter `tool` names, and otherwise pays nothing for them.
 *
 * A tool sees each call that takes Weft's lock, with that lock held, on the calling thread. It does
 * not see the calls that start and end MPI, those that are allowed outside it, or plain questions
 * such as MPI_Comm_rank. Calls nest if a callback of the program's makes one. */
#ifndef WEFT_TOOL_H
#define WEFT_TOOL_H

#include <weft/boot.h>
#include <weft/coll.h>
#include <weft/params.h>
#include <weft/report.h>

/* A datatype. It lives until the call that names it has returned, or for as long as it is retained.
 */
typedef struct weft_type weft_type;
WEFT_API void weft_type_retain(weft_type *type);
WEFT_API void weft_type_release(weft_type *type);
/* "MPI_INT", the name that the program has given, or "a derived datatype". Copy it to keep it. */
WEFT_API const char *weft_type_name(weft_type *type);
/* A hash of the type signature of the first `size` bytes of a row of elements. */
WEFT_API uint64_t weft_type_signature(const weft_type *type, uint64_t size);
/* The signature of packed data, which matches every other. */
#define WEFT_ANY_SIGNATURE UINT64_MAX

/* The `type` is NULL if there are no such data, or if the arguments are invalid. */
typedef struct weft_data {
  weft_buffer buffer;
  weft_type *type;
} weft_data;

/* The call has no such rank, or it is MPI_PROC_NULL or invalid. */
#define WEFT_NO_RANK (-3)

/* What a call sends or receives. Those of windows and files have data, but no rank or tag. */
typedef struct weft_side {
  weft_data data;
  int32_t rank, tag; /* A receive's may be WEFT_ANY_SOURCE and WEFT_ANY_TAG. */
} weft_side;

/* Tells one live object or request from all others; zero for none, or for a predefined one. */
typedef uintptr_t weft_object_id;

typedef struct weft_object {
  const char *kind; /* "communicator", "datatype", "group", "operation", "window" or "file". */
  weft_object_id handle;
} weft_object;

/* A request that a call has found complete or, with no request, the call's own receive or probe. */
typedef struct weft_completion {
  weft_object_id request;
  int32_t source, tag; /* These three mean something only for a receive. */
  uint64_t size;
  bool is_cancelled;
} weft_completion;

typedef struct weft_call {
  size_t struct_size;
  const char *name;   /* "MPI_Send". The text is static. */
  const void *caller; /* For weft_place_of(). */
  /* Of the call's communicator or window, or NULL. Ranks are indices into its `peers`. */
  const weft_context *context;
  weft_side send, receive;

  weft_object_id window; /* Of a call that makes one, this and `context` are set as it returns. */
  weft_buffer window_memory; /* This process's part. */
  int32_t target_rank;       /* Of an access to the window, a lock or a flush. */
  weft_data target;          /* Its `base` is an offset into the target's window, in bytes. */
  bool is_exclusive;         /* Of a lock. */

  const weft_object_id *requests; /* Those that the program has passed. */
  size_t request_count;
  weft_object_id message; /* That a matched probe has found, or that the call receives. */
  weft_object freed;

  /* The rest is set only when the call has returned, and but for `failed` only if it succeeded. */
  bool failed;
  weft_object made;
  weft_object_id new_request;
  const weft_completion *completions;
  size_t completion_count;
  bool was_in_vain; /* It is a test or a probe that has found nothing, and moved no data. */

  /* Set from the start, by a call that makes a partitioned request: the other side, and the bytes
   * of all partitions. Such a request matches no ordinary message, so the sides above are empty. */
  int32_t partitioned_rank;
  uint64_t partitioned_size;

  /* Of a fence: the program asserts MPI_MODE_NOPRECEDE, or MPI_MODE_NOSUCCEED. */
  bool ends_no_epoch, begins_no_epoch;
} weft_call;

/* A collective, once its arguments have been checked. */
typedef struct weft_collective {
  size_t struct_size;
  /* Its kind, root, `in_place`, blocks and neighbours are valid, and among its flags
   * WEFT_COLL_BLOCKING and WEFT_COLL_PERSISTENT. */
  const weft_coll_call *call;
  /* NULL for a side that has no data, is in place, or has several types. */
  weft_type *send_type, *receive_type;
  const char *operation; /* "MPI_SUM", or NULL. The text is static. */
  bool has_two_sides;    /* It is on an intercommunicator. */
} weft_collective;

/* A line for a deadlock report, about an earlier call of this rank's. */
typedef struct weft_remark {
  const char *text;   /* What follows "rank 3 ": at most 71 bytes, and static. NULL for none. */
  const void *caller; /* Of that call. */
} weft_remark;

/* Each function may be NULL. */
typedef struct weft_tool {
  size_t struct_size;
  void (*enter)(const weft_call *call);
  /* Between the other two, for the collectives that move or combine data, and for barriers. */
  void (*collective)(const weft_call *call, const weft_collective *collective);
  void (*leave)(const weft_call *call);

  /* This process has ended its use of MPI, and can still talk to all others. It comes again if the
   * program goes on with a session. The component's `close` comes when all ranks have left. */
  void (*finish)(void);

  /* All ranks have opened their tools, and can talk. Each calls this, which may wait for the
   * others. A program that begins with a session may have made calls already. */
  void (*start)(const weft_job *job);
  /* Comes again and again while this thread waits, once it has spun for a moment.
   * `was_idle` says that since the last time it has only polled in vain, yielded or slept. */
  void (*waiting)(weft_waiter *waiter, bool was_idle);
  /* The component "sm" begins a collective with its algorithm "bcast", say. The call may be a step
   * of another. The texts are static. */
  void (*algorithm)(const weft_coll_call *call, const char *component, const char *name);
  /* The program has called MPI_Pcontrol. */
  void (*control)(int level);
  /* This process is about to end the job: by MPI_Abort, for a fatal error, by a crash, by abort()
   * or for mpi_timeout. Any thread may call this, with or without the lock, and also in a signal
   * handler. So the tool should only wake a watch of its own. It `may_wait` for that watch, unless
   * this is the service thread. */
  void (*abort)(bool may_wait);

  /* Lets sends that are over at once share the id of a request, which makes them cheaper. */
  bool accepts_shared_requests;
  /* Lets Weft leave out calls that would be `was_in_vain`. Observing costs more than they do. */
  bool ignores_vain_tests;

  /* What may explain a long wait for this send or receive. It comes with the lock held, but perhaps
   * on the service thread. */
  weft_remark (*remark)(const weft_transfer *awaited);
} weft_tool;

/* For signal handlers, which may call both without the lock. The first says whether a call of the
 * program holds the lock: one of this thread's, if several may call at once. The second says
 * whether any thread is in a long wait, and so may have released the lock and yet be the one that
 * polls. */
WEFT_API bool weft_is_in_call(void);
WEFT_API bool weft_is_waiting(void);

/* For coll components: see weft_tool::algorithm. Returns whether any tool listens. If none does,
 * the component need not tell again until it is next opened. */
WEFT_API bool weft_tell_algorithm(const weft_coll_call *call, const char *component,
                                  const char *name);

/* Visits every counter of this process, and the peak of every level. The texts stay valid. */
typedef void (*weft_counter_visitor)(void *context, const char *name, const char *help,
                                     uint64_t value, bool is_peak);
WEFT_API void weft_visit_counters(weft_counter_visitor visit, void *context);

/* The declaration, and so the value, of the parameter with this full name; or NULL. */
WEFT_API const weft_param *weft_param_named(const char *name);

/* Makes weft_place_in_words() quick for these places, by running its program once for each module
 * and not for each place. Any thread may call it. */
WEFT_API void weft_look_up_places(const weft_place *places, size_t count);

/* From now on, a rank that has done nothing but test in vain for this long counts as blocked. So
 * mpiexec also reports deadlocks of ranks that poll. Each test then costs a little more. */
WEFT_API void weft_count_polling_as_waiting(int64_t after_ns);

#endif
