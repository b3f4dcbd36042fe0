// A snapshot in words.
#pragma once

#include "framework/status/snapshot.hpp"

#include <string>

#pragma GCC visibility push(default)
namespace weft::status {

// Its name, if it has one. The context must have a communicator.
std::string communicator_in_words(const ContextInfo &context);

// "waits in MPI_Recv for rank 1, tag 7, on MPI_COMM_WORLD"
std::string in_words(const WaitInfo &wait);

// "holds a message from rank 1 with tag 8", if a waiting message differs in just one way from what
// a receive waits for. Otherwise empty.
std::string near_miss(const Snapshot &snapshot);

std::string in_words(const Remark &remark);

// What the rank does, then its queues, as lines.
std::string in_words(const Snapshot &snapshot);

// "1 rank", "2 ranks"
std::string counted(std::uint64_t count, std::string_view noun);

// "1.5 MiB"
std::string size_in_words(std::uint64_t bytes);

} // namespace weft::status
#pragma GCC visibility pop
