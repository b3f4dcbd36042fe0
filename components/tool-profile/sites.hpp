// The places from which this rank's program calls MPI. Their number depends on the program's code,
// and not on how long it runs.
#pragma once

#include "flat_map.hpp"
#include "snapshot.hpp"

#include <weft/tool.h>

#include <deque>

namespace weft::profile {

// What a procedure does with requests and messages, as far as its arguments do not show it.
enum class Role : std::uint8_t {
  plain,
  makes_persistent,
  starts,
  frees_request,
  probes,
  swaps_element // Of a window.
};

struct CallSite {
  SiteId id;
  Role role;
  Family family;
  bool receives_partitions;
  std::uint64_t context_id = UINT64_MAX; // Of the latest call.
  const char *context_name = nullptr;
  std::int64_t usual_peers_lead_ns = 0;
  SiteTotals totals;

  const char *name;
  weft_place place;
  std::string communicator;

  // Finds the peer that has most of the idle time by Boyer and Moore's majority vote.
  void vote_for(weft_peer peer, std::int64_t idle_ns) {
    usual_peers_lead_ns += peer == totals.usual_peer ? idle_ns : -idle_ns;
    if (usual_peers_lead_ns >= 0) return;
    totals.usual_peer = peer;
    usual_peers_lead_ns = -usual_peers_lead_ns;
  }
};

class Sites {
public:
  // The site stays where it is.
  CallSite &of(const weft_call &call) {
    CallSite **known = by_key_.find({call.caller, call.name});
    CallSite &site = known != nullptr ? **known : add(call);
    if (const weft_context *context = call.context;
        context != nullptr &&
        (context->id != site.context_id || context->name != site.context_name)) [[unlikely]]
      note_communicator(site, *context);
    return site;
  }

  void add_to(Snapshot &snapshot) const;

private:
  using Key = std::pair<const void *, const char *>;
  static std::uintptr_t hash_of(const Key &key) {
    return reinterpret_cast<std::uintptr_t>(key.first);
  }

  CallSite &add(const weft_call &call);
  static void note_communicator(CallSite &site, const weft_context &context);

  FlatMap<Key, CallSite *, hash_of> by_key_;
  std::deque<CallSite> all_;
};

} // namespace weft::profile
