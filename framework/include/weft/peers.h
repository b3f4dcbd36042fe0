/* Who the other processes are, and what this one shares with those on its host.
 *
 * The first peers are the job's ranks. After them come guests: processes of other jobs, numbered as
 * this process meets them. Another process may know the same guest by another number. */
#ifndef WEFT_PEERS_H
#define WEFT_PEERS_H

#include <weft/progress.h>

/* Joins and leaves the job; calls nest. For programs that use the SDK without MPI: between the two
 * the calling thread holds the lock, except while it waits. The last stop waits for all ranks. */
WEFT_API weft_result weft_start(void);
WEFT_API void weft_stop(void);

WEFT_API weft_peer weft_self(void);
/* The size of the job. */
WEFT_API int32_t weft_peer_count(void);
static inline bool weft_peer_is_guest(weft_peer peer) { return peer >= weft_peer_count(); }

/* A process's name is its job and its rank there. */
WEFT_API const char *weft_peer_job(weft_peer peer);
WEFT_API int32_t weft_peer_rank(weft_peer peer);
WEFT_API const char *weft_peer_hostname(weft_peer peer);

/* A number for a process on which all jobs agree. Within a job it rises with the rank. Valid once
 * start-up has ended. */
WEFT_API uint64_t weft_peer_id(weft_peer peer);

/* Whether the peer shares this process's kernel and network namespace, and if a guest, its user. */
WEFT_API bool weft_peer_is_local(weft_peer peer);

/* The same number on every rank for ranks that are local to each other. A local guest has this
 * process's number, and any other guest one that no rank has. Costs no exchange. */
WEFT_API int32_t weft_peer_host(weft_peer peer);

/* How many ranks of the job are on this host, and a local rank's place among them. */
WEFT_API int32_t weft_local_count(void);
WEFT_API int32_t weft_local_index(weft_peer peer);

/* Whether this host has more ranks and connected guests than cores for them. */
WEFT_API bool weft_host_is_crowded(void);

/* The bytes of memory that this process may use: the host's, or the lowest limit of its cgroups. */
WEFT_API uint64_t weft_host_memory(void);

/* An ancestor of all ranks on this host, or 0 if unknown. */
WEFT_API int32_t weft_launcher_pid(void);

/* Random bytes that only the job's processes and its launcher know. Valid once start-up has ended.
 * A launch engine may carry them between hosts in clear, so on a network use weft_prove(). */
#define WEFT_SECRET_SIZE 16
WEFT_API const uint8_t *weft_secret(void);

/* The secret that this process shares with the peer: for a rank, the job's own. */
WEFT_API const uint8_t *weft_secret_with(weft_peer peer);

/* The peer that has this rank in its own job and shares this secret, or WEFT_STRANGER. */
#define WEFT_STRANGER (-1)
WEFT_API weft_peer weft_peer_identify(const uint8_t *secret, int32_t rank);

/* Proofs of who sends a statement, by a MAC under a key that only the two processes have and that
 * is never sent. Put a fresh challenge of the peer's into the statement, so that it cannot be
 * replayed. Both processes must have called weft_publish_key(), where they may call weft_publish().
 */
#define WEFT_PROOF_SIZE 32
WEFT_API void weft_publish_key(void);
WEFT_API void weft_prove(weft_peer peer, const void *statement, size_t size, uint8_t *proof);
/* The peer that has this weft_peer_id() if it has made this proof, or else WEFT_STRANGER. */
WEFT_API weft_peer weft_verify(uint64_t id, const void *statement, size_t size,
                               const uint8_t *proof);

/* Adds a value, such as an address, to this process's card, which all peers can read. Call
 * it only from a transport's open or face_other_hosts. After start-up, the value reaches only the
 * guests that are met from then on. */
WEFT_API void weft_publish(const char *key, const void *value, size_t size);

/* What the peer published, or NULL. Fetched on first use, and valid until the job ends or, of a
 * guest, until weft_on_forget() tells of it. */
WEFT_API const void *weft_lookup(weft_peer peer, const char *key, size_t *size);

/* Reports that a connection to the peer ended or failed. That is expected once all ranks are
 * leaving, and of a guest that is no longer connected. Otherwise the job ends soon, with this
 * cause, unless the launcher has seen the peer end and judges that itself. Returns either way. */
WEFT_API void weft_peer_lost(weft_peer peer, const char *format, ...) WEFT_PRINTF(2);

/* Whether the launcher would tell of the peer's end, and has not. A peer that then refuses a
 * connection is worth calling again. */
WEFT_API bool weft_peer_is_presumed_alive(weft_peer peer);

/* Wakes a local peer that sleeps in Weft, and costs one load otherwise. Call it after a store to
 * shared memory that the peer may be waiting for, and after weft_local_connect(peer) has said yes.
 */
WEFT_API void weft_wake_peer(weft_peer peer);

/* Whether a local peer's core seems to share no cache with this one just now. Cheap enough to ask
 * before each large write to shared memory; see <weft/host.h>. */
WEFT_API bool weft_peer_is_far(weft_peer peer);

/* Whether a connected local peer's program is outside Weft just now, and its service thread polls
 * for it. Asking it for help would cost a wake-up, and take its core from its computation. */
WEFT_API bool weft_peer_is_computing(weft_peer peer);

/* Starts connecting to a local peer, if need be, and says whether the two are connected. The peer's
 * service thread answers, so the peer may be computing. */
WEFT_API bool weft_local_connect(weft_peer peer);

/* Zeroed memory that has no name in any file system, and that local peers can map. */
typedef struct weft_segment {
  void *base;
  size_t size;
  uint64_t id; /* Send this to the peers that are to attach. */
  /* Of an attachment: WEFT_PENDING until the memory is mapped (WEFT_OK) or cannot be. */
  weft_result result;
} weft_segment;

/* NULL, with weft_last_error(), if memory or descriptors have run out. */
WEFT_API weft_segment *weft_segment_create(size_t size);

/* An id, valid until the job ends, under which each peer attaches a segment of its own.
 * `segment_for` returns that, the same every time, or NULL; it may be called on the service thread.
 * Weft seals the segment once the peer has it. */
WEFT_API uint64_t weft_segment_on_demand(weft_segment *(*segment_for)(weft_peer peer));

/* Starts mapping a segment that `owner` has created and not yet sealed. `done`, unless NULL, is
 * deferred when the result is known. Success implies weft_local_connect(owner), on both sides.
 * weft_btl_ready(owner) is called then too, so that a transport need not wait for the program. */
WEFT_API weft_segment *weft_segment_attach(weft_peer owner, uint64_t id, weft_task *done);

/* The segment in which these bytes of the program lie, as those from MPI_Alloc_mem may, or NULL.
 * Such a segment is never sealed or released. */
WEFT_API const weft_segment *weft_segment_holding(const void *base, size_t size);

/* Says that nobody else will attach, which frees a descriptor. */
WEFT_API void weft_segment_seal(weft_segment *segment);

/* Unmaps it here. The memory lives until every process has done so. */
WEFT_API void weft_segment_release(weft_segment *segment);

#endif
