#include "courier.hpp"

#include <weft/params.hpp>

#include <string_view>
#include <unordered_map>

namespace weft::osc_message {
namespace {

Level held_bytes{"held_bytes", "Answers that wait for room in a transport."};

// Never destroyed, since a program may use MPI while it exits.
auto &couriers = *new std::unordered_map<weft_peer, Courier>;

Courier::Payload payload_of(Span data) { return {bytes(data.data(), data.size()), 0, data.size()}; }

std::size_t room_on(const weft_link_limits &limits) {
  constexpr std::size_t least = 1024;
  const std::size_t payload = std::clamp(limits.eager_limit, least, wire::longest_fragment);
  return std::min(payload + sizeof(wire::Request) + sizeof(wire::Run), limits.max_message);
}

} // namespace

Courier &Courier::to(weft_peer peer) { return couriers.try_emplace(peer, peer).first->second; }

void Courier::on_room(weft_peer peer) {
  if (const auto found = couriers.find(peer); found != couriers.end()) found->second.catch_up();
}

void Courier::dismiss(weft_peer peer) { couriers.erase(peer); }

void Courier::dismiss_all() { couriers.clear(); }

Courier::Courier(weft_peer peer)
    : route_(*weft_route_to(peer)), transport_(std::hash<std::string_view>()(route_.name)),
      room_(room_on(route_.limits)) {}

Courier::~Courier() {
  for (const auto &answer : unsent_answers_) held_bytes -= answer.size();
}

bool Courier::send(weft_handler_id handler, Span head, const Payload &payload, unsigned flags) {
  constexpr std::size_t worth_gathering = 512;
  const weft_btl &btl = *route_.btl;
  if (payload.size >= worth_gathering && payload.buffer.layout->dense && btl.send != nullptr &&
      head.size() <= WEFT_MAX_HEADER)
    return btl.send(route_.link, handler, head.data(), head.size(),
                    weft_buffer_run(&payload.buffer) + payload.offset, payload.size, flags);

  auto *space = static_cast<std::byte *>(btl.reserve(route_.link, head.size() + payload.size));
  if (space == nullptr) return false;
  std::memcpy(space, head.data(), head.size());
  if (payload.size != 0)
    weft_pack(&payload.buffer, payload.offset, space + head.size(), payload.size);
  btl.commit(route_.link, handler, head.size() + payload.size, flags);
  return true;
}

bool Courier::request(Sender &sender, Span head, const Payload &payload, unsigned flags) {
  if (send(wire::request_handler, head, payload, flags)) return true;
  if (std::ranges::find(refused_, &sender) == refused_.end()) refused_.push_back(&sender);
  return false;
}

void Courier::answer(const wire::Answer &answer, Span data) {
  const Span head = span_of(answer);
  const unsigned flags = data.empty() ? 0 : WEFT_SEND_MAY_HOLD;
  do {
    const Span piece = wire::take(data, std::min(data.size(), room_ - head.size()));
    if (unsent_answers_.empty() && send(wire::answer_handler, head, payload_of(piece), flags))
      continue;
    std::vector<std::byte> &copy = unsent_answers_.emplace_back(head.begin(), head.end());
    copy.insert(copy.end(), piece.begin(), piece.end());
    held_bytes += copy.size();
  } while (!data.empty());
}

void Courier::catch_up() {
  for (; !unsent_answers_.empty(); unsent_answers_.pop_front()) {
    if (!send(wire::answer_handler, unsent_answers_.front(), {}, 0)) return;
    held_bytes -= unsent_answers_.front().size();
  }
  for (Sender *sender : std::exchange(refused_, {})) sender->resume();
}

} // namespace weft::osc_message
