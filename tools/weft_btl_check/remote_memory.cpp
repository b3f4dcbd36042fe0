// The checks of remote read and write. Each rank copies from or to the next one's memory.
#include "checks.hpp"
#include "control.hpp"
#include "traffic.hpp"

#include <weft/endpoint.h>

#include <algorithm>
#include <array>
#include <optional>
#include <sstream>
#include <vector>

namespace weft::btl_check {
namespace {

using Memory = std::vector<std::byte>;
using Operation = weft_result (*weft_btl::*)(weft_link *, weft_copy *);

// The pieces lie at odd places, with gaps between them that no copy may touch.
constexpr std::array<std::size_t, 8> piece_sizes{1,      7,      4096,          4097,
                                                 65'535, 30'001, (1 << 20) + 3, 300'000};
constexpr std::size_t gap_size = 13;

std::size_t offset_of(std::size_t piece) {
  std::size_t offset = gap_size;
  for (std::size_t index = 0; index < piece; ++index) offset += piece_sizes[index] + gap_size;
  return offset;
}

enum class Side { exposed, local };

enum class Exposure {
  plain,
  attended,  // By expose_attended.
  abandoned, // Plain, but the owner stays outside Weft, so only one-sided copies are tried.
};

std::string suffix_of(Exposure exposure) {
  if (exposure == Exposure::plain) return "";
  return exposure == Exposure::attended ? "-attended" : "-abandoned";
}

Memory initial_memory(weft_peer owner, Side side) {
  Memory memory(offset_of(piece_sizes.size()));
  traffic::fill(memory, 2 * owner + static_cast<int>(side));
  return memory;
}

// One rank's memory, as the previous one may reach it.
class ExposedPieces {
public:
  ExposedPieces(Memory &memory, unsigned access, Exposure exposure)
      : back_(*weft_route_to(previous_peer())) {
    const weft_btl &btl = *back_.btl;
    if ((access == WEFT_ACCESS_READ ? btl.read : btl.write) == nullptr) return;
    weft_key key = 0;
    if (exposure != Exposure::attended && btl.expose != nullptr &&
        btl.expose(back_.link, memory.data(), memory.size(), access, &key) == WEFT_OK) {
      keys_.push_back(key);
      for (std::size_t piece = 0; piece < piece_sizes.size(); ++piece) add(memory, piece);
    }
    if (exposure != Exposure::attended || btl.expose_attended == nullptr) return;
    // Each piece alone, but with the gap after it, so that its read falls short.
    for (std::size_t piece = 0; piece < piece_sizes.size(); ++piece) {
      if (btl.expose_attended(back_.link, &memory[offset_of(piece)], piece_sizes[piece] + gap_size,
                              &key) != WEFT_OK)
        continue;
      keys_.push_back(key);
      add(memory, piece);
    }
  }

  // The number, address and key of each piece that the transport has not declined.
  std::string text() const { return text_.str(); }

  void conceal() const {
    if (back_.btl->conceal == nullptr) return;
    for (const weft_key key : keys_) back_.btl->conceal(back_.link, key);
  }

private:
  void add(const Memory &memory, std::size_t piece) {
    text_ << piece << ' ' << reinterpret_cast<std::uintptr_t>(&memory[offset_of(piece)]) << ' '
          << keys_.back() << ' ';
  }

  const weft_route &back_;
  std::vector<weft_key> keys_;
  std::ostringstream text_;
};

// Half of the pieces start at once, and the end of each starts another.
class Copies {
public:
  Copies(Operation operation, Memory &local, const std::string &description)
      : operation_(operation) {
    for (std::size_t index = 0; index < pieces_.size(); ++index)
      pieces_[index] = {
          {.local = &local[offset_of(index)], .size = piece_sizes[index], .done = finish}, this};
    std::istringstream words(description);
    for (std::size_t index = 0; words >> index;)
      words >> pieces_[index].remote >> pieces_[index].key;
  }

  // Returns, for each piece, 'y' if it was copied and 'n' if it was declined.
  std::string run(const char *awaited) {
    while (started_ < pieces_.size() / 2) start_next();
    control::wait_for(awaited, [this] { return finished_ == pieces_.size(); });
    std::string copied;
    for (const Piece &piece : pieces_) copied += piece.result == WEFT_OK ? 'y' : 'n';
    return copied;
  }

private:
  struct Piece : weft_copy {
    Copies *all;
    weft_result result = WEFT_PENDING;
  };

  void start_next() {
    if (started_ == pieces_.size()) return;
    Piece &piece = pieces_[started_++];
    const weft_route &route = *weft_route_to(next_peer());
    const weft_result result =
        piece.remote == 0 ? WEFT_DECLINED : (route.btl->*operation_)(route.link, &piece);
    if (result != WEFT_PENDING) finish(&piece, result);
  }

  static void finish(weft_copy *copy, weft_result result) {
    Piece &piece = *static_cast<Piece *>(copy);
    if (piece.result != WEFT_PENDING) control::fail("a copy of %zu bytes ended twice", piece.size);
    if (result != WEFT_OK && result != WEFT_DECLINED)
      control::fail("a copy of %zu bytes ended with result %d", piece.size, result);
    piece.result = result;
    ++piece.all->finished_;
    piece.all->start_next();
  }

  Operation operation_;
  std::array<Piece, piece_sizes.size()> pieces_{};
  std::size_t started_ = 0, finished_ = 0;
};

// A piece that was declined may hold anything.
void verify(const Memory &actual, Memory expected, const Memory &source,
            const std::string &copied) {
  for (std::size_t piece = 0; piece < copied.size(); ++piece)
    std::copy_n(&(copied[piece] == 'y' ? source : actual)[offset_of(piece)], piece_sizes[piece],
                &expected[offset_of(piece)]);
  const auto wrong = std::mismatch(actual.begin(), actual.end(), expected.begin()).first;
  if (wrong != actual.end())
    control::fail("after the copies, byte %td of the destination is wrong", wrong - actual.begin());
}

// Fails if the link to the next rank declares a copy for which the transport has no function.
bool is_declared_one_sided(Operation operation, unsigned access) {
  const bool reads = access == WEFT_ACCESS_READ;
  const weft_endpoint &next = *weft_endpoint_to(next_peer());
  const weft_btl &btl = *next.route.btl;
  const unsigned declared = btl.copies != nullptr ? btl.copies(next.route.link) : 0;
  if ((declared & (reads ? WEFT_COPY_ANY_READ : WEFT_COPY_ANY_WRITE)) != 0 &&
      (btl.*operation == nullptr || btl.expose == nullptr))
    control::fail("`copies` declares a %s, but that function or `expose` is NULL",
                  reads ? "read" : "write");
  return (declared & (reads ? WEFT_COPY_ONE_SIDED_READ : WEFT_COPY_ONE_SIDED_WRITE)) != 0;
}

// The ranks copy one after another, and all the others stay outside Weft meanwhile.
std::string copy_in_turn(std::optional<Copies> &copies) {
  control::barrier(control::Where::inside);
  control::barrier(control::Where::outside);
  std::string copied;
  for (weft_peer copier = 0; copier < weft_peer_count(); ++copier) {
    if (copier == weft_self()) {
      if (copies)
        copied = copies->run("a copy that `copies` declares one-sided to end while the memory's "
                             "owner is outside Weft");
      control::announce("had its turn");
    }
    control::await("had its turn", copier, control::Where::outside);
  }
  return copied;
}

SkipReason check_copies(Operation operation, unsigned access, Exposure exposure) {
  const std::string round = suffix_of(exposure);
  const bool abandoned = exposure == Exposure::abandoned;
  Memory exposed = initial_memory(weft_self(), Side::exposed);
  Memory local = initial_memory(weft_self(), Side::local);
  const ExposedPieces ours(exposed, access, exposure);
  control::announce("exposed" + round, ours.text());

  const std::string theirs = control::await("exposed" + round, next_peer(), control::Where::inside);
  std::optional<Copies> copies; // Outlives a `done` that comes twice.
  if ((!abandoned || is_declared_one_sided(operation, access)) && !theirs.empty())
    copies.emplace(operation, local, theirs);
  std::string copied;
  if (abandoned)
    copied = copy_in_turn(copies);
  else if (copies)
    copied = copies->run("the `done` of a copy");
  if (access == WEFT_ACCESS_READ)
    verify(local, initial_memory(weft_self(), Side::local),
           initial_memory(next_peer(), Side::exposed), copied);
  control::announce("copied" + round, copied);

  const std::string written =
      control::await("copied" + round, previous_peer(), control::Where::inside);
  verify(exposed, initial_memory(weft_self(), Side::exposed),
         initial_memory(previous_peer(), Side::local), access == WEFT_ACCESS_WRITE ? written : "");
  ours.conceal();
  traffic::settle();
  if (!copies) return "the transport has no such copy";
  return copied.find('y') == std::string::npos ? "the transport declined every copy" : nullptr;
}

SkipReason check_plain_copies(Operation operation, unsigned access) {
  const SkipReason skip_reason = check_copies(operation, access, Exposure::plain);
  check_copies(operation, access, Exposure::abandoned);
  return skip_reason;
}

} // namespace

SkipReason check_read() {
  // A transport may lack or decline expose_attended.
  check_copies(&weft_btl::read, WEFT_ACCESS_READ, Exposure::attended);
  return check_plain_copies(&weft_btl::read, WEFT_ACCESS_READ);
}

SkipReason check_write() { return check_plain_copies(&weft_btl::write, WEFT_ACCESS_WRITE); }

} // namespace weft::btl_check
