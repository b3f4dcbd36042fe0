#include "reads.hpp"

#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/peers.h>

namespace weft::btl_sm {
namespace {

using namespace std::chrono_literals;

const Param<Duration> patience{
    "patience", 20us,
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

// The pieces that the reader copies alone double in size for as long as the peer sends nothing.
constexpr std::size_t first_piece_bytes = 64_KiB, largest_piece_bytes = 1_MiB;

// A stream that never pauses is timed in parts, so that it can change its method.
constexpr std::size_t longest_timed_bytes = 64_MiB;

} // namespace

// Called at the first read, so that a job with none is spared the detection of the traits.
void Reads::choose_chunk_size() {
  const weft_traits &traits = *weft_host_traits();
  chunk_size_ = std::min<std::size_t>(traits.clustered_cache ? 64_KiB : 8_KiB, ring_bytes_ / 8) -
                ChunkHeader::overhead;
}

// Whether to write the read's bytes with non-temporal stores. That pays if they would not stay in a
// clustered cache anyway, beside their source and the program's other data. But a string copy
// fetches no lines either, and is as good unless both cores share that cache.
bool Reads::bypasses_caches(const Read &read) const {
  const weft_traits &traits = *weft_host_traits();
  if (!traits.clustered_cache || traits.shared_cache_size == 0) return false;
  if (!traits.string_copy) return read.copy->size >= traits.shared_cache_size / 4;
  return burst_bytes_ >= traits.shared_cache_size / 4 && !weft_peer_is_far(incoming_.peer);
}

weft_result Reads::start(weft_copy &copy, bool is_bidirectional) {
  // Decides whether to copy without the peer. On a crowded host it may have no core, so waiting for
  // its help would only delay the copy. And a peer that computes is not disturbed.
  const bool spares_peer =
      weft_peer_is_computing(incoming_.peer) && memory_.reaches(source_of(copy));
  const bool alone = weft_host_is_crowded() || (*patience).count() == 0 ||
                     (spares_peer && copy.size <= first_piece_bytes);
  if (copy.size == 0 || (alone && memory_.read(copy.local, source_of(copy), copy.size)))
    return WEFT_OK;
  if (chunk_size_ == 0) choose_chunk_size();
  if (reads_.empty()) restart_patience();
  burst_bytes_ = (reads_.empty() ? 0 : burst_bytes_) + copy.size;
  Read read{&copy, copy.size, !alone, is_bidirectional};
  if (!alone && !spares_peer && memory_.reaches(source_of(copy)) && may_split(copy.size)) {
    if (!timing_ && *split == "auto")
      timing_ = {selector_.choose(copy.size), copy.size, weft_now()};
    read.owes_half = !timing_ || timing_->method == MethodSelector::Method::split;
  }
  reads_.push_back(read);
  post(reads_.size() - 1);
  return WEFT_PENDING;
}

void Reads::post(std::size_t index) {
  if (index >= std::min(reads_.size(), descriptors_per_ring)) return;
  const weft_copy &copy = *reads_[index].copy;
  const RemoteAddress destination{reinterpret_cast<std::uintptr_t>(copy.local),
                                  key_of(copy.local, copy.size)};
  const bool is_split = reads_[index].owes_half;
  const bool invites_writes = is_split || destination.key != 0;
  descriptor_of(index).post(copy.remote, copy.size, chunk_size_,
                            invites_writes ? destination : RemoteAddress{}, is_split);
  if (!can_copy_alone(reads_[index]) || !weft_peer_is_computing(incoming_.peer))
    weft_wake_peer(incoming_.peer);
}

bool Reads::can_copy_alone(const Read &read) {
  return (read.copyable && memory_.has_kernel_copies()) || memory_.maps(source_of(*read.copy));
}

void Reads::restart_patience() {
  slots_seen_ = incoming_.ring.slots_read();
  quiet_since_ns_ = 0;
  next_piece_bytes_ = first_piece_bytes;
}

void Reads::on_chunk(const ChunkHeader &header, std::span<const std::byte> bytes) {
  Read &read = reads_[(header.descriptor - retired_) % descriptors_per_ring];
  std::byte *to = static_cast<std::byte *>(read.copy->local) + header.offset;
  if (bypasses_caches(read)) {
    weft_memcpy_nontemporal(to, bytes.data(), bytes.size());
    weft_nontemporal_fence();
  } else {
    weft_memcpy_from_shared(to, bytes.data(), bytes.size());
  }
  note_arrival(read, bytes.size() + header.written);
}

bool Reads::progress() { return !reads_.empty() && (copy_own_half() || copy_if_peer_is_silent()); }

bool Reads::copy_own_half() {
  for (std::size_t index = 0; index < std::min(reads_.size(), descriptors_per_ring); ++index) {
    if (std::exchange(reads_[index].owes_half, false)) {
      reads_[index].half_began_ns = reads_[index].is_bidirectional ? weft_now() : 0;
      copy_alone(index, descriptor_of(index).half_chunks());
      return true;
    }
  }
  return false;
}

bool Reads::copy_if_peer_is_silent() {
  if (slots_seen_ != incoming_.ring.slots_read()) restart_patience();
  for (std::size_t index = 0; index < std::min(reads_.size(), descriptors_per_ring); ++index) {
    const Read &read = reads_[index];
    if (!can_copy_alone(read) || read.missing_bytes == 0) continue;
    const std::int64_t now_ns = weft_now();
    if (quiet_since_ns_ == 0) quiet_since_ns_ = now_ns;
    // The descriptor is not read until the time is up, since a load takes its line from the peer.
    if (now_ns - quiet_since_ns_ < (*patience).count()) return true;
    if (!descriptor_of(index).is_open()) continue;
    const std::size_t piece_bytes =
        std::exchange(next_piece_bytes_, std::min(2 * next_piece_bytes_, largest_piece_bytes));
    copy_alone(index, piece_bytes / chunk_size_);
    return true;
  }
  return false;
}

void Reads::copy_alone(std::size_t index, std::uint32_t most_chunks) {
  Read &read = reads_[index];
  ReadDescriptor &descriptor = descriptor_of(index);
  const ReadDescriptor::Claim claim = descriptor.claim(ReadDescriptor::End::back, most_chunks);
  if (claim.size == 0) return;
  if (memory_.read(static_cast<std::byte *>(read.copy->local) + claim.offset,
                   source_of(*read.copy, claim.offset), claim.size))
    return note_arrival(read, claim.size);
  read.copyable = false;
  descriptor.give_back(ReadDescriptor::End::back, claim);
  weft_wake_peer(incoming_.peer);
}

void Reads::note_arrival(Read &read, std::size_t size) {
  read.missing_bytes -= size;
  if (timing_) timing_->bytes += size;
  if (const std::int64_t began_ns = std::exchange(read.half_began_ns, 0); began_ns != 0 && timing_)
    timing_->crossing_halves_ns += weft_now() - began_ns;
  if (read.missing_bytes != 0) return;
  weft_copy *copy = read.copy;
  while (!reads_.empty() && reads_.front().missing_bytes == 0) {
    reads_.pop_front();
    ++retired_;
    post(descriptors_per_ring - 1);
  }
  if (timing_ && (reads_.empty() || timing_->bytes >= longest_timed_bytes)) end_timing();
  copy->done(copy, WEFT_OK);
}

// While both processes read from each other, a pipeline's time includes the work for the peer's
// reads. A split's may not, so this side's copying counts twice.
void Reads::end_timing() {
  const Timing timing = *std::exchange(timing_, std::nullopt);
  const std::int64_t duration_ns =
      std::max(weft_now() - timing.began_ns, 2 * timing.crossing_halves_ns);
  selector_.record(timing.method, timing.first_size, duration_ns, timing.bytes);
}

} // namespace weft::btl_sm
