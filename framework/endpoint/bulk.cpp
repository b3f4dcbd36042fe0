#include "framework/endpoint/bulk.hpp"

#include "framework/endpoint/endpoint.hpp"
#include "framework/memory/device/copies.hpp"
#include "framework/memory/device/mappings.hpp"

#include <weft/host.h>
#include <weft/peers.h>

#include <algorithm>

namespace weft::endpoint {
namespace {

// Small enough for the peer to unpack one fragment while the next is packed.
std::size_t fragment_size(const weft_link_limits &limits) {
  constexpr std::size_t smallest = 8192;
  return std::min(std::max(limits.eager_limit, smallest),
                  limits.max_message - sizeof(wire::Fragment));
}

// The WEFT_ACCESS_ flags for which the transport has a copy of any sort.
unsigned direct_access_of(const weft_endpoint &endpoint) {
  return ((endpoint.copies & WEFT_COPY_ANY_READ) != 0 ? WEFT_ACCESS_READ : 0) |
         ((endpoint.copies & WEFT_COPY_ANY_WRITE) != 0 ? WEFT_ACCESS_WRITE : 0);
}

bool is_one_run_on_device(const weft_buffer &buffer) {
  return buffer.layout->on_device && device::is_one_run(buffer);
}

using Step = wire::ReadRequest::Step;

} // namespace

BulkTransfers::~BulkTransfers() {
  for (FragmentSender &fragments : fragment_senders_) backlog_.dequeue(fragments.sender);
}

// ---- Exposing ----

[[gnu::flatten]] weft_region BulkTransfers::expose(const weft_exposure &exposure) {
  weft_region region{};
  if ((exposure.flags & WEFT_EXPOSE_NO_KEY) == 0 && exposure.buffer.layout->dense) {
    region.address = reinterpret_cast<std::uintptr_t>(weft_buffer_run(&exposure.buffer));
    region.transport = Endpoint::of(&endpoint_).transport_hash();
    region.direct_access = make_key(exposure, region.key);
  }
  region.id = regions_.add({exposure, region.key, region.direct_access != 0});
  return region;
}

// Returns the access that the key serves.
unsigned BulkTransfers::make_key(const weft_exposure &exposure, weft_key &key) const {
  const auto &[btl, link, limits, name] = endpoint_.route;
  void *base = weft_buffer_run(&exposure.buffer);
  const std::size_t size = weft_buffer_size(&exposure.buffer);
  const unsigned access = exposure.access & direct_access_of(endpoint_);
  if (access == 0) return 0;
  if ((exposure.flags & WEFT_EXPOSE_ATTENDED) != 0 && btl->expose_attended != nullptr)
    return btl->expose_attended(link, base, size, &key) == WEFT_OK ? WEFT_ACCESS_READ : 0;
  if (btl->expose(link, base, size, access, &key) == WEFT_OK) return access;
  // Memory that the transport may not write, it may still read.
  const bool wanted_both = access == (WEFT_ACCESS_READ | WEFT_ACCESS_WRITE);
  if (wanted_both && btl->expose(link, base, size, WEFT_ACCESS_READ, &key) == WEFT_OK)
    return WEFT_ACCESS_READ;
  return 0;
}

const weft_exposure *BulkTransfers::exposure_of(std::uint64_t id) {
  const Region *region = regions_.find(id);
  return region != nullptr ? &region->exposure : nullptr;
}

void BulkTransfers::visit_exposures(void (*visit)(void *, const weft_exposure *), void *context) {
  regions_.for_each([=](std::uint64_t, const Region &region) {
    if (region.read == nullptr) visit(context, &region.exposure);
  });
}

void BulkTransfers::abandon() {
  for (FragmentSender &fragments : fragment_senders_) backlog_.dequeue(fragments.sender);
  fragment_senders_.clear();
  pipelines_.clear();
  regions_.for_each([this](std::uint64_t id, const Region &region) {
    if (region.read != nullptr) regions_.remove(id);
  });
}

void BulkTransfers::conceal(std::uint64_t id) {
  const Region *region = regions_.find(id);
  if (region == nullptr) return;
  const weft_route &route = endpoint_.route;
  if (region->has_key && route.btl->conceal != nullptr) route.btl->conceal(route.link, region->key);
  regions_.remove(id);
}

// ---- Copies by the transport ----

bool BulkTransfers::start(weft_bulk &bulk, unsigned access, std::uint32_t skipped) {
  bulk.endpoint = &endpoint_;
  bulk.access = access;
  bulk.skipped = skipped;
  bulk.by_fragments = false;
  const weft_result result = bulk.size <= skipped ? WEFT_OK : copy_directly(bulk);
  if (result == WEFT_OK) return true;
  if (result != WEFT_PENDING) return start_fragments(bulk);
  // Until it ends, the copy counts as a message in flight, so that the job is not taken for hung.
  ++endpoint_.messages_sent;
  return false;
}

weft_result BulkTransfers::copy_directly(weft_bulk &bulk) {
  const weft_region &remote = bulk.remote;
  if ((bulk.access & remote.direct_access & direct_access_of(endpoint_)) == 0 ||
      remote.transport != Endpoint::of(&endpoint_).transport_hash() || !bulk.local.layout->dense)
    return WEFT_DECLINED;
  bulk.copy = {.local = weft_buffer_run(&bulk.local) + bulk.skipped,
               .remote = remote.address + bulk.remote_offset + bulk.skipped,
               .size = bulk.size - bulk.skipped,
               .key = remote.key,
               .done = on_copied};
  const weft_route &route = endpoint_.route;
  const auto copy = bulk.access == WEFT_ACCESS_READ ? route.btl->read : route.btl->write;
  return copy(route.link, &bulk.copy);
}

void BulkTransfers::on_copied(weft_copy *copy, weft_result result) {
  auto &bulk = *reinterpret_cast<weft_bulk *>(reinterpret_cast<std::byte *>(copy) -
                                              offsetof(weft_bulk, copy));
  ++bulk.endpoint->messages_received;
  if (result == WEFT_OK || Endpoint::of(bulk.endpoint).bulk.start_fragments(bulk)) bulk.done(&bulk);
}

// ---- Fragments ----

// Returns whether the transfer is complete.
bool BulkTransfers::start_fragments(weft_bulk &bulk) {
  bulk.by_fragments = true;
  if (bulk.access == WEFT_ACCESS_WRITE)
    return begin(
        {.write = &bulk, .end = bulk.size, .next_header = {bulk.remote.id, bulk.remote_offset}});

  const Region destination{.exposure = {.buffer = bulk.local, .access = WEFT_ACCESS_WRITE},
                           .read = &bulk,
                           .missing_bytes = bulk.size - bulk.skipped};
  const bool may_map = is_one_run_on_device(bulk.local) && weft_peer_is_local(endpoint_.peer);
  post({.source_id = bulk.remote.id,
        .offset = bulk.remote_offset + bulk.skipped,
        .size = destination.missing_bytes,
        .destination_id = regions_.add(destination),
        .destination_offset = bulk.skipped,
        .step = may_map ? Step::may_map : Step::wants_fragments});
  return false;
}

void BulkTransfers::post(const wire::ReadRequest &request, Bytes rest) {
  backlog_.post(request.handler, std::as_bytes(std::span(&request, 1)), rest, WEFT_SEND_MAY_HOLD,
                nullptr);
}

void BulkTransfers::on(wire::ReadRequest request, Bytes rest) {
  if (request.step == Step::exported) return copy_from_mapping(request, rest);
  const Region &source =
      accessed(request.source_id, WEFT_ACCESS_READ, request.offset, request.size);
  if (request.step == Step::may_map && offer_mapping(request, source.exposure.buffer)) return;
  const FragmentSender answer{.source_id = request.source_id,
                              .offset = request.offset,
                              .end = request.offset + request.size,
                              .next_header = {request.destination_id, request.destination_offset}};
  if (request.step == Step::copied || begin(answer)) finish(answer);
}

void BulkTransfers::on(const wire::Fragment &fragment, Bytes bytes) {
  Region &region =
      accessed(fragment.destination_id, WEFT_ACCESS_WRITE, fragment.offset, bytes.size());
  if (region.read != nullptr && bytes.size() > region.missing_bytes)
    throw wire::Malformed{"more bytes than it asked for"};
  const weft_buffer &buffer = region.exposure.buffer;
  if (buffer.layout->dense)
    weft_memcpy(reinterpret_cast<std::byte *>(weft_buffer_run(&buffer)) + fragment.offset,
                bytes.data(), bytes.size());
  else if (buffer.layout->on_device && region.read != nullptr)
    store_on_device(fragment, region, bytes);
  else
    weft_unpack(&buffer, fragment.offset, bytes.data(), bytes.size());
  if (region.read != nullptr && (region.missing_bytes -= bytes.size()) == 0)
    end_read(fragment.destination_id);
}

void BulkTransfers::end_read(std::uint64_t destination_id) {
  weft_bulk *read = regions_.find(destination_id)->read;
  pipelines_.erase(destination_id);
  regions_.remove(destination_id);
  read->done(read);
}

BulkTransfers::Region &BulkTransfers::accessed(std::uint64_t id, unsigned access,
                                               std::uint64_t offset, std::uint64_t size) {
  Region *region = regions_.find(id);
  if (region == nullptr || (region->exposure.access & access) == 0)
    throw wire::Malformed{"an access to a buffer that is not exposed"};
  const std::uint64_t capacity = weft_buffer_size(&region->exposure.buffer);
  if (offset > capacity || size > capacity - offset)
    throw wire::Malformed{"an access past the end of an exposed buffer"};
  return *region;
}

bool BulkTransfers::begin(FragmentSender fragments) {
  if (send_fragments(fragments)) return true;
  fragments.sender = {.resume = resume, .client = this};
  FragmentSender &waiting = fragment_senders_.emplace_front(fragments);
  waiting.place = fragment_senders_.begin();
  backlog_.enqueue(waiting.sender);
  return false;
}

bool BulkTransfers::send_fragments(FragmentSender &fragments) {
  const weft_exposure *exposure = exposure_of(fragments.source_id);
  if (fragments.write == nullptr && exposure == nullptr) return true; // It has been concealed.
  const weft_buffer source = fragments.write != nullptr ? fragments.write->local : exposure->buffer;
  const std::size_t most = fragment_size(endpoint_.route.limits);
  while (std::size_t size = std::min(most, fragments.end - fragments.offset)) {
    if (!send_fragment(fragments, source, size)) return false;
    fragments.offset += size;
    fragments.next_header.offset += size;
  }
  fragments.pipeline.reset();
  return true;
}

// Returns whether there was room. If it has sent fewer than `size` bytes, it lowers `size`.
bool BulkTransfers::send_fragment(FragmentSender &fragments, const weft_buffer &source,
                                  std::size_t &size) {
  const wire::Fragment &header = fragments.next_header;
  if (source.layout->on_device && !fragments.pipeline)
    fragments.pipeline = device::Pipeline::open(source, fragments.offset, fragments.end);
  if (!fragments.pipeline)
    return weft_endpoint_send_part(&endpoint_, header.handler, &header, sizeof header, &source,
                                   fragments.offset, size, WEFT_SEND_MAY_HOLD);
  const Bytes staged = fragments.pipeline->read(fragments.offset, size);
  size = staged.size();
  return weft_endpoint_send(&endpoint_, header.handler, &header, sizeof header, staged.data(), size,
                            WEFT_SEND_MAY_HOLD);
}

void BulkTransfers::resume(weft_sender *sender) {
  auto &self = *static_cast<BulkTransfers *>(sender->client);
  auto &fragments = *reinterpret_cast<FragmentSender *>(sender);
  if (!self.send_fragments(fragments)) return self.backlog_.enqueue(fragments.sender);
  const FragmentSender finished = fragments;
  self.fragment_senders_.erase(finished.place);
  self.finish(finished);
}

void BulkTransfers::finish(const FragmentSender &fragments) {
  if (fragments.write != nullptr) return fragments.write->done(fragments.write);
  const weft_exposure *source = exposure_of(fragments.source_id);
  if (source != nullptr && source->on_sent != nullptr)
    source->on_sent(source->client, fragments.source_id, source->item);
}

// ---- Devices ----

void BulkTransfers::store_on_device(const wire::Fragment &fragment, const Region &region,
                                    Bytes bytes) {
  const weft_buffer &buffer = region.exposure.buffer;
  if (fragment.offset != region.read->size - region.missing_bytes)
    throw wire::Malformed{"a fragment out of order"};
  std::unique_ptr<device::Pipeline> &pipeline = pipelines_[fragment.destination_id];
  if (!pipeline) pipeline = device::Pipeline::open(buffer, fragment.offset, region.read->size);
  pipeline ? pipeline->write(bytes)
           : weft_unpack(&buffer, fragment.offset, bytes.data(), bytes.size());
}

// Returns false if the bytes must go as fragments.
bool BulkTransfers::offer_mapping(wire::ReadRequest request, const weft_buffer &source) {
  if (!is_one_run_on_device(source)) return false;
  const std::optional<device::Export> exported =
      device::export_run(weft_buffer_run(&source) + request.offset, request.size, endpoint_.peer);
  request.step = Step::exported;
  if (exported) post(request, std::as_bytes(std::span(&*exported, 1)));
  return exported.has_value();
}

void BulkTransfers::copy_from_mapping(wire::ReadRequest request, Bytes exported) {
  const Region &region =
      accessed(request.destination_id, WEFT_ACCESS_WRITE, request.destination_offset, request.size);
  const weft_buffer &buffer = region.exposure.buffer;
  device::Export source{};
  if (region.read == nullptr || region.missing_bytes != request.size ||
      !is_one_run_on_device(buffer) || exported.size() != sizeof source)
    throw wire::Malformed{"a mapping that it has not asked for"};
  std::memcpy(&source, exported.data(), sizeof source);
  const bool has_copied = device::copy_export(weft_buffer_run(&buffer) + request.destination_offset,
                                              source, request.size, endpoint_.peer);
  request.step = has_copied ? Step::copied : Step::wants_fragments;
  post(request);
  if (has_copied) end_read(request.destination_id);
}

} // namespace weft::endpoint
