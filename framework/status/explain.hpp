// mpi_explain: rank 0 prints what the job has chosen, and why.
#pragma once

#include "framework/base/loader/loader.hpp"

namespace weft::status {

// Prints the hosts, and which transport joins which ranks, if that was asked for. Collective.
void explain_job();

// The value of mpi_explain.
bool wants_explanation();

// Whether this process is the one that explains.
bool is_explaining();

// "sm (priority 80)"
std::string with_priority(const loader::Component &component);

} // namespace weft::status
