// btl-sm: rings in shared memory between the processes of one host.
#include "guests.hpp"
#include "link.hpp"
#include "receiver.hpp"

#include <weft/component.h>
#include <weft/host.h>
#include <weft/params.hpp>

#include <unistd.h>

#include <cstring>
#include <unordered_map>

namespace weft::btl_sm {
namespace {

const Param<Bytes> eager_limit{"eager_limit",
                               64_KiB,
                               "Largest message sent before its receive is posted. With more than "
                               "16 ranks on a host, their smaller rings may lower it.",
                               {.maximum = WEFT_MAX_EAGER}};
const Param<Bytes> cell_memory{
    "cell_memory",
    1_MiB,
    "Shared memory of each rank for cells: buffers that a receiver keeps for its own sends, since "
    "they are in its cache. Without them all messages go through the rings.",
    {.maximum = CellPool::most_cells * cell_size}};
const Param<bool> single_copy{"single_copy", true,
                              "Let the receiver of a large message copy it straight from the "
                              "sender, where the kernel allows that, if the sender is busy. Memory "
                              "from MPI_Alloc_mem needs no kernel, and is copied so in any case."};
const Param<std::string> single_copy_mechanism{
    "single_copy_mechanism",
    "cma",
    "As in Open MPI: none is the same as single_copy false.",
    {.choices = "cma,none"}};

static_assert(WEFT_MAX_EAGER <= 1U << 26U, "the size in a slot's mark has 27 bits");

bool wants_single_copy() { return *single_copy && *single_copy_mechanism != "none"; }

bool host_denies_single_copy = false; // As query() has found.

struct Transport {
  weft_segment *segment;
  Address address;
  ReceiveSegment layout{segment->base, weft_local_count(), address.shape,
                        static_cast<std::uint32_t>(address.cell_count)};
  Receiver receiver{layout, weft_local_count()};
  std::vector<Link *> active;
  GuestSegments guests{address.shape};
  std::unordered_map<weft_peer, Link> links;
};
Transport *transport = nullptr;

Link &link_of(weft_link *link) { return *reinterpret_cast<Link *>(link); }

// Returns `result`. If the call that gave it has left the link with work, later polls serve the
// link.
template <class Result> Result keep_active(Link &link, Result result) {
  if (link.needs_progress() && !std::exchange(link.is_active, true))
    transport->active.push_back(&link);
  return result;
}

Link::Span bytes_at(const void *base, std::size_t size) {
  return {static_cast<const std::byte *>(base), size};
}

weft_turn on_chunk(weft_peer from, const void *message, std::size_t size) {
  ChunkHeader header{};
  std::memcpy(&header, message, sizeof header);
  transport->links.at(from).reads().on_chunk(header,
                                             bytes_at(message, size).subspan(sizeof header));
  return WEFT_TURN_GOES_ON;
}

weft_result query() {
  const char *const setting =
      *single_copy ? "btl_sm_single_copy_mechanism is none" : "btl_sm_single_copy is false";
  const std::string obstacle = wants_single_copy() ? why_remote_access_is_denied() : setting;
  host_denies_single_copy = !obstacle.empty();
  if (obstacle.empty()) return WEFT_OK;
  return weft_because(WEFT_OK,
                      "no single copy, so a large message always takes its sender's time too: %s",
                      obstacle.c_str());
}

weft_segment *segment_for(weft_peer guest) {
  const GuestSegments::Entry *entry = transport->guests.entry_of(guest);
  return entry != nullptr ? entry->segment : nullptr;
}

// The ring from the peer to this process. Null if memory has run out.
Incoming *incoming_from(weft_peer peer) {
  if (!weft_peer_is_guest(peer)) return &transport->receiver.incoming(weft_local_index(peer), peer);
  GuestSegments::Entry *entry = transport->guests.entry_of(peer);
  return entry != nullptr ? &entry->receiver.incoming(0, peer) : nullptr;
}

weft_result open() {
  const RingShape shape = shape_for(weft_local_count(), *eager_limit + WEFT_MAX_HEADER);
  const auto cell_count = static_cast<std::uint32_t>(*cell_memory / cell_size);
  weft_segment *segment =
      weft_segment_create(ReceiveSegment::size(weft_local_count(), shape, cell_count));
  if (segment == nullptr) return WEFT_FAILED;
  if (wants_single_copy()) allow_remote_access();
  const Address address{segment->id,     weft_segment_on_demand(segment_for), shape, cell_count,
                        pid_namespace(), wants_single_copy() ? getpid() : 0};
  transport = new Transport{segment, address};
  weft_handle_anywhere(ChunkHeader::handler, on_chunk);
  weft_publish("sm", &address, sizeof address);
  return WEFT_OK;
}

void close() {
  weft_segment_release(transport->segment);
  delete transport;
}

weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer == weft_self()) return weft_because(WEFT_DECLINED, "it is this process");
  if (!weft_peer_is_local(peer)) return weft_because(WEFT_DECLINED, "it is on another host");
  Address address{};
  std::size_t size = 0;
  const void *published = weft_lookup(peer, "sm", &size);
  if (size != sizeof address) return weft_because(WEFT_DECLINED, "it does not use sm");
  std::memcpy(&address, published, size);

  Incoming *incoming = incoming_from(peer);
  if (incoming == nullptr) return WEFT_DECLINED;
  const bool copies = wants_single_copy() && !host_denies_single_copy &&
                      address.pid_namespace == transport->address.pid_namespace;
  const auto made = transport->links.try_emplace(peer, peer, address,
                                                 static_cast<pid_t>(copies ? address.pid : 0),
                                                 *incoming, transport->address);
  *link = reinterpret_cast<weft_link *>(&made.first->second);
  *limits = {std::min(*eager_limit, address.shape.max_message() - WEFT_MAX_HEADER),
             address.shape.max_message()};
  return WEFT_OK;
}

[[gnu::noinline]] void *reserve_slowly(Link &link, std::size_t size) {
  return keep_active(link, link.reserve(size));
}

void *reserve(weft_link *link, std::size_t size) {
  const Outbox &outbox = link_of(link).outbox();
  return outbox.fits_slots(size) ? outbox.reserve(size) : reserve_slowly(link_of(link), size);
}

[[gnu::noinline]] void commit_any(Link &link, weft_handler_id handler, std::size_t size,
                                  bool fragments_follow) {
  if (size < WEFT_LONG_COPY) return link.outbox().commit(handler, size, fragments_follow);
  link.outbox().commit_long(handler, size);
  keep_active(link, true);
}

void commit(weft_link *link, weft_handler_id handler, std::size_t size, unsigned flags) {
  const bool fragments_follow = (flags & WEFT_SEND_FRAGMENTS_FOLLOW) != 0;
  if (!link_of(link).outbox().try_commit_one_slot(handler, size, fragments_follow))
    commit_any(link_of(link), handler, size, fragments_follow);
}

bool send(weft_link *link, weft_handler_id handler, const void *header, std::size_t header_size,
          const void *payload, std::size_t payload_size, unsigned /*flags*/) {
  return keep_active(link_of(link), link_of(link).send(handler, bytes_at(header, header_size),
                                                       bytes_at(payload, payload_size)));
}

[[gnu::noinline]] bool progress_links() {
  std::vector<Link *> &active = transport->active;
  bool busy = false;
  // By index, since progress on one link can activate another.
  for (std::size_t index = 0; index < active.size(); ++index) // NOLINT(modernize-loop-convert)
    busy |= active[index]->progress();
  std::erase_if(active, [](Link *link) { return !(link->is_active = link->needs_progress()); });
  return busy;
}

bool poll() {
  bool delivered = transport->receiver.poll();
  if (!transport->guests.empty()) [[unlikely]]
    delivered |= transport->guests.poll();
  return (!transport->active.empty() && progress_links()) || delivered;
}

void arm() {
  transport->receiver.arm();
  transport->guests.arm();
}

void disarm() {
  transport->receiver.disarm();
  transport->guests.disarm();
}

void forget(weft_peer guest) {
  if (auto entry = transport->links.extract(guest)) std::erase(transport->active, &entry.mapped());
  transport->guests.forget(guest);
}

// The cells that a dead peer holds are lost. Sends that find no cell use the rings.
void sever(weft_peer peer) {
  forget(peer);
  if (!weft_peer_is_guest(peer) && weft_peer_host(peer) == weft_peer_host(weft_self()))
    transport->receiver.sever(weft_local_index(peer), peer);
}

const weft_btl btl{
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = reserve,
    .commit = commit,
    .send = send,
    .poll = poll,
    .arm = arm,
    .disarm = disarm,
    // Peers are processes of the same user, so a key only says where to find the memory.
    .expose =
        [](weft_link *link, void *base, std::size_t size, unsigned, weft_key *key) {
          *key = key_of(base, size);
          link_of(link).expose();
          return keep_active(link_of(link), WEFT_OK);
        },
    .conceal = [](weft_link *link, weft_key) { link_of(link).conceal(); },
    .read = [](weft_link *link,
               weft_copy *copy) { return keep_active(link_of(link), link_of(link).read(*copy)); },
    .write =
        [](weft_link *link, weft_copy *copy) {
          return link_of(link).memory().write(copy->local, {copy->remote, copy->key}, copy->size)
                     ? WEFT_OK
                     : WEFT_DECLINED;
        },
    .forget = forget,
    // A read goes through the ring while the peer is polling, and through the kernel otherwise.
    .copies =
        [](weft_link *link) {
          const unsigned by_kernel = WEFT_COPY_ONE_SIDED_READ | WEFT_COPY_ONE_SIDED_WRITE;
          return WEFT_COPY_TWO_SIDED_READ |
                 (link_of(link).memory().has_kernel_copies() ? by_kernel : 0);
        },
    .shares_memory = true,
    .plan_pipeline = [](weft_link *link, const void *data,
                        std::size_t size) { return link_of(link).plan_pipeline(data, size); },
    .sever = sever,
    .expect_send = [](weft_link *link) { link_of(link).outbox().expect_send(); },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "sm",
    .version = PACKAGE_VERSION,
    .summary = "Shared memory, within a host",
    .priority = 80,
    .interface = &btl,
    .declare = declare_all,
    .query = query,
    .open = open,
    .close = close,
};

} // namespace
} // namespace weft::btl_sm

WEFT_ALSO_NAMED("vader");
WEFT_REPLACES("smcuda");

const weft_component *weft_component_v1() { return &weft::btl_sm::component; }
