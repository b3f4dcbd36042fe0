#include "framework/host/neighbours.hpp"

#include "framework/base/report/report.hpp"
#include "framework/host/distance.hpp"
#include "framework/host/local_socket.hpp"
#include "framework/host/mapping.hpp"
#include "framework/host/segments.hpp"
#include "framework/job/cards.hpp"
#include "framework/progress/alarm.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <memory>
#include <unordered_map>

namespace weft::host::neighbours {
namespace {

using local_socket::Outcome;

// The page that a process shares with all that it has met.
struct Porch {
  std::atomic<std::uint32_t> asleep;
  Pulse pulse; // Beats whenever the process writes something for a neighbour, or is about to.
};

struct Note {
  // Each side's first note is a hello, with its porch and its alarm. A segment answers a fetch,
  // with the memory unless that is gone.
  enum class Kind : std::uint32_t { hello, fetch, segment } kind;
  std::int32_t sender_rank;
  std::uint64_t segment_id;
  std::array<std::uint8_t, WEFT_SECRET_SIZE> secret;
};

// One socket. If two peers dial each other at once they keep both, which does no harm.
class Line : weft_task {
public:
  Line(Descriptor socket, weft_peer peer);
  ~Line();
  Line(const Line &) = delete;
  Line &operator=(const Line &) = delete;

  weft_peer peer() const { return peer_; }
  void post(Note::Kind kind, std::uint64_t segment_id = 0);

private:
  void flush();
  bool read_notes();
  bool heed(const Note &note, std::vector<Descriptor> &fds);
  void hang_up();

  Descriptor socket_;
  weft_peer peer_; // Of a line that was accepted: WEFT_STRANGER until its hello.
  weft_watch *watch_;
  std::deque<Note> outbox_;
};

struct Neighbour {
  Line *line = nullptr;
  Mapping porch; // Mapped once we have met.
  Descriptor alarm;
  Distance distance;
};

struct Neighbourhood {
  Descriptor listener = local_socket::listen();
  Descriptor porch_memory = make_shared_memory(sizeof(Porch));
  Mapping porch{porch_memory};
  weft_watch *watch = nullptr;
  std::unordered_map<int, Line> lines; // By socket.
  std::vector<std::unique_ptr<Neighbour>> by_peer;
};
Neighbourhood *here = nullptr;

Porch &porch_in(const Mapping &mapping) { return *static_cast<Porch *>(mapping.base()); }

const weft_poller sleep_announcer{
    .struct_size = sizeof(weft_poller),
    .arm = [] { porch_in(here->porch).asleep.store(1, std::memory_order_seq_cst); },
    .disarm = [] { porch_in(here->porch).asleep.store(0, std::memory_order_relaxed); }};

[[noreturn]] void fail(const char *purpose) {
  const std::string cause = report::system_error();
  weft_fatal("%s cannot %s: %s", job::describe(weft_self()).c_str(), purpose, cause.c_str());
}

Neighbour &neighbour(weft_peer peer) {
  std::unique_ptr<Neighbour> &slot = here->by_peer[peer];
  if (!slot) slot = std::make_unique<Neighbour>();
  return *slot;
}

Line::Line(Descriptor socket, weft_peer peer)
    : weft_task{.run = [](weft_task *task) { static_cast<Line *>(task)->flush(); }},
      socket_(std::move(socket)), peer_(peer) {
  const auto readable = [](void *context, std::uint32_t) {
    auto *line = static_cast<Line *>(context);
    if (!line->read_notes()) line->hang_up();
  };
  watch_ = weft_watch_add(socket_.get(), EPOLLIN, readable, this);
}

Line::~Line() {
  weft_watch_remove(watch_);
  weft_timer_cancel(this);
}

void Line::post(Note::Kind kind, std::uint64_t segment_id) {
  Note note{.kind = kind, .sender_rank = weft_self(), .segment_id = segment_id};
  std::memcpy(note.secret.data(), weft_secret_with(peer_), note.secret.size());
  outbox_.push_back(note);
  flush();
}

void Line::flush() {
  constexpr std::int64_t retry_ns = 1'000'000;
  for (; !outbox_.empty(); outbox_.pop_front()) {
    const Note &note = outbox_.front();
    std::vector<int> fds;
    if (note.kind == Note::Kind::hello)
      fds = {here->porch_memory.get(), progress::alarm::descriptor()};
    else if (note.kind == Note::Kind::segment)
      fds = {segments::descriptor(note.segment_id, peer_)};
    std::erase(fds, -1);

    // A closed line is reported by reading it.
    const Outcome outcome = local_socket::send(socket_, std::as_bytes(std::span(&note, 1)), fds);
    if (outcome == Outcome::failed) fail("write to a rank on its host");
    if (outcome == Outcome::later) return weft_timer_start(this, retry_ns);
    if (note.kind == Note::Kind::segment) segments::passed(note.segment_id, peer_);
  }
}

// Returns false when the line has ended.
bool Line::read_notes() {
  for (;;) {
    Note note{};
    std::vector<Descriptor> fds;
    switch (local_socket::receive(socket_, std::as_writable_bytes(std::span(&note, 1)), fds)) {
    case Outcome::later: return true;
    case Outcome::closed: return false;
    case Outcome::failed:
      if (errno == EPROTO) return false;
      fail("read from a rank on its host");
    case Outcome::done:
      if (!heed(note, fds)) return false;
    }
  }
}

bool Line::heed(const Note &note, std::vector<Descriptor> &fds) {
  const weft_peer sender = weft_peer_identify(note.secret.data(), note.sender_rank);
  const bool is_first = peer_ == WEFT_STRANGER && note.kind == Note::Kind::hello;
  if (sender == WEFT_STRANGER || (sender != peer_ && !is_first)) return false;
  switch (note.kind) {
  case Note::Kind::hello: {
    if (fds.size() != 2) return false;
    peer_ = sender;
    if (is_first) post(Note::Kind::hello);
    Neighbour &met = neighbour(peer_);
    if (met.line == nullptr) met.line = this;
    met.porch = Mapping(fds[0]);
    if (met.porch.base() == nullptr) fail("map shared memory");
    met.alarm = std::move(fds[1]);
    return true;
  }
  case Note::Kind::fetch: post(Note::Kind::segment, note.segment_id); return true;
  case Note::Kind::segment:
    segments::arrived(sender, note.segment_id, fds.empty() ? Descriptor() : std::move(fds[0]));
    return true;
  }
  return false;
}

void Line::hang_up() {
  if (peer_ != WEFT_STRANGER) {
    weft_peer_lost(peer_, "its process ended before the job did");
    if (neighbour(peer_).line == this) neighbour(peer_).line = nullptr;
  }
  here->lines.erase(socket_.get());
}

Line &add_line(Descriptor socket, weft_peer peer) {
  const int key = socket.get();
  return here->lines.try_emplace(key, std::move(socket), peer).first->second;
}

void accept_callers(void * /*context*/, std::uint32_t /*events*/) {
  while (Descriptor socket = local_socket::accept(here->listener))
    add_line(std::move(socket), WEFT_STRANGER);
  if (errno != EAGAIN && errno != ECONNABORTED) fail("accept a rank on its host");
}

// Null if the peer has gone.
Line *line_to(weft_peer peer) {
  Neighbour &target = neighbour(peer);
  if (target.line != nullptr) return target.line;
  Descriptor socket = local_socket::connect(job::cards::lookup(peer, "door"));
  if (!socket) {
    if (errno != ECONNREFUSED) fail("connect to a rank on its host");
    weft_peer_lost(peer, "its process ended before the job did");
    return nullptr;
  }
  target.line = &add_line(std::move(socket), peer);
  target.line->post(Note::Kind::hello);
  return target.line;
}

} // namespace

void open() {
  here = new Neighbourhood;
  if (!here->listener || here->porch.base() == nullptr)
    fail("open itself to the ranks on its host");
  here->by_peer.resize(weft_peer_count());
  here->watch = weft_watch_add(here->listener.get(), EPOLLIN, accept_callers, nullptr);
  const std::string address = local_socket::address_of(here->listener);
  weft_publish("door", address.data(), address.size());
  weft_poller_add(&sleep_announcer);
}

void close() {
  weft_poller_remove(&sleep_announcer);
  weft_watch_remove(here->watch);
  delete here;
  here = nullptr;
  segments::close();
}

void make_room(std::int32_t peer_count) { here->by_peer.resize(peer_count); }

void forget(weft_peer guest) {
  std::erase_if(here->lines, [guest](const auto &line) { return line.second.peer() == guest; });
  here->by_peer[guest].reset();
}

void fetch_segment(weft_peer owner, std::uint64_t id) {
  if (Line *line = line_to(owner)) line->post(Note::Kind::fetch, id);
}

} // namespace weft::host::neighbours

using namespace weft::host::neighbours;

bool weft_local_connect(weft_peer peer) {
  return peer == weft_self() || (line_to(peer) != nullptr && neighbour(peer).alarm);
}

bool weft_peer_is_far(weft_peer peer) {
  porch_in(here->porch).pulse.beat();
  Neighbour *target = here->by_peer[peer].get();
  if (target == nullptr || !target->alarm) return false;
  const Porch &porch = porch_in(target->porch);
  // Also takes the page's translation out of the measurement.
  const bool asleep = porch.asleep.load(std::memory_order_acquire) != 0;
  return !asleep && target->distance.is_far(porch.pulse);
}

void weft_wake_peer(weft_peer peer) {
  std::atomic_signal_fence(std::memory_order_seq_cst); // The sleeper's nap stands in for a fence.
  porch_in(here->porch).pulse.beat();
  const Neighbour *target = here->by_peer[peer].get();
  if (target == nullptr || !target->alarm) return;
  std::atomic<std::uint32_t> &asleep = porch_in(target->porch).asleep;
  if (asleep.load(std::memory_order_relaxed) != 0 &&
      asleep.exchange(0, std::memory_order_seq_cst) != 0)
    eventfd_write(target->alarm.get(), 1);
}
