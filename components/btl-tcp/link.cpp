#include "link.hpp"

#include "link_table.hpp"

#include <weft/report.h>

#include <sys/epoll.h>

namespace weft::btl_tcp {

using namespace std::chrono_literals;
using Kind = wire::Frame::Kind;

const Param<Duration> link_timeout{
    "link_timeout",
    60s,
    "How long a peer's host may acknowledge nothing before the link counts as cut. A peer that "
    "only computes is not affected, since its kernel answers.",
    {.minimum = Duration(2s).count()}};

namespace {

Counter connections{"connections", "Connections that have been established."};
const Event peer_connected{"connected", "peer", "A connection to a peer has been established."};

std::chrono::seconds link_timeout_s() {
  return std::chrono::ceil<std::chrono::seconds>(*link_timeout);
}

} // namespace

Link::Link(LinkTable &table, weft_peer peer, std::vector<SocketAddress> candidates,
           std::size_t max_message)
    : table_(table), peer_(peer), candidates_(std::move(candidates)), max_message_(max_message),
      reader_(peer, max_message), writer_(max_message, table.splicer) {}

// ---- Connecting ----

// If both ends connect at once, the connection made by the lower id is kept, unless that one has
// not yet sent its hello.
void Link::answer(Socket socket) {
  using Step = wire::Handshake::Step;
  const bool crossed = connected_ || lost_ ||
                       (connector_ && connector_->has_sent_hello() &&
                        weft_peer_id(weft_self()) < weft_peer_id(peer_));
  const auto reply = wire::Handshake::to_peer(peer_, crossed ? Step::crossed : Step::welcome);
  if (send_whole(socket, reply) && !crossed) establish(std::move(socket));
}

void Link::establish(Socket socket) {
  socket_ = std::move(socket);
  connector_.reset();
  socket_.keep_alive(link_timeout_s());
  if (weft_peer_is_local(peer_)) socket_.stop_pacing();
  ends_ = socket_.in_words();
  watch_ = watch<&Link::on_event>(*this, fd(), EPOLLRDHUP);
  connected_ = true;
  table_.add_connection(*this);
  connections += 1;
  peer_connected.raise(peer_);
  weft_log("btl", 2, "tcp: connected to rank %d", weft_peer_rank(peer_));
  weft_log("btl", 3, "tcp: between %s", ends_.c_str());
  if (std::exchange(refused_, false)) weft_btl_ready(peer_);
}

// Calls the host's address that the connection uses, since that one is known to work.
void Link::interrupt() {
  if (!connected_ || (interrupt_ && interrupt_->is_connecting())) return;
  const std::string host = socket_.peer_address().host();
  const auto in_use = std::ranges::find_if(
      candidates_, [&host](const SocketAddress &candidate) { return candidate.host() == host; });
  interrupt_.emplace(peer_, in_use != candidates_.end() ? *in_use : candidates_.front());
}

// ---- Sending ----

std::byte *Link::room_for(std::size_t size) {
  if (!connected_) return nullptr;
  if (std::byte *space = writer_.reserve(size)) return space;
  writer_.flush(socket_);
  return writer_.reserve(size);
}

void *Link::reserve(std::size_t size) {
  if (std::byte *space = room_for(size)) return space;
  refused_ = true;
  if (!connected_ && !connector_ && !lost_)
    connector_ = std::make_unique<Connector>(peer_, candidates_, LinkTable::on_connected);
  if (needs_progress()) table_.activate(*this);
  return nullptr;
}

// Whether a message may wait to be merged with the next. The first of a burst leaves at once, so
// that a lone nonblocking send overlaps with computing.
bool Link::may_hold(unsigned flags) {
  constexpr std::int64_t burst_gap_ns = 2'000;
  if ((flags & WEFT_SEND_MAY_HOLD) == 0) return false;
  const std::int64_t now_ns = weft_now();
  return now_ns - std::exchange(last_send_ns_, now_ns) < burst_gap_ns;
}

void Link::commit(weft_handler_id handler, std::size_t size, unsigned flags) {
  writer_.commit({static_cast<std::uint32_t>(size), Kind::message, handler});
  fragment_follows_ = (flags & WEFT_SEND_FRAGMENTS_FOLLOW) != 0;
  if (fragment_follows_) return;
  if (may_hold(flags)) {
    table_.flush_soon();
    return schedule_unwritten(patience_with_held);
  }
  flush();
  if ((flags & WEFT_SEND_MAY_HOLD) != 0) last_send_ns_ = weft_now();
}

bool Link::send(weft_handler_id handler, std::span<const std::byte> header,
                std::span<const std::byte> payload, unsigned flags) {
  constexpr std::size_t cheaper_to_copy = 8192;
  const bool copies = payload.size() <= cheaper_to_copy;
  // For a fragment, plan_pipeline() has found the link connected and the writer empty.
  const bool is_fragment = std::exchange(fragment_follows_, false);
  if (connected_ && !copies && !is_fragment) writer_.flush(socket_);
  if (is_fragment || (connected_ && !copies && writer_.empty())) {
    writer_.send_through(socket_, handler, header, payload);
    schedule_unwritten();
    return true;
  }
  auto *space = static_cast<std::byte *>(reserve(header.size() + payload.size()));
  if (space == nullptr) return false;
  std::copy(payload.begin(), payload.end(), std::copy(header.begin(), header.end(), space));
  commit(handler, header.size() + payload.size(), flags);
  return true;
}

// The header and the fragment leave in one system call. What the pipeline gains is that the
// receiver matches the one, and can then receive the other in place.
weft_pipeline Link::plan_pipeline(const void *data, std::size_t size) {
  if (!connected_ || data == nullptr || size < wire::shortest_fragment) return {};
  writer_.flush(socket_);
  if (!writer_.empty()) return {};
  // Later messages must not wait behind a lead, least of all until the peer's program reads it.
  if (size > max_message_) size = std::min(size, socket_.room_in_flight() / 2);
  size = std::min(size, wire::longest_fragment);
  return size < wire::shortest_fragment ? weft_pipeline{} : weft_pipeline{size, size, size};
}

void Link::flush() {
  writer_.flush(socket_);
  schedule_unwritten();
}

void Link::schedule_unwritten(std::chrono::nanoseconds patience) {
  table_.watch_health();
  if (writer_.empty() && !refused_) return handover_timer_.cancel();
  table_.activate(*this);
  if (!handover_timer_.running() && !with_service_) handover_timer_.start(patience);
}

bool Link::progress() {
  if (connector_) {
    connector_->poll();
    return connected_;
  }
  if (lost_) return false;
  const bool wrote = writer_.flush(socket_);
  const bool ready = refused_ && writer_.reserve(max_message_) != nullptr;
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
    throw FrameReader::Malformed();
  std::memcpy(&read, request.bytes, sizeof read);
  const auto found = exposed_.find(read.key);
  if (found == exposed_.end()) throw FrameReader::Malformed();
  const std::span region = found->second;
  const std::uint64_t offset = read.address - reinterpret_cast<std::uintptr_t>(region.data());
  if (offset >= region.size() || read.size == 0 || read.size > region.size() - offset)
    throw FrameReader::Malformed();
  writer_.add_body(region.subspan(offset, read.size));
  flush();
}

// ---- Receiving ----

bool Link::take_turn() try {
  if (!reader_.has_frame() && !reader_.receive(socket_)) {
    if (socket_.failed()) {
      lose(socket_.reason());
      table_.remove_connection(*this);
    }
    return false;
  }
  // A receive may have stopped short of what has arrived, at the edge of a fragment. The turn must
  // still reach the next message, or other senders would get more than their share.
  constexpr int most_receives = 4;
  for (int receives = 1; deliver_frames() && receives < most_receives; ++receives)
    if (!reader_.has_stopped_short() || !reader_.receive(socket_)) break;
  return true;
} catch (FrameReader::Malformed) {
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

// ---- Failing ----

void Link::on_event(std::uint32_t events) {
  if ((events & ~EPOLLOUT) != 0) socket_.note_hang_up();
  if (socket_.failed())
    lose(socket_.reason());
  else
    progress();
}

bool Link::check_health() {
  if (connected_ && socket_.is_unanswered_for(link_timeout_s())) lose("");
  return connected_ && socket_.unacknowledged_bytes() != 0;
}

// Reports the peer as lost. The bytes that have already arrived can still be read.
void Link::lose(const std::string &reason) {
  if (std::exchange(lost_, true)) return;
  connected_ = false;
  watch_.reset();
  handover_timer_.cancel();
  if (reason.empty() || socket_.error() == ETIMEDOUT)
    weft_peer_lost(peer_,
                   "the TCP link between %s is cut: no answer for %ld s (btl_tcp_link_timeout)",
                   ends_.c_str(), static_cast<long>(link_timeout_s().count()));
  else
    weft_peer_lost(peer_, "the TCP connection between %s has ended: %s", ends_.c_str(),
                   reason.c_str());
}

// Closing a socket that holds unread bytes would reset the connection.
void Link::discard_unread() {
  std::array<std::byte, 4096> unread;
  while (connected_ && socket_.receive(unread.data(), unread.size()) != 0) {
  }
}

} // namespace weft::btl_tcp
