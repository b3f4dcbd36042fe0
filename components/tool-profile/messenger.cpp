#include "messenger.hpp"

#include <weft/endpoint.h>
#include <weft/task.hpp>

#include <algorithm>

namespace weft::profile {
namespace {

constexpr weft_handler_id handler = 254;
Messenger *the_messenger = nullptr;

struct Header {
  Topic topic;
  bool is_last;
};

} // namespace

Messenger::Messenger() {
  the_messenger = this;
  const weft_handler on_message = [](weft_peer from, const void *message, std::size_t size) {
    if (the_messenger != nullptr)
      the_messenger->receive(from, {static_cast<const char *>(message), size});
    return WEFT_TURN_GOES_ON;
  };
  weft_endpoint_handle(handler, on_message, WEFT_HANDLE_ANYWHERE);
}

Messenger::~Messenger() { the_messenger = nullptr; }

void Messenger::send(weft_peer to, Topic topic, std::string_view message) {
  constexpr std::size_t longest_part = 16 << 10;
  weft_endpoint *endpoint = weft_endpoint_to(to);
  const std::size_t room =
      std::min(endpoint->route.limits.max_message, longest_part) - sizeof(Header);
  do {
    const std::string_view part = message.substr(0, room);
    message.remove_prefix(part.size());
    const Header header{topic, message.empty()};
    weft_endpoint_post(endpoint, handler, &header, sizeof header, part.data(), part.size(), 0,
                       nullptr);
  } while (!message.empty());
}

void Messenger::receive(weft_peer from, std::string_view part) {
  Header header{};
  part.remove_prefix(part.copy(reinterpret_cast<char *>(&header), sizeof header));
  incomplete_[from] += part;
  if (!header.is_last) return;
  std::string message = std::move(incomplete_.extract(from).mapped());
  if (const auto listener = listeners_.find(header.topic); listener != listeners_.end())
    listener->second(from, message);
  else
    early_[header.topic].emplace_back(from, std::move(message));
}

void Messenger::listen(Topic topic, Listener listener) {
  for (const auto &[from, message] : std::exchange(early_[topic], {})) listener(from, message);
  listeners_[topic] = std::move(listener);
}

void Messenger::await(weft_peer peer, const std::function<bool()> &is_done) {
  wait_for_answer(peer, [&] { return is_done() || weft_endpoint_to(peer)->has_failed; });
}

void Interrupter::interrupt() {
  weft_endpoint_interrupt(weft_endpoint_to(0));
  timer_.start(std::chrono::milliseconds(50));
}

} // namespace weft::profile
