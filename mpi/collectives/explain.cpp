#include "mpi/collectives/explain.hpp"

#include "framework/base/params/text.hpp"
#include "framework/status/explain.hpp"

#include <cstdio>

namespace weft::mpi {

void explain_collectives(Collectives &world) {
  if (!status::is_explaining()) return;
  // A component may be asked only once about a team, so this asks about a copy of the world's.
  StackedTeam twin(*world.team().context);
  std::string serving;
  std::string idle;
  const auto line = [](const std::string &text) { return params::wrap("  ", text, "    "); };
  for (const loader::Component *component : loader::in_use("coll")) {
    const auto coll = component->interface<weft_coll>();
    void *state = nullptr;
    if (coll.join != nullptr && coll.join(&twin, &state) != WEFT_OK) {
      idle += line("no " + component->name + ": " + weft_last_error());
      continue;
    }
    const char *summary = component->description.summary;
    serving += line(status::with_priority(*component) +
                    (summary != nullptr ? std::string(": ") + summary : ""));
    if (coll.leave != nullptr) coll.leave(state);
  }
  for (const loader::Component *component : loader::passed_over("coll"))
    idle += line("no " + component->name + ": " + component->reason);
  std::fprintf(stderr,
               "Collectives on MPI_COMM_WORLD (a call goes to the first that takes it):\n%s",
               (serving + idle).c_str());
}

} // namespace weft::mpi
