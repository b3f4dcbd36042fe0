// pml-weft: joins the Pml to this process and its transports.
#include "pml.hpp"

#include <weft/component.h>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

namespace weft::pml {
namespace {

const Param<Bytes> flow_window{
    "flow_window",
    128_KiB,
    "Memory that one sender may fill at a receiver, on one communicator, before it must wait.",
    {.minimum = 1_KiB}};
const Param<Bytes> flow_peer_limit{
    "flow_peer_limit", 0,
    "Memory that one sender may fill at a receiver, on all communicators together; at least two "
    "windows. Zero means 8 MiB divided among the other ranks, and at most 4 MiB."};
const Param<Bytes> flow_budget{
    "flow_budget", 16_MiB,
    "Memory that a rank may add to the windows of senders whose messages it keeps up with."};
const Param<Bytes> flow_limit{
    "flow_limit", 0,
    "Most memory that a rank lends to senders which would otherwise deadlock. Zero means a quarter "
    "of the host's memory, or of its cgroup's limit, divided among the host's ranks."};
const Param<Bytes> flow_trickle{
    "flow_trickle", 4_MiB,
    "Memory that a waiting rank lends per second to senders whose wait it cannot explain."};
const Param<Bytes> lead_limit{
    "lead_limit",
    2_MiB,
    "Most bytes of large messages that go to one rank before those messages are matched, and at "
    "most pml_weft_flow_peer_limit. Without a receive they are dropped.",
    {.maximum = WEFT_MAX_EAGER}};

class Process final : public Environment {
public:
  weft_peer self() const override { return weft_self(); }
  std::uint64_t id_of(weft_peer peer) const override { return weft_peer_id(peer); }
  std::string name_of(weft_peer peer) const override {
    const std::string rank = Environment::name_of(weft_peer_rank(peer));
    return weft_peer_is_guest(peer) ? rank + " of job " + weft_peer_job(peer) : rank;
  }
  weft_endpoint &endpoint_to(weft_peer peer) override { return *weft_endpoint_to(peer); }
  std::uint64_t memory_bytes() const override {
    static const std::uint64_t share = weft_host_memory() / weft_local_count();
    return share;
  }
  void interrupt(weft_endpoint &to) override { weft_endpoint_interrupt(&to); }
  bool poll() override { return weft_poll(); }
  void defer(weft_task &task) override { weft_defer(&task); }
  std::int64_t now_ns() override { return weft_now(); }
  void warn(const std::string &text) override { weft_warn("%s", text.c_str()); }
  [[noreturn]] void reject(weft_peer peer, const char *what) override {
    weft_fatal("rank %d got %s from rank %d; do both run the same version of Weft?",
               weft_peer_rank(weft_self()), what, weft_peer_rank(peer));
  }
};

Process process;
Pml *pml = nullptr;

// Each peer's traffic is counted anyway, so these cost a send nothing.
template <std::uint64_t weft_traffic::*Member> std::uint64_t over_all_peers() {
  return pml != nullptr ? pml->total(Member) : 0;
}
Counter messages_sent{"messages_sent", "Sends that were started, those of collectives included.",
                      WEFT_COUNTS_OCCURRENCES, over_all_peers<&weft_traffic::messages_sent>};
Counter bytes_sent{"bytes_sent", "Bytes in the sends that were started.", WEFT_COUNTS_BYTES,
                   over_all_peers<&weft_traffic::bytes_sent>};

// With two windows, a flood on one communicator leaves room for the others.
std::uint64_t peer_window() {
  const std::uint64_t share = 8_MiB / std::max(2, weft_peer_count() - 1);
  return std::max<std::uint64_t>(*flow_peer_limit != 0 ? std::uint64_t{*flow_peer_limit} : share,
                                 2 * *flow_window);
}

// No exception may cross the component's boundary, and a message cannot be dropped.
template <class Work> [[gnu::flatten]] auto guarded(Work work) try {
  return work();
} catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory, of which %zu KiB hold messages that it has not received",
             weft_peer_rank(weft_self()), static_cast<std::size_t>(pml->held_bytes() >> 10U));
}

weft_result open() {
  pml = new Pml(process, {.window = *flow_window,
                          .peer_window = peer_window(),
                          .budget = *flow_budget,
                          .limit = *flow_limit,
                          .trickle_per_second = *flow_trickle,
                          .lead_limit = static_cast<std::uint32_t>(
                              std::min<std::uint64_t>(*lead_limit, peer_window()))});
  for_each_record([]<class Header>(Header) {
    const weft_handler handler = [](weft_peer from, const void *record, std::size_t size) {
      return guarded([=] { return pml->deliver<Header>(from, record, size); });
    };
    weft_endpoint_handle(Header::kind, handler, WEFT_HANDLE_ANYWHERE);
  });
  weft_endpoint_place(wire::Fragment::kind, [](weft_peer from, std::size_t size) {
    return guarded([=] { return pml->destination(from, size); });
  });
  weft_on_forget([](weft_peer guest) {
    if (pml != nullptr) guarded([=] { pml->forget(guest); });
  });
  return WEFT_OK;
}

void close() {
  messages_sent.keep_rest();
  bytes_sent.keep_rest();
  delete std::exchange(pml, nullptr);
}

const weft_pml functions{
    .struct_size = sizeof(weft_pml),
    .open_context =
        [](std::uint64_t id, const weft_peer *peers, std::int32_t size, std::int32_t rank) {
          return guarded([=] { return pml->open_context(id, std::span(peers, size), rank); });
        },
    .close_context = [](weft_context *context) { pml->close_context(*context); },
    .try_send =
        [](weft_context *context, std::int32_t rank, std::int32_t tag, const void *data,
           std::size_t size, unsigned flags) {
          return guarded([=] { return pml->try_send(*context, rank, tag, data, size, flags); });
        },
    .start = [](weft_transfer *transfer) { return guarded([=] { return pml->start(*transfer); }); },
    .probe =
        [](weft_transfer *probe, weft_message **claim) {
          return guarded([=] { return pml->probe(*probe, claim); });
        },
    .receive_claimed =
        [](weft_transfer *receive, weft_message *message) {
          return guarded([=] { return pml->receive_claimed(*receive, message); });
        },
    .cancel = [](weft_transfer *transfer) { guarded([=] { pml->cancel(*transfer); }); },
    .stalled =
        [](weft_waiter *waiter, std::uint64_t wait_number) {
          return guarded([=] { return pml->stalled(*waiter, wait_number); });
        },
    .survey = [](weft_surveyor *surveyor) { pml->survey(*surveyor); },
    .start_attended =
        [](weft_transfer *send) { return guarded([=] { return pml->start_attended(*send); }); },
    .unattended = [] { return guarded([] { return pml->unattended(); }); },
    .try_send_as =
        [](weft_context *context, std::int32_t rank, std::int32_t tag, const void *data,
           std::size_t size, std::int32_t source) {
          return guarded([=] { return pml->try_send_as(*context, rank, tag, data, size, source); });
        },
    .start_as =
        [](weft_transfer *send, std::int32_t source) {
          return guarded([=] { return pml->start_as(*send, source); });
        },
    .is_under_way =
        [](const weft_transfer *transfer) {
          return TransferState::of(*transfer).phase == TransferState::Phase::fetching;
        },
    .fail_peer = [](weft_peer peer) { guarded([=] { pml->fail_peer(peer); }); },
    .poison = [](std::uint64_t context_id,
                 weft_result result) { guarded([=] { pml->poison(context_id, result); }); },
    .has_wildcards = [] { return posted_wildcards != 0; },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "pml",
    .name = "weft",
    .version = PACKAGE_VERSION,
    .summary = "Matching, protocols and flow control",
    .priority = 50,
    .interface = &functions,
    .declare = declare_all,
    .open = open,
    .close = close,
};

} // namespace
} // namespace weft::pml

WEFT_REPLACES("cm,ob1,ucx");

const weft_component *weft_component_v1() { return &weft::pml::component; }
