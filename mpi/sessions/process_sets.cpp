#include "mpi/sessions/process_sets.hpp"

#include "framework/job/instance.hpp"
#include "framework/job/joining.hpp"

#include <weft/peers.h>

#include <strings.h>

namespace weft::mpi {
namespace {

// Asks the peer itself only if the launcher names no hosts, since the peer may not have started
// yet.
bool is_on_this_host(weft_peer peer) {
  if (instance::job().host_of_rank == nullptr) joining::finish();
  return weft_peer_host(peer) == weft_peer_host(weft_self());
}

constexpr ProcessSet all_sets[] = {
    {"mpi://WORLD", [](weft_peer) { return true; }},
    {"mpi://SELF", [](weft_peer peer) { return peer == weft_self(); }},
    {"weft://HOST", is_on_this_host},
};

} // namespace

std::vector<weft_peer> ProcessSet::members() const {
  std::vector<weft_peer> peers;
  for (weft_peer peer = 0; peer < instance::job().size; ++peer)
    if (contains(peer)) peers.push_back(peer);
  return peers;
}

std::span<const ProcessSet> process_sets() { return all_sets; }

const ProcessSet *process_set_named(std::string_view name) {
  for (const ProcessSet &set : all_sets)
    if (name.size() == set.name.size() &&
        strncasecmp(name.data(), set.name.data(), name.size()) == 0)
      return &set;
  return nullptr;
}

} // namespace weft::mpi
