// btl-openib: InfiniBand and RoCE, on libibverbs and librdmacm.
#include "connection_pool.hpp"
#include "ports.hpp"

#include <weft/component.h>
#include <weft/failures.h>
#include <weft/host.h>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/report.h>

#include <unistd.h>

#include <cstring>

namespace weft::btl_openib {
namespace {

const Param<Bytes> eager_limit{"eager_limit",
                               12_KiB,
                               "Largest message sent before its receive is posted. It also sizes "
                               "the buffers, so a receiver's lower value wins.",
                               {.maximum = 16_MiB}};
const Param<int> receive_buffers{"receive_buffers",
                                 256,
                                 "Buffers in a device's shared receive queue.",
                                 {.minimum = 2, .maximum = 1 << 20}};
const Param<int> send_buffers{"send_buffers",
                              96,
                              "Buffers for a device's sends that are not inline.",
                              {.minimum = 2, .maximum = 1 << 20}};
const Param<int> send_depth{
    "send_depth", 64, "Work requests in flight to one peer.", {.minimum = 2, .maximum = 1 << 20}};
const Param<int> total_depth{"total_depth",
                             2048,
                             "Work requests in flight to all peers of a device.",
                             {.minimum = 2, .maximum = 1 << 24}};
const Param<int> read_depth{"read_depth",
                            8,
                            "RDMA reads in flight on one connection. Zero on either side makes "
                            "large messages go by copying.",
                            {.maximum = 128}};
const Param<Bytes> rdma_segment{
    "rdma_segment",
    1_MiB,
    "Largest RDMA request that this rank posts. A port's own limit may lower it.",
    {.minimum = 256}};
const Param<Bytes> stash_limit{
    "stash_limit", 8_MiB,
    "Messages kept on the heap, to free receive buffers while the program is outside MPI. Beyond "
    "this, senders wait."};

// Closes the descriptor through weft_close(), since it is registered to be closed in a forked
// child. A child that kept it would keep a dead rank's connections open.
void close_events(rdma_event_channel *events) {
  weft_close(std::exchange(events->fd, dup(events->fd)));
  rdma_destroy_event_channel(events);
}
using EventChannel = std::unique_ptr<rdma_event_channel, Deleter<close_events>>;

std::uint32_t buffer_size() {
  constexpr std::size_t line_size = 64;
  return (std::max(*eager_limit, 1_KiB) + WEFT_MAX_HEADER + line_size - 1) & -line_size;
}

// Members are destroyed from the last to the first. Queue pairs therefore go first, so that nothing
// is still writing to memory that is deregistered.
class Transport final : Adapter::Client {
  friend Adapter;

public:
  explicit Transport(EventChannel events)
      : events_(std::move(events)), ports_(listen_on_ports(events_.get(), buffer_size())) {
    for (const Port &port : ports_) addresses_.push_back(port.address);
  }

  std::span<const Address> addresses() const { return addresses_; }

  // Null if no pair of addresses joins the two.
  Link *link_to(weft_peer peer) {
    if (const auto found = links_.find(peer); found != links_.end()) return &found->second;
    std::size_t size = 0;
    const void *published = weft_lookup(peer, "openib", &size);
    if (published == nullptr) return nullptr;
    std::vector<Address> theirs(size / sizeof(Address));
    std::memcpy(theirs.data(), published, theirs.size() * sizeof(Address));
    auto chosen = weft_self() < peer ? choose_addresses(addresses_, theirs)
                                     : choose_addresses(theirs, addresses_);
    if (weft_self() > peer) std::swap(chosen.first, chosen.second);
    if (chosen.first < 0) return nullptr;
    return &links_
                .try_emplace(peer, peer, ports_[chosen.first].listener->verbs,
                             addresses_[chosen.first], theirs[chosen.second], *rdma_segment)
                .first->second;
  }

  void *reserve(Link &link, std::size_t size) {
    if (!link.has_connection) connect(link);
    void *space = link.reserve(size);
    if (space == nullptr) activate(link);
    return space;
  }

  weft_result copy(Link &link, weft_copy &copy, ibv_wr_opcode direction) {
    if (pool_of(link.device) == nullptr) return WEFT_DECLINED;
    if (!link.has_connection) connect(link);
    link.was_used = true;
    activate(link);
    return link.copies.start(copy, direction);
  }

  void interrupt(Link &link) { interrupts_.send(link); }

  // Destroys the queue pair before the link, so that the device has let go of the copies' memory.
  void sever(weft_peer peer) {
    const auto found = links_.find(peer);
    if (found == links_.end()) return;
    Link &link = found->second;
    if (const auto pool = pools_.find(link.device); pool != pools_.end()) pool->second.sever(link);
    link.arrivals.stash(); // That returns their buffers.
    std::erase(active_, &link);
    std::erase(unreachable_, &link);
    links_.erase(found);
  }

  bool poll() {
    bool busy = false;
    for (Adapter &adapter : adapters_) busy |= adapter.reap(*this);
    if (!active_.empty()) busy |= progress_links();
    return busy;
  }

  void arm() {
    for (Adapter &adapter : adapters_) adapter.arm();
  }
  void disarm() {
    for (Adapter &adapter : adapters_) adapter.disarm();
  }

private:
  bool progress_links() {
    bool busy = false;
    // By index, since progress on one link can activate another.
    for (std::size_t index = 0; index < active_.size(); ++index) // NOLINT(modernize-loop-convert)
      busy |= active_[index]->progress();
    std::erase_if(active_, [](Link *link) { return !(link->is_active = link->needs_progress()); });
    if (stash_is_full_ && stashed_bytes() <= *stash_limit / 2) [[unlikely]] {
      stash_is_full_ = false;
      for (Adapter &adapter : adapters_) on_receives_low(adapter);
      busy = true;
    }
    return busy;
  }

  void activate(Link &link) {
    if (!std::exchange(link.is_active, true)) active_.push_back(&link);
  }

  [[gnu::noinline]] void connect(Link &link) {
    if (ConnectionPool *pool = pool_of(link.device)) return pool->connect(link);
    link.has_connection = true;
    unreachable_.push_back(&link);
    unreachable_timer_.start(Duration(0));
  }

  void report_unreachable_links() {
    for (Link *link : std::exchange(unreachable_, {})) link->give_up(unusable_.at(link->device));
  }

  void on_request(CmRequest request) {
    using Step = Handshake::Step;
    const Step step = request.event.handshake.step;
    const weft_peer peer = replay_guard_.sender_of(request.event.handshake);
    const bool is_welcome = peer != WEFT_STRANGER && !weft_peer_has_failed(peer);
    Link *link = is_welcome && step == Step::request ? link_to(peer) : nullptr;
    if (link != nullptr && link->device == request.id->verbs && pool_of(link->device) != nullptr)
      return pools_.at(link->device).on_request(*link, std::move(request));
    rdma_reject(request.id.get(), nullptr, 0);
    if (peer == WEFT_STRANGER || step != Step::interrupt)
      return weft_log("btl", 1, "openib: refused a stranger");
    for (Adapter &adapter : adapters_) adapter.reap(); // The peer may have sent a Fin.
    weft_btl_interrupted();
  }

  // A device costs nothing until a connection goes through it. Null if it cannot be used.
  ConnectionPool *pool_of(ibv_context *device) try {
    if (const auto found = pools_.find(device); found != pools_.end()) return &found->second;
    if (unusable_.contains(device)) return nullptr;
    const Limits wanted{.receive_buffers = static_cast<std::uint32_t>(*receive_buffers),
                        .send_buffers = static_cast<std::uint32_t>(*send_buffers),
                        .send_depth = static_cast<std::uint32_t>(*send_depth),
                        .total_depth = static_cast<std::uint32_t>(*total_depth),
                        .reads_issued = static_cast<std::uint8_t>(*read_depth),
                        .reads_served = static_cast<std::uint8_t>(*read_depth)};
    Adapter &adapter =
        adapters_.emplace_back(device, wanted, buffer_size(), static_cast<Client &>(*this));
    return &pools_.try_emplace(device, adapter, channel_, interrupts_).first->second;
  } catch (const std::runtime_error &error) {
    unusable_[device] = error.what();
    return nullptr;
  }

  void on_receive(Adapter &adapter, const ibv_wc &completion, std::byte *buffer) override {
    Link *link = adapter.link_of(completion);
    if (link == nullptr) [[unlikely]]
      return adapter.repost(buffer);
    link->on_receive(adapter, completion, buffer);
    activate(*link);
    if (link->has_received_fin()) [[unlikely]]
      on_fin(*link);
  }

  [[gnu::noinline]] void on_fin(const Link &link) { pools_.at(link.device).on_fin(link); }

  void on_work_done(Adapter &adapter, const ibv_wc &completion) override {
    if (Link *link = adapter.link_of(completion)) link->sends.on_work_done(completion);
  }

  std::size_t stashed_bytes() const {
    std::size_t total = 0;
    for (const Link *link : active_) total += link->arrivals.stashed_bytes();
    return total;
  }

  // Moves waiting messages to the heap (the stash), and refills the receive queue. A queue that is
  // already low raises no event, so the next event is requested before the refill. With a full
  // stash none is requested, since some devices would raise it again at once.
  [[gnu::noinline]] void on_receives_low(Adapter &adapter) override {
    stash_is_full_ |= stashed_bytes() > *stash_limit;
    if (stash_is_full_) return;
    adapter.watch_receive_level();
    adapter.reap();
    for (Link *link : active_) link->arrivals.stash();
    for (Adapter &each : adapters_) each.refill();
  }

  void on_event(Adapter &adapter, const ibv_async_event &event) override {
    pools_.at(adapter.device()).on_device_event(event);
  }

  EventChannel events_;
  std::vector<Port> ports_;
  std::vector<Address> addresses_;
  std::list<Adapter> adapters_;
  std::unordered_map<weft_peer, Link> links_;
  std::vector<Link *> active_;
  bool stash_is_full_ = false;
  ReplayGuard replay_guard_;
  CmChannel channel_{events_.get(), [this](CmRequest request) { on_request(std::move(request)); }};
  Interrupts interrupts_{channel_};
  std::map<ibv_context *, ConnectionPool> pools_;
  std::map<ibv_context *, std::string> unusable_; // With the causes.
  std::vector<Link *> unreachable_;               // On such a device, and yet to be told.
  Timer<Transport, &Transport::report_unreachable_links> unreachable_timer_{*this};
};

Transport *transport = nullptr;

Link &link_of(weft_link *link) { return *reinterpret_cast<Link *>(link); }

weft_result open() {
  weft_raise_locked_memory_limit();
  // Needed only by kernels before 5.12, which do not copy pinned pages for a child.
  if (ibv_is_fork_initialized() == IBV_FORK_DISABLED) ibv_fork_init();
  rdma_event_channel *events = rdma_create_event_channel();
  if (events == nullptr)
    return weft_because(WEFT_FAILED,
                        "rdma_cm cannot be opened: %m; is the rdma_ucm module loaded?");
  weft_close_on_fork(events->fd);
  auto opened = std::make_unique<Transport>(EventChannel(events));
  if (opened->addresses().empty())
    return weft_because(WEFT_FAILED, "no active port has the IP address that rdma_cm needs; on "
                                     "InfiniBand, configure IPoIB");
  weft_publish_key();
  weft_publish("openib", opened->addresses().data(), opened->addresses().size_bytes());
  transport = opened.release();
  return WEFT_OK;
}

weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  if (peer == weft_self()) return weft_because(WEFT_DECLINED, "it is this process");
  Link *found = transport->link_to(peer);
  if (found == nullptr)
    return weft_because(WEFT_DECLINED,
                        "it has no port open with the same link layer and address family");
  *link = reinterpret_cast<weft_link *>(found);
  limits->max_message = std::min({found->local.receive_size, found->remote.receive_size,
                                  found->local.max_transfer, found->remote.max_transfer});
  limits->eager_limit = std::min(*eager_limit, limits->max_message - WEFT_MAX_HEADER);
  return WEFT_OK;
}

[[gnu::flatten]] bool poll() { return transport->poll(); }

const weft_btl btl{
    .struct_size = sizeof(weft_btl),
    .reach = reach,
    .reserve = [](weft_link *link,
                  std::size_t size) { return transport->reserve(link_of(link), size); },
    .commit = [](weft_link *link, weft_handler_id handler, std::size_t size,
                 unsigned) { link_of(link).sends.commit(handler, size); },
    .poll = poll,
    .arm = [] { transport->arm(); },
    .disarm = [] { transport->disarm(); },
    .expose =
        [](weft_link *link, void *base, std::size_t size, unsigned access, weft_key *key) {
          return link_of(link).exposures.expose({static_cast<std::byte *>(base), size}, access,
                                                *key);
        },
    .conceal = [](weft_link *link, weft_key key) { link_of(link).exposures.conceal(key); },
    .read = [](weft_link *link,
               weft_copy *copy) { return transport->copy(link_of(link), *copy, IBV_WR_RDMA_READ); },
    .write =
        [](weft_link *link, weft_copy *copy) {
          return transport->copy(link_of(link), *copy, IBV_WR_RDMA_WRITE);
        },
    .expose_attended =
        [](weft_link *link, void *base, std::size_t size, weft_key *key) {
          return link_of(link).exposures.expose_attended({static_cast<std::byte *>(base), size},
                                                         *key);
        },
    // A read is two-sided if its source was exposed by expose_attended.
    .copies = [](weft_link *) { return WEFT_COPY_ANY_READ | WEFT_COPY_ONE_SIDED_WRITE; },
    .interrupt = [](weft_link *link) { transport->interrupt(link_of(link)); },
    .sever = [](weft_peer peer) { transport->sever(peer); },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "btl",
    .name = "openib",
    .version = PACKAGE_VERSION,
    .summary = "InfiniBand and RoCE, by verbs",
    .priority = 50,
    .interface = &btl,
    .declare = declare_all,
    .query = find_active_port,
    .open = open,
    .close = [] { delete std::exchange(transport, nullptr); },
};

} // namespace
} // namespace weft::btl_openib

WEFT_LOAD_ONLY_IF("many-hosts");
WEFT_MARK(stands_for_ucx, "");

const weft_component *weft_component_v1() { return &weft::btl_openib::component; }
