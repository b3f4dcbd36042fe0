#include "framework/host/segments.hpp"

#include "framework/base/report/report.hpp"
#include "framework/host/local_peers.hpp"
#include "framework/host/mapping.hpp"

#include <weft/btl.h>
#include <weft/failures.h>

#include <algorithm>
#include <memory>
#include <unordered_map>

namespace weft::host::segments {
namespace {

struct Segment : weft_segment {
  weft_peer owner = 0;
  Descriptor memory; // The owner's, until sealed.
  Mapping mapping;
  weft_task *done = nullptr;

  void map(const Descriptor &from) {
    mapping = Mapping(from);
    base = mapping.base();
    size = mapping.size();
    result = base != nullptr ? WEFT_OK : WEFT_FAILED;
  }
};

struct Registry {
  std::uint64_t last_id = 0;
  std::unordered_map<std::uint64_t, Segment *> unsealed;
  std::unordered_map<std::uint64_t, weft_segment *(*)(weft_peer)> makers;
  std::unordered_multimap<weft_peer, Segment *> awaited; // By owner.
};

Registry &registry() {
  static auto *the_registry = new Registry;
  return *the_registry;
}

// Null unless the id is one of weft_segment_on_demand().
weft_segment *made_for(weft_peer asker, std::uint64_t id) {
  const auto maker = registry().makers.find(id);
  return maker == registry().makers.end() ? nullptr : maker->second(asker);
}

void finish(Segment &segment, const Descriptor &memory) {
  segment.map(memory);
  if (segment.done != nullptr) weft_defer(segment.done);
}

// Removes the owner's first awaited segment that matches, and returns it, or null.
template <class Matches> Segment *stop_awaiting(weft_peer owner, const Matches &matches) {
  const auto [first, last] = registry().awaited.equal_range(owner);
  const auto found =
      std::find_if(first, last, [&matches](const auto &entry) { return matches(*entry.second); });
  return found != last ? registry().awaited.extract(found).mapped() : nullptr;
}

} // namespace

int descriptor(std::uint64_t id, weft_peer asker) {
  if (const weft_segment *made = made_for(asker, id)) id = made->id;
  const auto found = registry().unsealed.find(id);
  return found == registry().unsealed.end() ? -1 : found->second->memory.get();
}

void passed(std::uint64_t id, weft_peer asker) {
  if (weft_segment *made = made_for(asker, id)) weft_segment_seal(made);
}

void close() { registry().makers.clear(); }

void arrived(weft_peer owner, std::uint64_t id, Descriptor memory) {
  Segment *segment = stop_awaiting(owner, [id](const Segment &each) { return each.id == id; });
  if (segment == nullptr) return;
  finish(*segment, memory);
  weft_btl_ready(owner);
}

void lose_owner(weft_peer owner) {
  while (Segment *segment = stop_awaiting(owner, [](const Segment &) { return true; }))
    finish(*segment, {});
}

} // namespace weft::host::segments

using namespace weft::host;
using segments::registry;
using segments::Segment;

weft_segment *weft_segment_create(size_t size) {
  auto segment = std::make_unique<Segment>();
  segment->memory = make_shared_memory(std::max<size_t>(size, 1));
  segment->map(segment->memory);
  if (segment->result != WEFT_OK) {
    weft_because(WEFT_FAILED, "cannot make %zu bytes of shared memory: %s", size,
                 weft::report::system_error().c_str());
    return nullptr;
  }
  segment->owner = weft_self();
  segment->id = ++registry().last_id;
  registry().unsealed[segment->id] = segment.get();
  return segment.release();
}

uint64_t weft_segment_on_demand(weft_segment *(*segment_for)(weft_peer)) {
  registry().makers[++registry().last_id] = segment_for;
  return registry().last_id;
}

weft_segment *weft_segment_attach(weft_peer owner, uint64_t id, weft_task *done) {
  auto *segment = new Segment();
  segment->id = id;
  segment->result = WEFT_PENDING;
  segment->owner = owner;
  segment->done = done;
  if (owner == weft_self()) {
    segments::finish(*segment, weft::Descriptor(dup(segments::descriptor(id, owner))));
  } else if (weft_peer_has_failed(owner) || !weft_peer_is_local(owner)) {
    segments::finish(*segment, {});
  } else {
    registry().awaited.emplace(owner, segment);
    local_peers::fetch_segment(owner, id);
  }
  return segment;
}

void weft_segment_seal(weft_segment *segment) {
  auto *own = static_cast<Segment *>(segment);
  if (own->memory) registry().unsealed.erase(own->id);
  own->memory = {};
}

void weft_segment_release(weft_segment *segment) {
  weft_segment_seal(segment);
  const std::unique_ptr<Segment> own(static_cast<Segment *>(segment));
  segments::stop_awaiting(own->owner, [&own](const Segment &each) { return &each == own.get(); });
}
