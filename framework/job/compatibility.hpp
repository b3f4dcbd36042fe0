// Stops processes from working together if they differ in something that all must share: the
// version of Weft, the components that exchange messages of their own, and unanimous parameters.
// Transports are not among those, since two processes use one that both have; see
// framework/endpoint/transports.cpp.
#pragma once

#include "framework/base/loader/loader.hpp"

#include <weft/peers.h>

#include <optional>

namespace weft::job::compatibility {

// Puts this process's setup on its card. Call it with the components open.
void publish();

// Compares this process's card with that of another rank of the job. Throws std::runtime_error with
// a message that names the difference.
void require(weft_peer other);

// These describe parts of this process's setup, in a form that `difference` takes.
std::string setup_for_other_jobs();
std::string setup_of_kind(std::string_view kind);

// How two setups differ: for each, a phrase that names what it has where the other has something
// else.
struct Difference {
  std::string first, second;
};
std::optional<Difference> difference(std::string_view first, std::string_view second);

// "tuned 0.1.0"
std::string name_and_version(const loader::Component &component);

// Whether a job opens the component only if it spans hosts. Jobs that connect may differ in those,
// so no such component may serve a team that spans jobs.
bool depends_on_placement(const loader::Component &component);

} // namespace weft::job::compatibility
