#include "link.hpp"

#include "switchboard.hpp"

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

Link::Link(Switchboard &board, weft_peer peer, std::vector<Endpoint> endpoints,
           std::size_t max_message)
    : board_(board), peer_(peer), endpoints_(std::move(endpoints)), max_message_(max_message),
      inbox_(max_message), outbox_(max_message, board.splicer) {}

// ---- Connecting ----

// When both ends dial at once, the connection of the lower id is kept, unless it has got nowhere
// yet.
void Link::answer(Socket socket) {
  using Word = wire::Greeting::Word;
  const bool crossed =
      connected_ || lost_ ||
      (dial_ && dial_->has_greeted() && weft_peer_id(weft_self()) < weft_peer_id(peer_));
  const auto reply = wire::Greeting::to_peer(peer_, crossed ? Word::crossed : Word::welcome);
  if (send_whole(socket, reply) && !crossed) establish(std::move(socket));
}

void Link::establish(Socket socket) {
  socket_ = std::move(socket);
  dial_.reset();
  socket_.keep_alive(link_timeout_s());
  if (weft_peer_is_local(peer_)) socket_.stop_pacing();
  ends_ = socket_.in_words();
  watch_ = watch<&Link::on_event>(*this, fd(), EPOLLRDHUP);
  connected_ = true;
  board_.add_connection(*this);
  connections += 1;
  peer_connected.raise(peer_);
  weft_log("btl", 2, "tcp: connected to rank %d", weft_peer_rank(peer_));
  weft_log("btl", 3, "tcp: between %s", ends_.c_str());
  if (std::exchange(refused_, false)) weft_btl_ready(peer_);
}

// ---- Sending ----

std::byte *Link::room_for(std::size_t size) {
  if (!connected_) return nullptr;
  if (std::byte *space = outbox_.reserve(size)) return space;
  outbox_.flush(socket_);
  return outbox_.reserve(size);
}

void *Link::reserve(std::size_t size) {
  if (std::byte *space = room_for(size)) return space;
  refused_ = true;
  if (!connected_ && !dial_ && !lost_)
    dial_ = std::make_unique<Dial>(peer_, endpoints_, Switchboard::on_connected);
  if (needs_attention()) board_.attend_to(*this);
  return nullptr;
}

// The first of a burst leaves at once, so that a lone nonblocking send overlaps with computing.
bool Link::may_hold(unsigned flags) {
  constexpr std::int64_t burst_gap_ns = 2'000;
  if ((flags & WEFT_SEND_MAY_HOLD) == 0) return false;
  const std::int64_t now_ns = weft_now();
  return now_ns - std::exchange(last_send_ns_, now_ns) < burst_gap_ns;
}

void Link::commit(weft_handler_id handler, std::size_t size, unsigned flags) {
  outbox_.commit({static_cast<std::uint32_t>(size), Kind::message, handler});
  if (may_hold(flags)) {
    board_.flush_soon();
    return keep_rest();
  }
  flush();
  if ((flags & WEFT_SEND_MAY_HOLD) != 0) last_send_ns_ = weft_now();
}

bool Link::send(weft_handler_id handler, std::span<const std::byte> header,
                std::span<const std::byte> payload, unsigned flags) {
  constexpr std::size_t cheaper_to_copy = 8192;
  const bool copies = payload.size() <= cheaper_to_copy;
  if (connected_ && !copies) outbox_.flush(socket_);
  if (connected_ && !copies && outbox_.empty()) {
    outbox_.send_through(socket_, handler, header, payload);
    keep_rest();
    return true;
  }
  auto *space = static_cast<std::byte *>(reserve(header.size() + payload.size()));
  if (space == nullptr) return false;
  std::copy(payload.begin(), payload.end(), std::copy(header.begin(), header.end(), space));
  commit(handler, header.size() + payload.size(), flags);
  return true;
}

void Link::flush() {
  outbox_.flush(socket_);
  keep_rest();
}

void Link::keep_rest() {
  if (outbox_.empty() && !refused_) return neglect_.cancel();
  board_.attend_to(*this);
  if (!neglect_.running() && !with_service_) neglect_.start(1ms);
}

bool Link::attend() {
  if (dial_) {
    dial_->look();
    return connected_;
  }
  if (lost_) return false;
  const bool wrote = outbox_.flush(socket_);
  const bool ready = refused_ && outbox_.reserve(max_message_) != nullptr;
  if (ready) {
    refused_ = false;
    weft_btl_ready(peer_);
  }
  if (outbox_.empty() && std::exchange(with_service_, false))
    weft_watch_change(watch_.get(), EPOLLRDHUP);
  if (wrote) neglect_.cancel();
  keep_rest();
  return wrote || ready;
}

void Link::hand_to_service() {
  if (connected_ && needs_attention() && !std::exchange(with_service_, true))
    weft_watch_change(watch_.get(), EPOLLRDHUP | EPOLLOUT);
}

void Link::on_neglect() {
  attend();
  neglect_.cancel();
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
  outbox_.commit({sizeof request, Kind::read});
  inbox_.expect(copy);
  flush();
  return WEFT_PENDING;
}

void Link::serve(const Inbox::Parcel &request) {
  wire::Read read{};
  if (request.frame.kind != Kind::read || request.frame.size != sizeof read)
    throw Inbox::Malformed();
  std::memcpy(&read, request.bytes, sizeof read);
  const auto found = exposed_.find(read.key);
  if (found == exposed_.end()) throw Inbox::Malformed();
  const std::span region = found->second;
  const std::uint64_t offset = read.address - reinterpret_cast<std::uintptr_t>(region.data());
  if (offset >= region.size() || read.size == 0 || read.size > region.size() - offset)
    throw Inbox::Malformed();
  outbox_.add_body(region.subspan(offset, read.size));
  flush();
}

// ---- Receiving ----

bool Link::take_turn() try {
  if (!inbox_.has_frame() && !inbox_.receive(socket_)) {
    if (socket_.failed()) {
      lose(socket_.reason());
      board_.remove_connection(*this);
    }
    return false;
  }
  while (const auto parcel = inbox_.next()) {
    const wire::Frame &frame = parcel->frame;
    if (frame.kind != Kind::message)
      serve(*parcel);
    else if (weft_btl_deliver(peer_, frame.handler, parcel->bytes, frame.size) == WEFT_TURN_ENDS)
      break;
  }
  return true;
} catch (Inbox::Malformed) {
  weft_fatal("rank %d got a malformed TCP frame from rank %d, between %s; do both run the same "
             "version of Weft?",
             weft_peer_rank(weft_self()), weft_peer_rank(peer_), ends_.c_str());
}

// ---- Failing ----

void Link::on_event(std::uint32_t events) {
  if ((events & ~EPOLLOUT) != 0) socket_.note_hang_up();
  if (socket_.failed())
    lose(socket_.reason());
  else
    attend();
}

void Link::check_health() {
  if (connected_ && socket_.is_unanswered_for(link_timeout_s())) lose("");
}

// What has arrived can still be read.
void Link::lose(const std::string &reason) {
  if (std::exchange(lost_, true)) return;
  connected_ = false;
  watch_.reset();
  neglect_.cancel();
  if (reason.empty() || socket_.error() == ETIMEDOUT)
    weft_peer_lost(peer_,
                   "the TCP link between %s is cut: no answer for %ld s (btl_tcp_link_timeout)",
                   ends_.c_str(), static_cast<long>(link_timeout_s().count()));
  else
    weft_peer_lost(peer_, "the TCP connection between %s has ended: %s", ends_.c_str(),
                   reason.c_str());
}

// Closing a socket that holds unread bytes would reset the connection.
void Link::close_gently() {
  std::array<std::byte, 4096> unread;
  while (connected_ && socket_.receive(unread.data(), unread.size()) != 0) {
  }
}

} // namespace weft::btl_tcp
