#include "target.hpp"

#include <weft/osc.hpp>
#include <weft/params.hpp>

namespace weft::osc_message {
namespace {

using wire::Kind;
using Word = wire::Answer::Word;

Level held_bytes{"held_bytes", "Answers that wait for room in a transport."};

// For the request being served. Never destroyed, since a program may use MPI while it exits.
Runs &touched = *new Runs;
alignas(64) std::array<std::byte, wire::longest_fragment> fetched, updated;

void require(bool holds) {
  if (!holds) throw wire::Malformed();
}

} // namespace

Target::Target(const weft_window &window)
    : window_(window), base_(reinterpret_cast<std::uintptr_t>(window.bases[window.rank])) {
  if (window.kind != WEFT_WINDOW_DYNAMIC) regions_.add(0, window.sizes[window.rank]);
}

Target::~Target() {
  while (!leases_.empty()) take_back(leases_.begin()->first);
}

void Target::serve(const wire::Request &request, Span rest) {
  const int origin = request.origin;
  switch (request.kind) {
  case Kind::put:
  case Kind::update:
  case Kind::get:
  case Kind::fetch_update:
  case Kind::swap: return access(request, rest);
  case Kind::flush: return answer(origin);
  case Kind::share:
  case Kind::own:
    require(!lock_.is_held_by(origin));
    return lock_.request(origin, request.kind == Kind::own);
  case Kind::unlock:
    require(lock_.is_held_by(origin));
    lock_.release(origin);
    return answer(origin);
  case Kind::borrow: return lend(origin, wire::take<wire::Lease>(rest));
  case Kind::give_back: return take_back(origin);
  }
  throw wire::Malformed();
}

void Target::access(const wire::Request &request, Span rest) {
  touched.take(rest, request);
  if (!touched.lie_within(regions_)) {
    if (request.kind == Kind::put || request.kind == Kind::update)
      strayed_.insert(request.origin);
    else
      answer(request.origin, {}, Word::refused);
  } else if (request.kind == Kind::put) {
    require(rest.size() == touched.size());
    touched.scatter(base_, rest.data());
  } else if (request.kind == Kind::get) {
    const std::byte *run = touched.only_run(base_);
    if (run == nullptr) touched.gather(base_, fetched.data());
    answer(request.origin, {run != nullptr ? run : fetched.data(), touched.size()});
  } else {
    update(request, rest);
  }
}

// The answer comes last, since it also says that the update has been made.
void Target::update(const wire::Request &request, Span rest) {
  const std::size_t size = touched.size();
  const weft_arithmetic *arithmetic = window_.find_arithmetic(request.arithmetic);
  require(arithmetic != nullptr);
  const void *compare = request.kind == Kind::swap ? wire::take(rest, size).data() : nullptr;
  require(rest.size() == (arithmetic->apply != nullptr ? size : 0));

  if (request.kind != Kind::update) touched.gather(base_, fetched.data());
  if (arithmetic->apply != nullptr) {
    std::byte *run = touched.only_run(base_);
    if (run == nullptr) touched.gather(base_, updated.data());
    osc::modify(*arithmetic, run != nullptr ? run : updated.data(), rest.data(), compare, size);
    if (run == nullptr) touched.scatter(base_, updated.data());
  }
  if (request.kind != Kind::update) answer(request.origin, {fetched.data(), size});
}

// A dynamic window lends just what one transfer needs. Another lends all of itself.
void Target::lend(int origin, wire::Lease lease) {
  require(!leases_.contains(origin) &&
          (lease.access == WEFT_ACCESS_READ || lease.access == WEFT_ACCESS_WRITE));
  if (!regions_.contain(lease.offset, lease.size)) return answer(origin, {}, Word::refused);
  if (window_.kind != WEFT_WINDOW_DYNAMIC)
    lease = {0, window_.sizes[window_.rank], WEFT_ACCESS_READ | WEFT_ACCESS_WRITE};
  const weft_exposure exposure{bytes(reinterpret_cast<void *>(base_ + lease.offset), lease.size),
                               static_cast<unsigned>(lease.access)};
  lease.region = weft_expose(endpoint_to(origin), &exposure);
  leases_.emplace(origin, lease);
  answer(origin, span_of(lease));
}

void Target::take_back(int origin) {
  const auto lease = leases_.extract(origin);
  require(!lease.empty());
  weft_conceal(endpoint_to(origin), lease.mapped().region.id);
}

weft_result Target::attach(void *base, std::size_t size) {
  if (regions_.add(reinterpret_cast<std::uintptr_t>(base), size)) return WEFT_OK;
  return weft_because(WEFT_FAILED, "the %zu bytes at %p overlap memory that is attached already",
                      size, base);
}

weft_result Target::detach(const void *base) {
  const auto start = reinterpret_cast<std::uintptr_t>(base);
  const std::optional<std::uint64_t> size = regions_.remove(start);
  if (!size) return weft_because(WEFT_FAILED, "no memory is attached at %p", base);
  const auto is_there = [&](const auto &entry) {
    return entry.second.offset < start + *size && start < entry.second.offset + entry.second.size;
  };
  wait_until([&] { return std::ranges::none_of(leases_, is_there); },
             [&](weft_need_visitor visit, void *context) {
               for (const auto &entry : leases_)
                 if (is_there(entry))
                   visit(context, {nullptr, window_.peers[entry.first], WEFT_DEED_ANSWER});
             });
  return WEFT_OK;
}

// A handler may not wait, so an answer that finds no room is copied. The origin's limit on what it
// fetches at once bounds those copies.
void Target::answer(int origin, Span data, Word word) {
  const bool has_strayed = !strayed_.empty() && strayed_.erase(origin) != 0;
  const wire::Answer head{window_.id, window_.rank, word, has_strayed};
  weft_endpoint *to = endpoint_to(origin);
  const unsigned flags = data.empty() ? 0 : WEFT_SEND_MAY_HOLD;
  do {
    const Span piece = wire::take(data, std::min(data.size(), wire::room_at(*to) - sizeof head));
    weft_endpoint_post(to, wire::answer_handler, &head, sizeof head, piece.data(), piece.size(),
                       flags, held_bytes.level());
  } while (!data.empty());
}

} // namespace weft::osc_message
