#include "sent_log.hpp"

#include <weft/host.h>

#include <algorithm>
#include <utility>

namespace weft::btl_tcp {

void SentLog::append(Payload payload) {
  end_ += payload.bytes.size();
  if (payload.key == 0) return append_copy(payload.bytes);
  if (payload.bytes.empty()) return;
  pieces_.push_back(payload);
  ++exposed_pieces_;
}

void SentLog::append_copy(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const bool needs_chunk = room_.empty();
    if (needs_chunk) {
      if (spares_.empty()) spares_.push_back(std::make_unique_for_overwrite<Chunk>());
      room_ = *chunks_.emplace_back(UsedChunk{std::move(spares_.back())}).bytes;
      spares_.pop_back();
    }
    const std::span copy = room_.first(std::min(room_.size(), bytes.size()));
    weft_memmove(copy.data(), bytes.data(), copy.size());
    chunks_.back().needed_until = end_;
    if (needs_chunk || pieces_.empty() || pieces_.back().key != 0 ||
        std::to_address(pieces_.back().bytes.end()) != copy.data())
      pieces_.push_back({copy.first(0)});
    pieces_.back().bytes = {pieces_.back().bytes.data(), std::to_address(copy.end())};
    room_ = room_.subspan(copy.size());
    bytes = bytes.subspan(copy.size());
  }
}

void SentLog::drop_first(std::uint64_t size) {
  constexpr std::size_t most_spares = (4U << 20U) / sizeof(Chunk);
  begin_ += size;
  while (size != 0) {
    Payload &first = pieces_.front();
    const std::size_t dropped = std::min<std::uint64_t>(size, first.bytes.size());
    size -= dropped;
    first.bytes = first.bytes.subspan(dropped);
    if (!first.bytes.empty()) break;
    if (first.key != 0) --exposed_pieces_;
    pieces_.pop_front();
  }
  for (; !chunks_.empty() && chunks_.front().needed_until <= begin_; chunks_.pop_front())
    if (spares_.size() < most_spares) spares_.push_back(std::move(chunks_.front().bytes));
  if (chunks_.empty()) room_ = {};
}

void SentLog::copy_bytes_of(weft_key key) {
  if (exposed_pieces_ == 0) return;
  const auto count = std::ranges::count(pieces_, key, &Payload::key);
  if (count == 0) return;
  exposed_pieces_ -= count;
  for (const Payload &piece : std::exchange(pieces_, {}))
    piece.key == key ? append_copy(piece.bytes) : pieces_.push_back(piece);
}

std::span<iovec> SentLog::bytes_from(std::uint64_t position, std::span<iovec> parts) const {
  std::uint64_t skipped = position - begin_;
  std::size_t filled = 0;
  for (auto piece = pieces_.begin(); piece != pieces_.end() && filled < parts.size(); ++piece) {
    const std::span<const std::byte> bytes = piece->bytes;
    if (skipped < bytes.size())
      parts[filled++] = {const_cast<std::byte *>(&bytes[skipped]), bytes.size() - skipped};
    skipped -= std::min<std::uint64_t>(skipped, bytes.size());
  }
  return parts.first(filled);
}

} // namespace weft::btl_tcp
