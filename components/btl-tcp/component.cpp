// btl-tcp: one TCP connection for each pair of processes that talk.
#include "link_table.hpp"

#include <weft/component.h>

#include <stdexcept>

namespace weft::btl_tcp {
namespace {

const Param<Bytes> eager_limit{"eager_limit",
                               128_KiB,
                               "Largest message sent before its receive is posted.",
                               {.maximum = WEFT_MAX_EAGER}};

LinkTable *table = nullptr;

Link &link_of(weft_link *link) { return *reinterpret_cast<Link *>(link); }

std::span<const std::byte> bytes_at(const void *base, std::size_t size) {
  return {static_cast<const std::byte *>(base), size};
}

weft_result query() try {
  select(host_addresses());
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  return weft_because(WEFT_DECLINED, "%s", error.what());
}

weft_result open() try {
  table = new LinkTable(std::max(*eager_limit, 16_KiB) + WEFT_MAX_HEADER);
  return WEFT_OK;
} catch (const std::runtime_error &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer == weft_self()) return weft_because(WEFT_DECLINED, "it is this process");
  Link *found = table->link_to(peer);
  if (found == nullptr) return WEFT_DECLINED;
  *link = reinterpret_cast<weft_link *>(found);
  *limits = {*eager_limit, found->max_message()};
  return WEFT_OK;
}

const weft_btl btl{
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = [](weft_link *link, std::size_t size) { return link_of(link).reserve(size); },
    .commit = [](weft_link *link, weft_handler_id handler, std::size_t size,
                 unsigned flags) { link_of(link).commit(handler, size, flags); },
    .send =
        [](weft_link *link, weft_handler_id handler, const void *header, std::size_t header_size,
           const void *payload, std::size_t payload_size, unsigned flags) {
          return link_of(link).send(handler, bytes_at(header, header_size),
                                    bytes_at(payload, payload_size), flags);
        },
    .poll = [] { return table->poll(); },
    .arm = [] { table->arm(); },
    .disarm = [] { table->disarm(); },
    // A read is a request that the peer's next poll answers, straight from and into user memory.
    .expose =
        [](weft_link *link, void *base, std::size_t size, unsigned access, weft_key *key) {
          if (access != WEFT_ACCESS_READ) return WEFT_DECLINED;
          *key = link_of(link).expose(bytes_at(base, size));
          return WEFT_OK;
        },
    .conceal = [](weft_link *link, weft_key key) { link_of(link).conceal(key); },
    .read = [](weft_link *link, weft_copy *copy) { return link_of(link).read(*copy); },
    .forget = [](weft_peer guest) { table->forget(guest); },
    .face_other_hosts = [] { table->face_other_hosts(); },
    .is_flushed = [] { return table->is_flushed(); },
    .copies = [](weft_link *) { return WEFT_COPY_TWO_SIDED_READ; },
    .plan_pipeline = [](weft_link *link, const void *data,
                        std::size_t size) { return link_of(link).plan_pipeline(data, size); },
    .interrupt = [](weft_link *link) { link_of(link).interrupt(); },
    .sever = [](weft_peer peer) { table->forget(peer); },
    .watch =
        [](weft_peer peer) {
          Link *link = table->link_to(peer);
          if (link != nullptr) link->connect();
          return link != nullptr ? WEFT_OK : WEFT_DECLINED;
        },
    .poll_is_slow = true,
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "tcp",
    .version = PACKAGE_VERSION,
    .summary = "TCP over IPv4 and IPv6",
    .priority = 20,
    .interface = &btl,
    .declare = declare_all,
    .query = query,
    .open = open,
    .close = [] { delete std::exchange(table, nullptr); },
};

} // namespace
} // namespace weft::btl_tcp

WEFT_LOAD_ONLY_IF("many-hosts");

const weft_component *weft_component_v1() { return &weft::btl_tcp::component; }
