#include "framework/memory/device/mappings.hpp"

#include "framework/memory/device/staging.hpp"

#include <weft/params.hpp>
#include <weft/peers.h>

#include <algorithm>
#include <utility>

namespace weft::device {
namespace {

const Param<int> most_mappings{
    "mpi_device_mappings", 64,
    "Allocations of other ranks' device memory that a rank keeps mapped. The device cannot reuse "
    "one that is freed until its mapping has gone. Zero stages all transfers through the host."};

const Param<Bytes> most_mapped{
    "mpi_device_mapped_limit", 8_GiB,
    "The most that the mappings of mpi_device_mappings may add up to. A single one may be larger."};

Counter mapped_bytes{"mpi_device_mapped_bytes", "Bytes copied straight from another rank's device.",
                     WEFT_COUNTS_BYTES};

std::uint64_t hash_of(const Accelerator &accelerator) {
  return std::hash<std::string>()(accelerator.name);
}

bool holds(const weft_device_allocation &allocation, std::uintptr_t address, std::size_t size) {
  const std::size_t offset = address - allocation.base;
  return offset <= allocation.size && size <= allocation.size - offset;
}

class Mapping {
public:
  Mapping(const Accelerator &accelerator, weft_peer owner, const Export &exported, const void *own,
          std::uint64_t context)
      : accelerator_(accelerator), owner_(weft_peer_id(owner)), theirs_(exported.allocation),
        context_(context) {
    if (accelerator.map(&exported.handle, own, &base_) != WEFT_OK) base_ = nullptr;
    if (base_ != nullptr && accelerator.allocation_of(base_, &mapped_) != WEFT_OK)
      accelerator.unmap(std::exchange(base_, nullptr));
  }
  // A reset of the device undoes a mapping, and something else may since have its address.
  ~Mapping() {
    weft_device_allocation now{};
    if (base_ != nullptr && accelerator_.allocation_of(base_, &now) == WEFT_OK &&
        now.id == mapped_.id)
      accelerator_.unmap(base_);
  }
  Mapping(const Mapping &) = delete;
  Mapping &operator=(const Mapping &) = delete;

  bool is_of(weft_peer owner, const weft_device_allocation &theirs, std::uint64_t context) const {
    return owner_ == weft_peer_id(owner) && theirs_.id == theirs.id && context_ == context;
  }
  // Whether the owner must have freed this allocation, since `newer` has taken its addresses.
  bool is_replaced_by(weft_peer owner, const weft_device_allocation &newer) const {
    return owner_ == weft_peer_id(owner) && theirs_.id != newer.id &&
           theirs_.base < newer.base + newer.size && newer.base < theirs_.base + theirs_.size;
  }

  std::size_t size() const { return mapped_.size; }
  // Null if the mapping has failed, which is remembered too.
  std::byte *base() const { return static_cast<std::byte *>(base_); }

private:
  const Accelerator &accelerator_;
  std::uint64_t owner_;
  weft_device_allocation theirs_, mapped_{};
  std::uint64_t context_;
  void *base_ = nullptr;
};

// The latest used comes first. Never destroyed, since a program may use MPI as it exits.
std::list<Mapping> &mappings() {
  static auto *all = new std::list<Mapping>;
  return *all;
}

void make_room_for(std::size_t size) {
  std::list<Mapping> &all = mappings();
  for (const Mapping &each : all) size += each.size();
  for (; !all.empty() && (std::ssize(all) >= *most_mappings || size > *most_mapped); all.pop_back())
    size -= all.back().size();
}

// Where this process can reach the exported bytes, or null.
void *mapped_address(const Accelerator &accelerator, weft_peer owner, const Export &exported,
                     const void *own) {
  if (auto *address = reinterpret_cast<void *>(exported.address); owner == weft_self())
    return are_on_one_device(address, own) ? address : nullptr;
  weft_device_allocation here{};
  if (accelerator.allocation_of(own, &here) != WEFT_OK) return nullptr;
  const weft_device_allocation &theirs = exported.allocation;
  std::list<Mapping> &all = mappings();
  const auto found = std::ranges::find_if(
      all, [&](const Mapping &each) { return each.is_of(owner, theirs, here.context); });
  if (found != all.end()) {
    all.splice(all.begin(), all, found);
  } else {
    all.remove_if([&](const Mapping &each) { return each.is_replaced_by(owner, theirs); });
    make_room_for(theirs.size);
    all.emplace_front(accelerator, owner, exported, own, here.context);
    // Mappings of memory that has been freed may be what stands in the way.
    if (all.front().base() == nullptr && std::ranges::any_of(all, &Mapping::base)) {
      all.clear();
      all.emplace_front(accelerator, owner, exported, own, here.context);
    }
  }
  std::byte *base = all.front().base();
  return base != nullptr ? base + (exported.address - theirs.base) : nullptr;
}

} // namespace

std::optional<Export> export_run(const void *address, std::size_t size, weft_peer reader) {
  const Accelerator &owner = known_owner_of(address);
  Export exported{hash_of(owner), reinterpret_cast<std::uintptr_t>(address)};
  if (reader == weft_self()) return exported;
  if (*most_mappings == 0 || owner.map == nullptr ||
      owner.allocation_of(address, &exported.allocation) != WEFT_OK ||
      !holds(exported.allocation, exported.address, size) ||
      owner.export_allocation(&exported.allocation, &exported.handle) != WEFT_OK)
    return std::nullopt;
  return exported;
}

bool copy_export(void *to, const Export &from, std::size_t size, weft_peer owner) {
  const Accelerator &accelerator = known_owner_of(to);
  if (from.accelerator != hash_of(accelerator)) return false;
  if (owner != weft_self() && (*most_mappings == 0 || accelerator.map == nullptr ||
                               !holds(from.allocation, from.address, size)))
    return false;
  void *source = mapped_address(accelerator, owner, from, to);
  if (source == nullptr) return false;
  const weft_device_runs run{reinterpret_cast<std::uintptr_t>(to), size, 0, 1};
  PendingCopy().start(accelerator, {&run, 1, source, true});
  mapped_bytes += size;
  return true;
}

void unmap_all() {
  if (is_in_use()) mappings().clear();
}

} // namespace weft::device
