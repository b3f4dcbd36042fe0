#include "sent_log.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::btl_tcp {

void SentLog::append(Payload payload) {
  end_ += payload.bytes.size();
  if (payload.key == 0)
    append_copy(payload.bytes);
  else if (!payload.bytes.empty())
    pieces_.push_back({payload});
}

void SentLog::append_copy(std::span<const std::byte> bytes) {
  const auto room_in = [](const Piece &piece) -> std::size_t {
    const std::span<const std::byte> used = piece.payload.bytes;
    return piece.chunk ? piece.chunk->end() - (used.data() + used.size()) : 0;
  };
  while (!bytes.empty()) {
    if (pieces_.empty() || room_in(pieces_.back()) == 0) {
      if (spares_.empty()) spares_.push_back(std::make_unique_for_overwrite<Chunk>());
      const std::span nothing(spares_.back()->data(), 0);
      pieces_.push_back({{nothing}, std::move(spares_.back())});
      spares_.pop_back();
      ++chunks_;
    }
    Piece &last = pieces_.back();
    const std::size_t room = room_in(last), size = std::min(room, bytes.size());
    std::memcpy(last.chunk->end() - room, bytes.data(), size);
    last.payload.bytes = {last.payload.bytes.data(), last.payload.bytes.size() + size};
    bytes = bytes.subspan(size);
  }
}

void SentLog::drop_first(std::uint64_t size) {
  constexpr std::size_t most_spares = (4U << 20U) / sizeof(Chunk);
  begin_ += size;
  while (size != 0) {
    Piece &first = pieces_.front();
    const std::size_t dropped = std::min<std::uint64_t>(size, first.payload.bytes.size());
    size -= dropped;
    first.payload.bytes = first.payload.bytes.subspan(dropped);
    if (!first.payload.bytes.empty()) return;
    if (first.chunk) --chunks_;
    if (first.chunk && spares_.size() < most_spares) spares_.push_back(std::move(first.chunk));
    pieces_.pop_front();
  }
}

void SentLog::copy_bytes_of(weft_key key) {
  const auto has_key = [key](const Piece &piece) { return piece.payload.key == key; };
  if (chunks_ == pieces_.size() || std::ranges::none_of(pieces_, has_key)) return;
  for (Piece &piece : std::exchange(pieces_, {}))
    has_key(piece) ? append_copy(piece.payload.bytes) : pieces_.push_back(std::move(piece));
}

std::span<iovec> SentLog::bytes_from(std::uint64_t position, std::span<iovec> parts) const {
  std::uint64_t skipped = position - begin_;
  std::size_t filled = 0;
  for (auto piece = pieces_.begin(); piece != pieces_.end() && filled < parts.size(); ++piece) {
    const std::span<const std::byte> bytes = piece->payload.bytes;
    if (skipped < bytes.size())
      parts[filled++] = {const_cast<std::byte *>(&bytes[skipped]), bytes.size() - skipped};
    skipped -= std::min<std::uint64_t>(skipped, bytes.size());
  }
  return parts.first(filled);
}

} // namespace weft::btl_tcp
