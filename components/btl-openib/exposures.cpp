#include "exposures.hpp"

#include <weft/params.hpp>

namespace weft::btl_openib {
namespace {

const Param<Bytes> rdma_from{
    "rdma_from", 512_KiB,
    "Shortest send of this rank that goes by RDMA. A shorter one is copied through the buffers, so "
    "that neither side registers memory for it."};
const Param<bool> split{
    "split", true,
    "Whether this rank writes part of each blocking send. If not, the receiver reads it all."};

bool holds(const void *base, std::size_t size, const WriteRequest &request) {
  const std::uint64_t offset = request.source - reinterpret_cast<std::uintptr_t>(base);
  return offset < size && request.size != 0 && request.size <= size - offset;
}

} // namespace

// Declines a short send, which is exposed for reading alone. A window is registered whatever its
// size, since its key serves many accesses.
weft_result Exposures::expose(std::span<std::byte> memory, unsigned access, weft_key &key) {
  if (access == WEFT_ACCESS_READ && memory.size() < *rdma_from) return WEFT_DECLINED;
  return register_for_peer(memory, access, key);
}

weft_result Exposures::register_for_peer(std::span<std::byte> memory, unsigned access,
                                         weft_key &key) {
  if (!sends_.was_ever_open() || memory.empty()) return WEFT_DECLINED;
  Adapter &adapter = sends_.adapter();
  if (access == WEFT_ACCESS_READ && adapter.limits().reads_served == 0) return WEFT_DECLINED;
  const unsigned readable = (access & WEFT_ACCESS_READ) != 0 ? IBV_ACCESS_REMOTE_READ : 0;
  const unsigned writable =
      (access & WEFT_ACCESS_WRITE) != 0 ? IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_LOCAL_WRITE : 0;
  Registration registration = adapter.register_memory(
      memory.data(), memory.size(), readable | writable,
      writable != 0 ? Adapter::Ordering::strict : Adapter::Ordering::relaxed);
  if (!registration) return WEFT_DECLINED;
  const std::uint32_t remote_key = registration->rkey;
  exposed_[remote_key] = {std::move(registration)};
  key = Key{remote_key}.packed();
  weft_stay_awake();
  return WEFT_OK;
}

weft_result Exposures::expose_attended(std::span<std::byte> memory, weft_key &key) {
  if (memory.size() < *rdma_from) return WEFT_DECLINED;
  if (!*split) return register_for_peer(memory, WEFT_ACCESS_READ, key);
  const std::span head = memory.first(std::min(memory.size(), segment_size_));
  if (register_for_peer(head, WEFT_ACCESS_READ, key) != WEFT_OK) return WEFT_DECLINED;
  const std::uint32_t remote_key = Key::of(key).remote_key;
  exposed_[remote_key].attended = memory;
  key = Key{remote_key, static_cast<std::uint32_t>(head.size())}.packed();
  return WEFT_OK;
}

bool Exposures::serve_write_requests() {
  bool busy = false;
  while (started_writes_ != 0 && writes_.front().in_flight == 0 &&
         sends_.can_send(sizeof(WriteAck))) {
    sends_.send(WriteAck{.written = !writes_.front().declined});
    writes_.pop_front();
    --started_writes_;
    waits_for_memory_ = false;
    busy = true;
  }
  while (started_writes_ != writes_.size() && !waits_for_memory_ && sends_.has_room()) {
    waits_for_memory_ = !start(writes_[started_writes_]);
    started_writes_ += waits_for_memory_ ? 0 : 1;
    busy = true;
  }
  return busy;
}

// Returns false if the write must wait for memory, or the request is invalid.
bool Exposures::start(RequestedWrite &write) {
  const WriteRequest &request = write.request;
  const auto found = exposed_.find(request.source_key);
  if (found == exposed_.end() ||
      !holds(found->second.attended.data(), found->second.attended.size(), request)) {
    failure_.report("it requested a write from memory that is not exposed");
    return false;
  }

  auto *source = reinterpret_cast<std::byte *>(request.source);
  const ibv_mr *registration = found->second.registration.get();
  if (!holds(registration->addr, registration->length, request)) {
    const bool can_wait = started_writes_ != 0;
    write.registration = can_wait ? sends_.adapter().try_to_register(source, request.size, 0)
                                  : sends_.adapter().register_memory(source, request.size, 0);
    if (!write.registration) {
      write.declined = !can_wait;
      return write.declined;
    }
    registration = write.registration.get();
  }
  sends_.copy(IBV_WR_RDMA_WRITE,
              {.local = source,
               .remote = request.destination,
               .size = static_cast<std::uint32_t>(request.size),
               .local_key = registration->lkey,
               .remote_key = request.destination_key},
              write.in_flight);
  return true;
}

} // namespace weft::btl_openib
