// Tells status reports which communicator a context belongs to, and what it carries.
#pragma once

#include "framework/status/contexts.hpp"
#include "mpi/communicators/context_ids.hpp"

#include <string>

namespace weft::mpi {

status::ContextUse use_of_context(std::uint64_t context_id);

void remember_name(const ContextIds &communicator, const std::string &name);
// The world keeps its name, since MPI_Finalize waits after closing it.
void forget_name(const ContextIds &communicator);

} // namespace weft::mpi
