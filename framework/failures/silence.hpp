// What follows when a job that tolerates failures loses a peer.
//
// A lost peer on another host may only be cut off, and would then take this process for dead in
// turn. Two parts of a job must not both go on. So mpiexec hears of each such loss, and ends the
// job if that rank is alive after all. And a rank that has lost a whole host goes on only if it can
// still reach the launcher.
#pragma once

#include <weft/base.h>

#include <string>

namespace weft::failures {

// The peer's kernel has said that its process is gone.
void note_loss(weft_peer peer);
// A transport cannot reach the peer. Unless news of its death comes within a few seconds, its host
// is given up. If that is this host, the transport is at fault, and `message` ends the job.
void note_silence(weft_peer peer, std::string message);
void forget_silences();

} // namespace weft::failures
