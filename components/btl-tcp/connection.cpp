#include "connection.hpp"

#include <algorithm>
#include <cstring>

namespace weft::btl_tcp {
namespace {

iovec part_of(std::span<const std::byte> bytes) {
  return {const_cast<std::byte *>(bytes.data()), bytes.size()};
}

// Whether it pays to splice a copy of so many bytes. Exposed ones would need no copy otherwise.
bool is_worth_a_copy(std::size_t size, bool is_exposed) {
  constexpr std::size_t shortest = 24U << 10U, longest = sizeof(SentLog::Pages);
  return size >= shortest && size <= (is_exposed ? longest / 2 : longest);
}

} // namespace

void Connection::attach(Socket socket, std::uint64_t peer_has_received) {
  if (peer_has_received < log_.begin() || peer_has_received > log_.end()) throw wire::Malformed();
  socket_ = std::move(socket);
  written_ = peer_has_received;
}

// First saves what has arrived in the socket, since a peer that has ended cannot send it again.
void Connection::detach() {
  constexpr std::size_t most_salvaged = 64U << 20U; // More than a kernel holds.
  std::array<std::byte, 16384> bytes;               // NOLINT(*-member-init)
  while (socket_.fd() >= 0 && salvaged_.size() < most_salvaged) {
    const std::size_t count = socket_.receive(bytes.data(), bytes.size());
    if (count == 0) break;
    salvaged_.insert(salvaged_.end(), bytes.begin(), bytes.begin() + count);
    received_ += count;
  }
  splicer_.abandon(socket_);
  socket_.reset();
}

std::size_t Connection::send(std::span<const std::byte> first, Payload second) {
  if (!is_usable() || is_behind()) return 0;
  const std::size_t size = first.size() + second.bytes.size();
  if (std::exchange(is_streaming_, false) && is_worth_a_copy(size, second.key != 0)) {
    splice_copy(first, second.bytes);
    return size;
  }
  std::array parts{part_of(first), part_of(second.bytes)};
  const std::size_t count = socket_.send(std::span(parts).first(second.bytes.empty() ? 1 : 2));
  log_.append({first.first(std::min(count, first.size()))});
  if (count > first.size()) log_.append(second.first(count - first.size()));
  written_ += count;
  return count;
}

// What the socket does not take leaves this connection behind, as after a break.
void Connection::splice_copy(std::span<const std::byte> first, std::span<const std::byte> second) {
  written_ += splicer_.send(socket_, log_.append_to_splice(first, second)).value_or(0);
  if (!splicer_.holds_bytes_for(socket_)) resend();
}

std::optional<std::size_t> Connection::splice(Payload payload) {
  if (!is_usable() || is_behind()) return 0;
  const std::optional<std::size_t> count = splicer_.send(socket_, payload.bytes);
  log_.append(payload.first(count.value_or(0)));
  written_ += count.value_or(0);
  return count;
}

bool Connection::resend() {
  if (!is_behind() || !is_usable()) return false;
  std::optional<std::size_t> count;
  if (splicer_.holds_bytes_for(socket_)) count = splicer_.send(socket_, {});
  std::array<iovec, 256> parts; // NOLINT(*-member-init)
  if (!count) count = socket_.send(log_.bytes_from(written_, parts));
  written_ += *count;
  return *count != 0;
}

std::size_t Connection::receive(std::span<std::byte> space) {
  if (salvaged_.empty()) [[likely]] {
    const std::size_t count = socket_.fd() >= 0 ? socket_.receive(space.data(), space.size()) : 0;
    received_ += count;
    return count;
  }
  const std::size_t count = std::min(space.size(), salvaged_.size() - salvaged_and_read_);
  std::memcpy(space.data(), &salvaged_[salvaged_and_read_], count);
  if ((salvaged_and_read_ += count) == salvaged_.size()) {
    salvaged_ = std::vector<std::byte>();
    salvaged_and_read_ = 0;
  }
  return count;
}

wire::Acknowledgement Connection::next_acknowledgement() {
  const auto acknowledgement = wire::Acknowledgement::of_at_most(bytes_to_acknowledge());
  acknowledged_ += acknowledgement.bytes();
  return acknowledgement;
}

void Connection::drop_acknowledged(std::uint64_t bytes) {
  if (bytes > written_ - log_.begin()) throw wire::Malformed();
  log_.drop_first(bytes);
}

} // namespace weft::btl_tcp
