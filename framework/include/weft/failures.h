/* What a component sees of dead processes and revoked communicators.
 *
 * A death ends the job, unless the job tolerates failures. Then every survivor soon learns of it,
 * and no transport delivers anything more from that peer. A transfer with a dead peer ends with
 * WEFT_PEER_FAILED.
 *
 * A context is *poisoned* when its communicator is revoked, and a context for collectives also when
 * any member dies. All its transfers then end with WEFT_REVOKED or WEFT_PEER_FAILED, and send
 * nothing. So an algorithm that only exchanges messages runs to its end unchanged, and what it
 * computes from missing data reaches nobody. One that waits in another way, or that acts on what it
 * has received, must ask for the context's fate. */
#ifndef WEFT_FAILURES_H
#define WEFT_FAILURES_H

#include <weft/pml.h>

/* The parameter mpi_ft_enable. */
WEFT_API bool weft_tolerates_failures(void);

/* The answer changes only in a task, and never back. */
WEFT_API bool weft_peer_has_failed(weft_peer peer);

/* WEFT_OK, or the result with which the transfers of a poisoned context end. It changes only in a
 * task or in a call of the program, and never back to WEFT_OK. */
WEFT_API weft_result weft_context_fate(const weft_context *context);

static inline bool weft_is_poison(weft_result result) {
  return result == WEFT_PEER_FAILED || result == WEFT_REVOKED;
}

/* As weft_peer_lost(), for a peer that cannot be reached, and may therefore still be running. Only
 * the peer's kernel can prove its death, so a network's transport reports its errors with this. A
 * job that tolerates failures waits a moment for such proof, and else gives up the whole host. */
WEFT_API void weft_peer_silent(weft_peer peer, const char *cause);

#endif
