#include "framework/host/local_peers.hpp"

#include "framework/base/report/report.hpp"
#include "framework/host/distance.hpp"
#include "framework/host/local_socket.hpp"
#include "framework/host/mapping.hpp"
#include "framework/host/segments.hpp"
#include "framework/job/cards.hpp"
#include "framework/progress/alarm.hpp"
#include "framework/progress/async_progress.hpp"

#include <weft/btl.h>

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <memory>
#include <unordered_map>

namespace weft::host::local_peers {
namespace {

using local_socket::Outcome;

// The page that a process shares with every local peer to which it is connected.
struct WakePage {
  std::atomic<std::uint32_t> asleep;
  std::atomic<bool> is_computing;
  load_balancing::Placement placement;
  // Changes whenever the process writes something for a local peer, or is about to. It lies far
  // from the rest, since a processor that loads those lines prefetches the ones around them, and
  // the probe would then seem near.
  alignas(2048) ProbeLine probe;
};

struct ControlMessage {
  // Each side's first message is a hello, which carries the descriptors of its wake page and of its
  // alarm. A fetch asks for a segment; the answer carries the segment's descriptor, unless that is
  // gone.
  enum class Kind : std::uint32_t { hello, fetch, segment, interrupt } kind;
  std::int32_t sender_rank;
  std::uint64_t segment_id;
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
};

// One Unix socket to a local peer. If two peers connect at once they keep both, which does no harm.
class Connection : weft_task {
public:
  Connection(Descriptor socket, weft_peer peer);
  ~Connection();
  Connection(const Connection &) = delete;
  Connection &operator=(const Connection &) = delete;

  weft_peer peer() const { return peer_; }
  void post(ControlMessage::Kind kind, std::uint64_t segment_id = 0);

private:
  void flush();
  bool read_messages();
  bool handle(const ControlMessage &message, std::vector<Descriptor> &fds);
  void hang_up();

  Descriptor socket_;
  weft_peer peer_; // Of an accepted connection: WEFT_STRANGER until its hello.
  weft_watch *watch_;
  std::deque<ControlMessage> unsent_;
};

struct LocalPeer {
  Connection *connection = nullptr;
  Mapping wake_page; // Mapped once the peer's hello has come.
  Descriptor alarm;
  Distance distance;
};

struct State {
  Descriptor listener = local_socket::listen();
  Descriptor wake_page_memory = make_shared_memory(sizeof(WakePage));
  Mapping wake_page{wake_page_memory};
  weft_watch *watch = nullptr;
  std::unordered_map<int, Connection> connections; // By socket.
  std::vector<std::unique_ptr<LocalPeer>> by_peer;
};
State *state = nullptr;

WakePage &wake_page_in(const Mapping &mapping) { return *static_cast<WakePage *>(mapping.base()); }

const weft_poller sleep_announcer{
    .struct_size = sizeof(weft_poller),
    .arm = [] { wake_page_in(state->wake_page).asleep.store(1, std::memory_order_seq_cst); },
    .disarm = [] { wake_page_in(state->wake_page).asleep.store(0, std::memory_order_relaxed); }};

[[noreturn]] void fail(const char *purpose) {
  const std::string cause = report::system_error();
  weft_fatal("%s cannot %s: %s", job::describe(weft_self()).c_str(), purpose, cause.c_str());
}

LocalPeer &local_peer(weft_peer peer) {
  std::unique_ptr<LocalPeer> &slot = state->by_peer[peer];
  if (!slot) slot = std::make_unique<LocalPeer>();
  return *slot;
}

Connection::Connection(Descriptor socket, weft_peer peer)
    : weft_task{.run = [](weft_task *task) { static_cast<Connection *>(task)->flush(); }},
      socket_(std::move(socket)), peer_(peer) {
  const auto readable = [](void *context, std::uint32_t) {
    auto *connection = static_cast<Connection *>(context);
    if (!connection->read_messages()) connection->hang_up();
  };
  watch_ = weft_watch_add(socket_.get(), EPOLLIN, readable, this);
}

Connection::~Connection() {
  weft_watch_remove(watch_);
  weft_timer_cancel(this);
}

void Connection::post(ControlMessage::Kind kind, std::uint64_t segment_id) {
  ControlMessage message{.kind = kind, .sender_rank = weft_self(), .segment_id = segment_id};
  std::memcpy(message.secret.data(), weft_secret_with(peer_), message.secret.size());
  unsent_.push_back(message);
  flush();
}

void Connection::flush() {
  constexpr std::int64_t retry_ns = 1'000'000;
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const ControlMessage &message = unsent_.front();
    std::vector<int> fds;
    if (message.kind == ControlMessage::Kind::hello)
      fds = {state->wake_page_memory.get(), progress::alarm::descriptor()};
    else if (message.kind == ControlMessage::Kind::segment)
      fds = {segments::descriptor(message.segment_id, peer_)};
    std::erase(fds, -1);

    // If the connection has closed, the next read reports that.
    const Outcome outcome = local_socket::send(socket_, std::as_bytes(std::span(&message, 1)), fds);
    if (outcome == Outcome::failed) fail("write to a rank on its host");
    if (outcome == Outcome::later) return weft_timer_start(this, retry_ns);
    if (message.kind == ControlMessage::Kind::segment) segments::passed(message.segment_id, peer_);
  }
}

// Returns false when the connection has ended.
bool Connection::read_messages() {
  for (;;) {
    ControlMessage message{};
    std::vector<Descriptor> fds;
    switch (local_socket::receive(socket_, std::as_writable_bytes(std::span(&message, 1)), fds)) {
    case Outcome::later: return true;
    case Outcome::closed: return false;
    case Outcome::failed:
      if (errno == EPROTO) return false;
      // A segment whose descriptor was dropped cannot be mapped, and some users can do without it.
      if (errno != EMFILE || message.kind != ControlMessage::Kind::segment)
        fail("read from a rank on its host");
      [[fallthrough]];
    case Outcome::done:
      if (!handle(message, fds)) return false;
    }
  }
}

bool Connection::handle(const ControlMessage &message, std::vector<Descriptor> &fds) {
  const weft_peer sender = weft_peer_identify(message.secret.data(), message.sender_rank);
  const bool is_first = peer_ == WEFT_STRANGER && message.kind == ControlMessage::Kind::hello;
  if (sender == WEFT_STRANGER || (sender != peer_ && !is_first)) return false;
  switch (message.kind) {
  case ControlMessage::Kind::hello: {
    if (fds.size() != 2) return false;
    peer_ = sender;
    if (is_first) post(ControlMessage::Kind::hello);
    LocalPeer &met = local_peer(peer_);
    if (met.connection == nullptr) met.connection = this;
    met.wake_page = Mapping(fds[0]);
    if (met.wake_page.base() == nullptr) fail("map shared memory");
    met.alarm = std::move(fds[1]);
    return true;
  }
  case ControlMessage::Kind::fetch:
    post(ControlMessage::Kind::segment, message.segment_id);
    return true;
  case ControlMessage::Kind::segment:
    segments::arrived(sender, message.segment_id, fds.empty() ? Descriptor() : std::move(fds[0]));
    return true;
  case ControlMessage::Kind::interrupt: weft_btl_interrupted(); return true;
  }
  return false;
}

void Connection::hang_up() {
  if (peer_ != WEFT_STRANGER) {
    weft_peer_lost(peer_, "its process ended before the job did");
    if (local_peer(peer_).connection == this) local_peer(peer_).connection = nullptr;
  }
  state->connections.erase(socket_.get());
}

Connection &add_connection(Descriptor socket, weft_peer peer) {
  const int key = socket.get();
  return state->connections.try_emplace(key, std::move(socket), peer).first->second;
}

void accept_connections(void * /*context*/, std::uint32_t /*events*/) {
  while (Descriptor socket = local_socket::accept(state->listener))
    add_connection(std::move(socket), WEFT_STRANGER);
  if (errno != EAGAIN && errno != ECONNABORTED) fail("accept a rank on its host");
}

// Null if the peer has gone.
Connection *connection_to(weft_peer peer) {
  LocalPeer &target = local_peer(peer);
  if (target.connection != nullptr) return target.connection;
  Descriptor socket = local_socket::connect(job::cards::lookup(peer, "local socket"));
  if (!socket) {
    if (errno != ECONNREFUSED) fail("connect to a rank on its host");
    weft_peer_lost(peer, "its process ended before the job did");
    return nullptr;
  }
  target.connection = &add_connection(std::move(socket), peer);
  target.connection->post(ControlMessage::Kind::hello);
  return target.connection;
}

} // namespace

void open() {
  state = new State;
  if (!state->listener || state->wake_page.base() == nullptr)
    fail("open itself to the ranks on its host");
  state->by_peer.resize(weft_peer_count());
  state->watch = weft_watch_add(state->listener.get(), EPOLLIN, accept_connections, nullptr);
  const std::string address = local_socket::address_of(state->listener);
  weft_publish("local socket", address.data(), address.size());
  weft_poller_add(&sleep_announcer);
  progress::async::show_serving_in(&wake_page_in(state->wake_page).is_computing);
}

void close() {
  progress::async::show_serving_in(nullptr);
  weft_poller_remove(&sleep_announcer);
  weft_watch_remove(state->watch);
  delete state;
  state = nullptr;
  segments::close();
}

void make_room(std::int32_t peer_count) { state->by_peer.resize(peer_count); }

void forget(weft_peer guest) {
  std::erase_if(state->connections,
                [guest](const auto &connection) { return connection.second.peer() == guest; });
  state->by_peer[guest].reset();
}

void fetch_segment(weft_peer owner, std::uint64_t id) {
  if (Connection *connection = connection_to(owner))
    connection->post(ControlMessage::Kind::fetch, id);
}

load_balancing::Placement *placement_of(weft_peer peer) {
  if (peer == weft_self()) return &wake_page_in(state->wake_page).placement;
  const LocalPeer *target = state->by_peer[peer].get();
  return target != nullptr && target->alarm ? &wake_page_in(target->wake_page).placement : nullptr;
}

void interrupt(weft_peer peer) {
  if (Connection *connection = connection_to(peer))
    connection->post(ControlMessage::Kind::interrupt);
}

} // namespace weft::host::local_peers

using namespace weft::host::local_peers;

bool weft_local_connect(weft_peer peer) {
  return peer == weft_self() || (connection_to(peer) != nullptr && local_peer(peer).alarm);
}

bool weft_peer_is_far(weft_peer peer) {
  wake_page_in(state->wake_page).probe.touch();
  LocalPeer *target = state->by_peer[peer].get();
  if (target == nullptr || !target->alarm) return false;
  const WakePage &wake_page = wake_page_in(target->wake_page);
  // This load also keeps a TLB miss out of the measurement.
  const bool asleep = wake_page.asleep.load(std::memory_order_acquire) != 0;
  return !asleep && target->distance.is_far(wake_page.probe);
}

bool weft_peer_is_computing(weft_peer peer) {
  const LocalPeer *target = state->by_peer[peer].get();
  return target != nullptr && target->alarm &&
         wake_page_in(target->wake_page).is_computing.load(std::memory_order_relaxed);
}

void weft_wake_peer(weft_peer peer) {
  // No hardware fence is needed: a process that goes to sleep polls once more after a short nap,
  // and so finds a store that raced with its flag.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  wake_page_in(state->wake_page).probe.touch();
  const LocalPeer *target = state->by_peer[peer].get();
  if (target == nullptr || !target->alarm) return;
  std::atomic<std::uint32_t> &asleep = wake_page_in(target->wake_page).asleep;
  if (asleep.load(std::memory_order_relaxed) != 0 &&
      asleep.exchange(0, std::memory_order_seq_cst) != 0)
    eventfd_write(target->alarm.get(), 1);
}
