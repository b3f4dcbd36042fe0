// What the pml's contexts mean to a program. Contexts are identified by id, because messages can
// arrive for one that is not open in this process.
#pragma once

#include <cstdint>
#include <optional>

namespace weft::status {

enum class Purpose : std::uint64_t {
  messages,   // The program's own.
  leaders,    // Weft's, between the leaders of two groups, under a tag of the program's.
  collective, // Weft's, under tags that mean nothing to the program.
  pairing,    // Of the program's partitioned requests, under their tags.
  partitions, // Their pieces, under tags that mean nothing to the program.
  unlock,     // No context: the release of a lock.
  answer,     // No context: the answer to a request that the peer's program never sees.
  post,       // No context: a call of MPI_Win_post, of MPI_Win_complete, or of MPI_Pready.
  complete,
  ready,
};

struct ContextUse {
  Purpose purpose;
  // The same for all contexts of a communicator. Empty if the program has no handle for it.
  std::optional<std::uint64_t> communicator_id;
  const char *name; // Of that communicator, or null.
};

// Until this is called, each context counts as a communicator that carries the program's messages.
void interpret_contexts_with(ContextUse (*interpreter)(std::uint64_t context_id));

} // namespace weft::status
