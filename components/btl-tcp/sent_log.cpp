#include "sent_log.hpp"

#include <weft/host.h>

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace weft::btl_tcp {

void *SentLog::Pages::operator new(std::size_t size) {
  void *pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

void SentLog::Pages::operator delete(void *pages, std::size_t size) { munmap(pages, size); }

void SentLog::append(Payload payload) {
  end_ += payload.bytes.size();
  if (payload.key == 0) return append_copy(payload.bytes);
  if (payload.bytes.empty()) return;
  pieces_.push_back(payload);
  ++exposed_pieces_;
}

void SentLog::append_copy(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t held_before = chunks_.bytes_held();
    const std::span copy = chunks_.take(1, bytes.size(), end_);
    weft_memmove(copy.data(), bytes.data(), copy.size());
    if (chunks_.bytes_held() != held_before || pieces_.empty() || pieces_.back().key != 0 ||
        std::to_address(pieces_.back().bytes.end()) != copy.data())
      pieces_.push_back({copy.first(0)});
    pieces_.back().bytes = {pieces_.back().bytes.data(), std::to_address(copy.end())};
    bytes = bytes.subspan(copy.size());
  }
}

std::span<const std::byte> SentLog::append_to_splice(std::span<const std::byte> first,
                                                     std::span<const std::byte> second) {
  constexpr std::size_t line_size = 64;
  const std::size_t size = first.size() + second.size();
  const std::size_t in_whole_lines = (size + line_size - 1) & -line_size;
  const std::span copy = pages_.take(in_whole_lines, in_whole_lines, end_ + size).first(size);
  weft_memmove(copy.data(), first.data(), first.size());
  weft_memmove(copy.data() + first.size(), second.data(), second.size());
  pieces_.push_back({copy});
  end_ += size;
  return copy;
}

void SentLog::drop_first(std::uint64_t size) {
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
  chunks_.release_before(begin_);
  pages_.release_before(begin_);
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
