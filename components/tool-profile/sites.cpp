#include "sites.hpp"

#include <algorithm>

namespace weft::profile {
namespace {

// Code that is generated at run time could make sites without end. Further calls are counted by
// procedure alone.
constexpr std::size_t most_sites = 8192;

Role role_of(std::string_view name) {
  if (name.ends_with("_init") || name.ends_with("_init_c")) return Role::makes_persistent;
  if (name.starts_with("MPI_Start")) return Role::starts;
  if (name == "MPI_Request_free") return Role::frees_request;
  if (name == "MPI_Fetch_and_op" || name == "MPI_Compare_and_swap") return Role::swaps_element;
  return name == "MPI_Probe" || name.ends_with("probe") ? Role::probes : Role::plain;
}

// The other families show in what a call does; see Ledger.
Family family_of(std::string_view name) {
  const auto begins = [name](std::string_view start) { return name.substr(4).starts_with(start); };
  constexpr std::array starts{"Send",   "Ssend",  "Bsend",  "Rsend",   "Isend", "Issend", "Ibsend",
                              "Irsend", "Psend",  "Recv",   "Irecv",   "Mrecv", "Imrecv", "Precv",
                              "Probe",  "Iprobe", "Mprobe", "Improbe", "Wait",  "Test",   "Start"};
  return std::ranges::any_of(starts, begins) ? Family::point_to_point : Family::other;
}

} // namespace

CallSite &Sites::add(const weft_call &call) {
  const Key key{all_.size() < most_sites ? call.caller : nullptr, call.name};
  if (CallSite **known = by_key_.find(key)) return **known;
  all_.push_back({.id = static_cast<SiteId>(all_.size()),
                  .role = role_of(call.name),
                  .family = family_of(call.name),
                  .receives_partitions = std::string_view(call.name).starts_with("MPI_Precv"),
                  .name = call.name,
                  .place = weft_place_of(key.first)});
  by_key_.add(key) = &all_.back();
  return all_.back();
}

void Sites::note_communicator(CallSite &site, const weft_context &context) {
  site.context_id = context.id;
  site.context_name = context.name;
  const std::string_view name = context.name != nullptr ? context.name : unnamed_communicator;
  site.communicator = common_name(site.communicator, name);
}

void Sites::add_to(Snapshot &snapshot) const {
  for (const CallSite &site : all_)
    snapshot.sites.push_back({snapshot.add_text(site.name), snapshot.add_text(site.communicator),
                              snapshot.add_text(site.place.module), site.family, site.place.offset,
                              site.totals});
}

} // namespace weft::profile
