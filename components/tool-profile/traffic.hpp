// How much this rank has sent, to whom and through which transport.
#pragma once

#include "snapshot.hpp"

#include <weft/endpoint.h>
#include <weft/peers.h>
#include <weft/tool.h>

namespace weft::profile {

// The part of a collective's data that is meant for one rank alone.
struct Block {
  weft_peer peer;
  std::uint64_t bytes;
};

// What the program has passed to a collective, whatever the algorithm then does with it.
struct CollectiveData {
  std::uint64_t bytes_sent = 0, bytes_received = 0;
  std::vector<Block> blocks;

  void measure(const weft_context &context, const weft_collective &collective);
};

class Traffic {
public:
  void add_message(weft_peer to, std::uint64_t bytes) {
    add_block({to, bytes});
    const char *transport = weft_endpoint_to(to)->route.name;
    if (transport != latest_transport_) [[unlikely]]
      choose_transport(transport);
    (*latest_sizes_)[std::bit_width(bytes)] += {1, bytes};
  }

  // For data that is no message of the program's.
  void add_block(Block block) {
    if (block.peer < rank_count_) cells_[block.peer >> cell_bits_] += {1, block.bytes};
  }

  void add_to(Snapshot &snapshot) const;

private:
  using Sizes = decltype(TransportUse::sizes);

  void choose_transport(const char *name);

  int rank_count_ = weft_peer_count(), cell_bits_ = cell_bits(rank_count_);
  std::vector<Volume> cells_ = std::vector<Volume>(((rank_count_ - 1) >> cell_bits_) + 1);
  std::vector<std::pair<const char *, Sizes>> transports_;
  const char *latest_transport_ = nullptr;
  Sizes *latest_sizes_ = nullptr;
};

// Whether large messages from a peer on this host must be copied twice, with the peer's help.
bool lacks_single_copy(weft_peer peer);

} // namespace weft::profile
