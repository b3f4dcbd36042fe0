// btl-ofi: any fabric that libfabric has a provider for, such as EFA, Slingshot and Omni-Path.
#include "link_table.hpp"

#include <weft/component.h>
#include <weft/failures.h>
#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/report.h>

#include <cstring>

namespace weft::btl_ofi {
namespace {

const Param<Bytes> eager_limit{
    "eager_limit",
    64_KiB,
    "Largest message sent before its receive is posted. It also sizes the "
    "buffers, so a receiver's lower value wins.",
    {.maximum = 16_MiB}};
const Param<int> receive_buffers{"receive_buffers",
                                 32,
                                 "Receives that are posted for all peers together.",
                                 {.minimum = 1, .maximum = 1 << 20}};
const Param<int> send_buffers{"send_buffers",
                              64,
                              "Buffers for sends that have not completed.",
                              {.minimum = 2, .maximum = 1 << 20}};

constexpr const char *size_key = "ofi size";

LinkTable *table = nullptr;

Link &link_of(weft_link *link) { return *reinterpret_cast<Link *>(link); }

// Takes any provider only if the btl parameter names ofi. Otherwise providers such as tcp and shm
// are left out, since Weft's own transports do their work better.
Info provider_to_use(bool is_for_this_rank) {
  return choose_provider(weft_component_is_named("btl", "ofi"), is_for_this_rank);
}

weft_result query() try {
  if (!weft_component_is_named("btl", "ofi") && !host_needs_libfabric())
    return weft_because(WEFT_DECLINED,
                        "this host has no adapter of EFA, Slingshot or Omni-Path; for "
                        "another provider, btl must name it");
  const Info provider = provider_to_use(/*is_for_this_rank=*/false);
  if (weft_tolerates_failures() && std::string_view(provider->fabric_attr->prov_name) == "shm")
    return weft_because(WEFT_DECLINED, "its provider shm cannot tolerate failures (--with-ft), "
                                       "since a rank may die while it holds a lock there");
  const bool registers = (provider->domain_attr->mr_mode & FI_MR_LOCAL) != 0;
  return weft_because(
      WEFT_OK,
      "provider %s on %s: injects %zu bytes, queues %zu sends and %zu receives%s; libfabric %s",
      provider->fabric_attr->prov_name, provider->domain_attr->name, provider->tx_attr->inject_size,
      provider->tx_attr->size, provider->rx_attr->size, registers ? ", registers memory" : "",
      version_in_words().c_str());
} catch (const std::exception &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

weft_result open() try {
  weft_raise_locked_memory_limit();
  Info provider = provider_to_use(/*is_for_this_rank=*/true);
  weft_log("btl", 2, "ofi: takes the domain %s", provider->domain_attr->name);
  const std::size_t max_message =
      std::min(std::max<std::size_t>(*eager_limit, WEFT_MIN_MESSAGE) + WEFT_MAX_HEADER,
               provider->ep_attr->max_msg_size - sizeof(wire::Header));
  table = new LinkTable(std::move(provider), max_message, *receive_buffers, *send_buffers);
  weft_publish(size_key, &max_message, sizeof max_message);
  return WEFT_OK;
} catch (const std::exception &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

std::size_t max_message_of(weft_peer peer) {
  std::size_t size = 0;
  std::memcpy(&size, weft_lookup(peer, size_key, nullptr), sizeof size);
  return size;
}

weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer == weft_self()) return weft_because(WEFT_DECLINED, "it is this process");
  *link = reinterpret_cast<weft_link *>(table->link_to(peer));
  if (*link == nullptr) return WEFT_DECLINED;
  limits->max_message = std::min(max_message_of(peer), max_message_of(weft_self()));
  limits->eager_limit = std::min(*eager_limit, limits->max_message - WEFT_MAX_HEADER);
  return WEFT_OK;
}

void *reserve(weft_link *link, std::size_t /*size*/) {
  void *space = link_of(link).reserve();
  if (space == nullptr) table->activate(link_of(link));
  return space;
}

void commit(weft_link *link, weft_handler_id handler, std::size_t size, unsigned /*flags*/) {
  link_of(link).commit(handler, size);
  table->activate(link_of(link));
}

weft_result expose(weft_link *link, void *base, std::size_t size, unsigned /*access*/,
                   weft_key *key) {
  // A provider cannot be made to let go of a buffer whose peer has died.
  if (weft_tolerates_failures()) return WEFT_DECLINED;
  return link_of(link).expose({static_cast<std::byte *>(base), size}, *key);
}

weft_result read(weft_link *link, weft_copy *copy) {
  const weft_result result = link_of(link).read(*copy);
  table->activate(link_of(link));
  return result;
}

void interrupt(weft_link *link) {
  link_of(link).interrupt();
  table->activate(link_of(link));
}

const weft_btl btl{
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = reserve,
    .commit = commit,
    .poll = [] { return table->poll(); },
    .arm = [] { table->arm(); },
    .disarm = [] { table->disarm(); },
    .expose = expose,
    .conceal = [](weft_link *link, weft_key key) { link_of(link).conceal(key); },
    .read = read,
    .forget = [](weft_peer guest) { table->forget(guest); },
    .is_flushed = [] { return table->is_flushed(); },
    .interrupt = interrupt,
    .sever = [](weft_peer peer) { table->forget(peer); },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "ofi",
    .version = PACKAGE_VERSION,
    .summary = "EFA, Slingshot, Omni-Path and others, by libfabric",
    .priority = 60,
    .interface = &btl,
    .declare = declare_all,
    .query = query,
    .open = open,
    .close = [] { delete std::exchange(table, nullptr); },
};

} // namespace
} // namespace weft::btl_ofi

WEFT_LOAD_ONLY_IF("many-hosts");
WEFT_MARK(stands_for_ucx, "");

const weft_component *weft_component_v1() { return &weft::btl_ofi::component; }
