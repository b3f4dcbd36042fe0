#include "reads.hpp"

#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/peers.h>

namespace weft::btl_sm {
namespace {

using namespace std::chrono_literals;

const Param<Duration> patience{
    "patience", 5us,
    "How long the receiver of a large message waits for the sender to pass it through shared "
    "memory, before it copies alone. Zero makes it always copy alone."};

const Param<std::string> split{
    "split",
    "auto",
    "Whether sender and receiver each copy half of a large message through the kernel. With auto "
    "they do while that measures faster than shared memory.",
    {.choices = "auto,always,never"}};
const Param<Bytes> split_from{"split_from", 32_KiB, "Shortest message that is split."};
const Param<Bytes> split_up_to{"split_up_to", 64_MiB, "Longest message that is split."};

bool may_split(std::size_t size) {
  return size >= *split_from && size <= *split_up_to && *split != "never";
}

// They grow while the peer stays away.
constexpr std::size_t first_piece_bytes = 64_KiB, largest_piece_bytes = 1_MiB;

} // namespace

// The two buffers of a longer message, and the ring, do not stay in a cluster's cache.
std::size_t Reads::shortest_nontemporal_read() {
  const weft_traits &traits = *weft_host_traits();
  return traits.clustered_cache && traits.shared_cache_size != 0 ? traits.shared_cache_size / 4
                                                                 : SIZE_MAX;
}

weft_result Reads::start(weft_copy &copy, bool peer_is_busy) {
  // A peer that must first be given a core would only delay the copy.
  const bool alone = peer_is_busy || weft_host_is_crowded() || (*patience).count() == 0;
  if (copy.size == 0 || (alone && memory_.read(copy.local, copy.remote, copy.size))) return WEFT_OK;
  if (reads_.empty()) restore_patience();
  Read read{&copy, copy.size, !alone};
  if (!alone && memory_.allowed() && may_split(copy.size)) {
    if (*split == "auto") read.timed_way = race_.choose(copy.size);
    if (reads_.empty()) lap_began_ns_ = weft_now();
    read.owes_half = read.timed_way != Race::Way::pipeline;
  }
  reads_.push_back(read);
  post(reads_.size() - 1);
  return WEFT_PENDING;
}

void Reads::post(std::size_t index) {
  if (index >= std::min(reads_.size(), orders_per_lane)) return;
  const weft_copy &copy = *reads_[index].copy;
  order_of(index).post(copy.remote, copy.size, chunk_size_,
                       reads_[index].owes_half ? reinterpret_cast<std::uintptr_t>(copy.local) : 0);
  weft_wake_peer(peer_);
}

void Reads::restore_patience() {
  quiet_since_ns_ = 0;
  next_piece_bytes_ = first_piece_bytes;
}

void Reads::on_chunk(const ChunkHeader &header, std::span<const std::byte> bytes) {
  Read &read = reads_[(header.order - retired_) % orders_per_lane];
  std::byte *to = static_cast<std::byte *>(read.copy->local) + header.offset;
  if (read.copy->size >= nontemporal_from_) {
    weft_memcpy_nontemporal(to, bytes.data(), bytes.size());
    weft_nontemporal_fence();
  } else {
    weft_memcpy_from_shared(to, bytes.data(), bytes.size());
  }
  restore_patience();
  note_arrival(read, bytes.size() + header.written);
}

bool Reads::attend() { return memory_.allowed() && (copy_own_half() || copy_if_neglected()); }

bool Reads::copy_own_half() {
  for (std::size_t index = 0; index < std::min(reads_.size(), orders_per_lane); ++index) {
    if (std::exchange(reads_[index].owes_half, false)) {
      reads_[index].half_began_ns = weft_now();
      copy_alone(index, order_of(index).half_chunks());
      return true;
    }
  }
  return false;
}

bool Reads::copy_if_neglected() {
  for (std::size_t index = 0; index < std::min(reads_.size(), orders_per_lane); ++index) {
    if (!reads_[index].copyable || reads_[index].missing_bytes == 0) continue;
    const std::int64_t now_ns = weft_now();
    if (quiet_since_ns_ == 0) quiet_since_ns_ = now_ns;
    // Even looking at the order would take its line from the peer.
    if (now_ns - quiet_since_ns_ < (*patience).count()) return true;
    if (!order_of(index).is_open()) continue;
    const std::size_t piece_bytes =
        std::exchange(next_piece_bytes_, std::min(2 * next_piece_bytes_, largest_piece_bytes));
    copy_alone(index, piece_bytes / chunk_size_);
    return true;
  }
  return false;
}

void Reads::copy_alone(std::size_t index, std::uint32_t most_chunks) {
  Read &read = reads_[index];
  Order &order = order_of(index);
  const Order::Claim claim = order.claim(Order::End::back, most_chunks, chunk_size_);
  if (claim.size == 0) return;
  if (memory_.read(static_cast<std::byte *>(read.copy->local) + claim.offset,
                   read.copy->remote + claim.offset, claim.size))
    return note_arrival(read, claim.size);
  read.copyable = false;
  order.give_back(Order::End::back, claim, chunk_size_);
  weft_wake_peer(peer_);
}

void Reads::note_arrival(Read &read, std::size_t size) {
  read.missing_bytes -= size;
  if (read.half_began_ns != 0) read.half_ns = weft_now() - std::exchange(read.half_began_ns, 0);
  if (read.missing_bytes != 0) return;
  weft_copy *copy = read.copy;
  if (read.timed_way || reads_.size() > 1) {
    const std::int64_t began_ns = std::exchange(lap_began_ns_, weft_now());
    // This side's half may have been copied in an earlier read's lap.
    const std::int64_t duration_ns = std::max(lap_began_ns_ - began_ns, read.half_ns);
    if (read.timed_way) race_.record(*read.timed_way, copy->size, duration_ns);
  }
  while (!reads_.empty() && reads_.front().missing_bytes == 0) {
    reads_.pop_front();
    ++retired_;
    post(orders_per_lane - 1);
  }
  copy->done(copy, WEFT_OK);
}

} // namespace weft::btl_sm
