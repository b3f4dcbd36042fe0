#include "link.hpp"

#include "link_table.hpp"

#include <weft/host.h>
#include <weft/report.h>

#include <sys/epoll.h>

namespace weft::btl_tcp {

using namespace std::chrono_literals;
using Kind = wire::Frame::Kind;

namespace {

// A receiver that has nothing to say acknowledges this much at a time.
constexpr std::size_t most_unacknowledged = 1_MiB;

// Nonblocking sends that follow each other within this time are a burst, and are merged. That costs
// a copy, which up to this size is cheaper than a system call and a packet for each.
constexpr std::int64_t burst_gap_ns = 2'000;
constexpr std::size_t longest_merged = 40_KiB;

const Param<Bytes> resend_limit{"resend_limit",
                                4_MiB,
                                "Most memory for each peer in which a rank keeps what it has sent, "
                                "so that it can send it again "
                                "after a break. Sends wait while it is full.",
                                {.minimum = 2 * most_unacknowledged}};

} // namespace

Link::Link(LinkTable &table, weft_peer peer, std::vector<SocketAddress> candidates,
           std::size_t max_message)
    : table_(table), peer_(peer), candidates_(std::move(candidates)), max_message_(max_message),
      connection_(table.splicer, table.spare_chunks), reader_(connection_, peer, max_message),
      writer_(connection_, max_message) {}

// ---- Sending ----

// A receiver acknowledges only `most_unacknowledged` bytes at a time. Stopping short of that would
// deadlock, so the log may exceed its limit until then.
bool Link::accepts_messages() const {
  const SentLog &log = connection_.log();
  return connected_ &&
         (log.bytes_held() < *resend_limit || log.end() - log.begin() < most_unacknowledged);
}

std::byte *Link::room_for(std::size_t size) {
  if (!accepts_messages()) return nullptr;
  if (std::byte *space = writer_.reserve(size)) return space;
  writer_.flush();
  return writer_.reserve(size);
}

void Link::connect() {
  if (!connected_ && !connector_ && !lost_) dial(0s, *connect_timeout);
}

void *Link::reserve(std::size_t size) {
  if (std::byte *space = room_for(size)) return space;
  refused_ = true;
  connect();
  if (needs_progress()) table_.activate(*this);
  return nullptr;
}

bool Link::is_in_burst() const { return weft_now() - last_send_ns_ < burst_gap_ns; }

// Whether a message may wait to be merged with the next. The first of a burst leaves at once, so
// that a lone nonblocking send overlaps with computing, unless it is unhurried. Reading the clock
// costs as much as holding a short message, so a long burst is timed only every few messages.
bool Link::may_hold(unsigned flags) {
  constexpr unsigned stride = 8;
  if ((flags & WEFT_SEND_MAY_HOLD) == 0) return false;
  if ((flags & WEFT_SEND_UNHURRIED) != 0) return last_send_ns_ = weft_now(), true;
  const unsigned messages = held_messages_ > stride ? stride : 1;
  if (held_messages_ % messages != 0) return true;
  const std::int64_t now_ns = weft_now();
  return now_ns - std::exchange(last_send_ns_, now_ns) < burst_gap_ns * messages;
}

// Whether to merge a long message. The first few of a burst leave at once, as those of a halo
// exchange must if they are to overlap with computing.
bool Link::joins_burst(std::size_t size) const {
  constexpr unsigned sent_at_once = 4;
  return size <= longest_merged && burst_length_ >= sent_at_once && is_in_burst();
}

// A program that sends long messages without waiting between them needs its own time more than a
// quick arrival. The first few may be those of a halo exchange.
void Link::note_long_message() {
  constexpr std::uint64_t first_few = 4;
  const bool has_waited = table_.round() - std::exchange(stream_round_, table_.round()) > 1;
  stream_length_ = has_waited ? 1 : stream_length_ + 1;
  if (stream_length_ > first_few) connection_.expect_stream();
}

void Link::commit(weft_handler_id handler, std::size_t size, unsigned flags) {
  writer_.commit({static_cast<std::uint32_t>(size), Kind::message, handler});
  header_flags_ = (flags & WEFT_SEND_FRAGMENTS_FOLLOW) != 0 ? flags : 0;
  if (header_flags_ != 0) return;
  if (may_hold(flags)) {
    ++held_messages_;
    table_.flush_soon();
    return schedule_unwritten(held_flush_delay);
  }
  flush();
  if ((flags & WEFT_SEND_MAY_HOLD) != 0) last_send_ns_ = weft_now();
}

bool Link::send(weft_handler_id handler, std::span<const std::byte> header,
                std::span<const std::byte> payload, unsigned flags) {
  constexpr std::size_t cheaper_to_copy = 8192;
  // For a fragment, plan_pipeline() has found the link connected and the writer empty.
  if (header_flags_ != 0)
    return send_through(handler, header, payload, std::exchange(header_flags_, 0)), true;
  const bool is_long = payload.size() > cheaper_to_copy;
  const bool merges = is_long && (flags & WEFT_SEND_MAY_HOLD) != 0 && joins_burst(payload.size());
  const bool awaits_next = (flags & WEFT_SEND_UNHURRIED) != 0 && payload.size() <= longest_merged;
  if (is_long && !merges && !awaits_next && connected_) {
    writer_.flush();
    if (writer_.empty() && accepts_messages())
      return send_through(handler, header, payload, flags), true;
  }
  auto *space = static_cast<std::byte *>(reserve(header.size() + payload.size()));
  if (space == nullptr) return false;
  weft_memmove(std::copy(header.begin(), header.end(), space), payload.data(), payload.size());
  if (is_long) note_long_message();
  if (merges) last_send_ns_ = weft_now(); // The time of the copy is no gap in the burst.
  commit(handler, header.size() + payload.size(), flags);
  return true;
}

// Gives the socket a long payload straight from the program's memory.
void Link::send_through(weft_handler_id handler, std::span<const std::byte> header,
                        std::span<const std::byte> payload, unsigned flags) {
  const bool may_be_held = (flags & WEFT_SEND_MAY_HOLD) != 0;
  burst_length_ = may_be_held && is_in_burst() ? burst_length_ + 1 : 1;
  const bool stays = (flags & WEFT_SEND_FRAGMENTS_STAY) != 0;
  note_long_message();
  writer_.send_through(handler, header, {payload, stays ? key_of_lead(payload) : 0});
  schedule_unwritten();
  if (may_be_held) last_send_ns_ = weft_now();
}

// The key under which a lead's bytes are exposed, or zero. It can only be the latest, since a lead
// is sent right after its message's buffer has been exposed.
weft_key Link::key_of_lead(std::span<const std::byte> bytes) const {
  const auto latest = exposed_.find(last_key_);
  return latest != exposed_.end() && bytes.data() == latest->second.data() &&
                 bytes.size() <= latest->second.size()
             ? last_key_
             : 0;
}

// The header and the fragment leave in one system call. What the pipeline gains is that the
// receiver matches the one, and can then receive the other in place.
weft_pipeline Link::plan_pipeline(const void *data, std::size_t size) {
  if (!accepts_messages() || data == nullptr || size < wire::shortest_fragment) return {};
  if (size <= max_message_ - WEFT_MAX_HEADER && joins_burst(size)) return {};
  writer_.flush();
  if (!writer_.empty()) return {};
  // Later messages must not wait behind a lead, least of all until the peer's program reads it.
  if (size > max_message_) size = std::min(size, socket().room_in_flight() / 2);
  size = std::min(size, wire::longest_fragment);
  return size < wire::shortest_fragment ? weft_pipeline{} : weft_pipeline{size, size, size};
}

void Link::flush() {
  held_messages_ = 0;
  writer_.flush();
  schedule_unwritten();
}

void Link::schedule_unwritten(std::chrono::nanoseconds timeout) {
  has_written_ = true;
  table_.watch_health();
  if (!has_work_for_socket()) return handover_timer_.cancel();
  table_.activate(*this);
  if (!handover_timer_.running() && !with_service_) handover_timer_.start(timeout);
}

bool Link::progress() {
  if (connector_) {
    connector_->poll();
    return connected_;
  }
  if (lost_) return false;
  held_messages_ = 0;
  const bool wrote = writer_.flush();
  if (socket().failed()) return break_off(), true;
  acknowledge();
  const bool ready = refused_ && accepts_messages() && writer_.reserve(max_message_) != nullptr;
  if (ready) {
    refused_ = false;
    weft_btl_ready(peer_);
  }
  if (writer_.empty() && std::exchange(with_service_, false))
    weft_watch_change(watch_.get(), EPOLLRDHUP);
  if (wrote) handover_timer_.cancel();
  schedule_unwritten();
  return wrote || ready;
}

void Link::hand_to_service() {
  if (connected_ && needs_progress() && !std::exchange(with_service_, true))
    weft_watch_change(watch_.get(), EPOLLRDHUP | EPOLLOUT);
}

void Link::on_no_poll() {
  progress();
  handover_timer_.cancel();
  hand_to_service();
}

// ---- Remote reads ----

weft_key Link::expose(std::span<const std::byte> region) {
  exposed_.emplace(++last_key_, region);
  return last_key_;
}

void Link::conceal(weft_key key) {
  connection_.log().copy_bytes_of(key);
  exposed_.erase(key);
}

weft_result Link::read(weft_copy &copy) {
  if (copy.size == 0) return WEFT_OK;
  const wire::Read request{copy.key, copy.remote, copy.size};
  std::byte *space = room_for(sizeof request);
  if (space == nullptr) return WEFT_DECLINED;
  std::memcpy(space, &request, sizeof request);
  writer_.commit({sizeof request, Kind::read});
  reader_.expect(copy);
  flush();
  return WEFT_PENDING;
}

void Link::serve(const FrameReader::Received &request) {
  wire::Read read{};
  if (request.frame.kind != Kind::read || request.frame.size != sizeof read)
    throw wire::Malformed();
  std::memcpy(&read, request.bytes, sizeof read);
  const auto found = exposed_.find(read.key);
  if (found == exposed_.end()) throw wire::Malformed();
  const std::span region = found->second;
  const std::uint64_t offset = read.address - reinterpret_cast<std::uintptr_t>(region.data());
  if (offset >= region.size() || read.size == 0 || read.size > region.size() - offset)
    throw wire::Malformed();
  writer_.add_body({region.subspan(offset, read.size), read.key}, reader_.awaits_body());
  flush();
}

// ---- Receiving ----

bool Link::take_turn() try {
  if (!reader_.has_frame() && !reader_.receive()) {
    if (socket().failed()) break_off();
    return false;
  }
  // A receive may have stopped short of what has arrived, at the edge of a fragment. The turn must
  // still reach the next message, or other senders would get more than their share.
  constexpr int most_receives = 4;
  for (int receives = 1; deliver_frames() && receives < most_receives; ++receives)
    if (!reader_.has_stopped_short() || !reader_.receive()) break;
  acknowledge();
  if (refused_ && accepts_messages()) table_.activate(*this); // The log may have room again.
  return true;
} catch (wire::Malformed) {
  fail_as_malformed();
}

// Sends a bare acknowledgement if one is due. Every frame carries one, so only one-way traffic
// needs this. Bodies need it less often, since their sender keeps copies only of their headers.
void Link::acknowledge() {
  const std::size_t due_at = reader_.awaits_body() ? 32 * most_unacknowledged : most_unacknowledged;
  if (connection_.bytes_to_acknowledge() < due_at || writer_.reserve(0) == nullptr) return;
  writer_.commit({0, Kind::filler});
  flush();
}

void Link::fail_as_malformed() const {
  weft_fatal("rank %d got a malformed TCP frame from rank %d, between %s; do both run the same "
             "version of Weft?",
             weft_peer_rank(weft_self()), weft_peer_rank(peer_), ends_.c_str());
}

// Returns whether the turn goes on.
bool Link::deliver_frames() {
  while (const auto received = reader_.next()) {
    const wire::Frame &frame = received->frame;
    if (frame.kind != Kind::message)
      serve(*received);
    else if (weft_btl_deliver(peer_, frame.handler, received->bytes, frame.size) == WEFT_TURN_ENDS)
      return false;
  }
  return true;
}

// Closing a socket that holds unread bytes would reset the connection.
void Link::discard_unread() {
  std::array<std::byte, 4096> unread;
  while (connected_ && connection_.socket().receive(unread.data(), unread.size()) != 0) {
  }
}

} // namespace weft::btl_tcp
