#include "traffic.hpp"

#include <algorithm>

namespace weft::profile {
namespace {

// A side that this rank does not have is left without a layout.
std::uint64_t size_of(const weft_buffer &buffer) {
  return buffer.layout != nullptr ? weft_buffer_size(&buffer) : 0;
}

std::uint64_t block_size(const weft_blocks &side, int index) {
  return size_of(side.each != nullptr ? side.each[index] : side.buffer);
}

TransportUse &use_of(const char *transport, Snapshot &snapshot) {
  const TextId name = snapshot.add_text(transport);
  const auto found = std::ranges::find(snapshot.transports, name, &TransportUse::name);
  return found != snapshot.transports.end() ? *found
                                            : snapshot.transports.emplace_back(TransportUse{name});
}

// The pml's totals include the messages of collectives, and leave out the profiler's.
void add_peers(Snapshot &snapshot) {
  struct Surveyor : weft_surveyor {
    Snapshot &snapshot;
  } surveyor{{.struct_size = sizeof(weft_surveyor)}, snapshot};
  surveyor.traffic = [](weft_surveyor *self, const weft_traffic *traffic) {
    Snapshot &snapshot = static_cast<Surveyor *>(self)->snapshot;
    RankTotals &totals = snapshot.totals;
    totals.times_held_back += traffic->times_throttled;
    totals.unexpected_peak_bytes =
        std::max(totals.unexpected_peak_bytes, traffic->peak_unexpected_bytes);
    if (traffic->messages_sent == 0 || traffic->peer == weft_self()) return;
    ++use_of(weft_endpoint_to(traffic->peer)->route.name, snapshot).peers;
    totals.peers_without_single_copy += lacks_single_copy(traffic->peer);
  };
  if (weft_the_pml()->survey != nullptr) weft_the_pml()->survey(&surveyor);
}

} // namespace

void CollectiveData::measure(const weft_context &context, const weft_collective &collective) {
  const weft_coll_call &call = *collective.call;
  bytes_sent = size_of(call.send.buffer);
  bytes_received = size_of(call.receive.buffer);
  blocks.clear();
  const auto sends_blocks = [&](int count, const std::int32_t *ranks = nullptr) {
    bytes_sent = 0;
    for (int index = 0; index < count; ++index) {
      const std::uint64_t bytes = block_size(call.send, index);
      const int rank = ranks != nullptr ? ranks[index] : index;
      if (bytes == 0 || rank < 0) continue;
      bytes_sent += bytes;
      blocks.push_back({context.peers[rank], bytes});
    }
  };
  const auto receives_blocks = [&](int count, const std::int32_t *ranks = nullptr) {
    bytes_received = 0;
    for (int index = 0; index < count; ++index)
      if (ranks == nullptr || ranks[index] >= 0) bytes_received += block_size(call.receive, index);
  };

  switch (call.kind) {
  case WEFT_COLL_BCAST:
    (call.root == (collective.has_two_sides ? WEFT_ROOT_HERE : context.rank) ? bytes_received
                                                                             : bytes_sent) = 0;
    break;
  case WEFT_COLL_GATHER:
  case WEFT_COLL_GATHERV:
    if (bytes_sent != 0) blocks.push_back({context.peers[call.root], bytes_sent});
    [[fallthrough]];
  case WEFT_COLL_ALLGATHER:
  case WEFT_COLL_ALLGATHERV: receives_blocks(context.size); break;
  case WEFT_COLL_ALLTOALL:
  case WEFT_COLL_ALLTOALLV: receives_blocks(context.size); [[fallthrough]];
  case WEFT_COLL_SCATTER:
  case WEFT_COLL_SCATTERV: sends_blocks(context.size); break;
  case WEFT_COLL_NEIGHBOURS:
    sends_blocks(call.neighbours->destination_count, call.neighbours->destinations);
    receives_blocks(call.neighbours->source_count, call.neighbours->sources);
    break;
  default: break;
  }
}

void Traffic::choose_transport(const char *name) {
  auto found = std::ranges::find(transports_, name, &std::pair<const char *, Sizes>::first);
  if (found == transports_.end()) found = transports_.insert(found, {name, {}});
  latest_transport_ = name;
  latest_sizes_ = &found->second;
}

void Traffic::add_to(Snapshot &snapshot) const {
  snapshot.traffic = cells_;
  for (const auto &[name, sizes] : transports_) use_of(name, snapshot).sizes = sizes;
  add_peers(snapshot);
}

bool lacks_single_copy(weft_peer peer) {
  const weft_endpoint &endpoint = *weft_endpoint_to(peer);
  return peer != weft_self() && endpoint.route.btl->shares_memory &&
         (endpoint.copies & WEFT_COPY_ONE_SIDED_READ) == 0;
}

} // namespace weft::profile
