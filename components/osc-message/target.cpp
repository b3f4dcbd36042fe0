#include "target.hpp"

#include <weft/accelerator.h>
#include <weft/failures.h>
#include <weft/osc.hpp>
#include <weft/params.hpp>

namespace weft::osc_message {
namespace {

using wire::Kind;
using Status = wire::Answer::Status;

Level held_bytes{"held_bytes", "Answers that wait for room in a transport."};

// Scratch space for the request being served. Never destroyed, since a program may use MPI while it
// exits.
Runs &runs = *new Runs;
alignas(64) std::array<std::byte, wire::longest_fragment> fetched, updated;

void require(bool holds) {
  if (!holds) throw wire::Malformed();
}

} // namespace

Target::Target(const weft_window &window)
    : window_(window), base_(reinterpret_cast<std::uintptr_t>(window.bases[window.rank])),
      has_device_memory_(weft_is_on_device(window.bases[window.rank])) {
  if (window.kind != WEFT_WINDOW_DYNAMIC) attached_.add(0, window.sizes[window.rank]);
}

Target::~Target() {
  while (!keys_.empty()) conceal(keys_.begin()->first);
}

void Target::serve(const wire::Request &request, ByteSpan rest) {
  const int origin = request.origin;
  if (is_broken_ && request.kind != Kind::release_key) [[unlikely]]
    return;
  switch (request.kind) {
  case Kind::put:
  case Kind::update:
  case Kind::get:
  case Kind::fetch_update:
  case Kind::swap: return access(request, rest);
  case Kind::flush: return answer(origin);
  case Kind::lock_shared:
  case Kind::lock_exclusive:
    require(!lock_.is_held_by(origin));
    return lock_.request(origin, request.kind == Kind::lock_exclusive);
  case Kind::unlock:
    require(lock_.is_held_by(origin));
    lock_.release(origin);
    return answer(origin);
  case Kind::request_key: return expose(origin, wire::take<wire::WindowKey>(rest));
  case Kind::release_key: return conceal(origin);
  case Kind::fence:
  case Kind::fence_in_step:
    require(fences_served_ - fences_taken_ < fences_.size());
    fences_[fences_served_++ % fences_.size()] = request.kind;
    return;
  }
  throw wire::Malformed();
}

void Target::access(const wire::Request &request, ByteSpan rest) {
  ++accesses_served_;
  if (ByteSpan data = rest; request.run_count == 1 && !has_device_memory_) [[likely]] {
    const auto run = wire::take<wire::Run>(data);
    if (run.count == 1 && run.size == request.size && run.size - 1 < wire::longest_fragment &&
        attached_.contain(run.offset, run.size))
      return access(request, OneRun(base_ + run.offset, run.size), data);
  }
  access_runs(request, rest);
}

[[gnu::noinline]] void Target::access_runs(const wire::Request &request, ByteSpan rest) {
  runs.take(rest, request);
  runs.locate(base_, has_device_memory_);
  if (runs.lie_within(attached_))
    access(request, runs, rest);
  else if (request.kind == Kind::put || request.kind == Kind::update)
    out_of_range_.insert(request.origin);
  else
    answer(request.origin, {}, Status::refused);
}

template <class Touched>
void Target::access(const wire::Request &request, const Touched &touched, ByteSpan rest) {
  if (request.kind == Kind::put) {
    require(rest.size() == touched.size());
    touched.scatter(rest.data());
  } else if (request.kind == Kind::get) {
    send_fetched(request, {touched.packed(fetched.data()), touched.size()});
  } else {
    update(request, touched, rest);
  }
}

// The answer comes last, since it also says that the update has been made.
template <class Touched>
void Target::update(const wire::Request &request, const Touched &touched, ByteSpan rest) {
  const std::size_t size = touched.size();
  const weft_arithmetic *arithmetic = window_.find_arithmetic(request.arithmetic);
  require(arithmetic != nullptr);
  const void *compare = request.kind == Kind::swap ? wire::take(rest, size).data() : nullptr;
  require(rest.size() == (arithmetic->apply != nullptr ? size : 0));

  if (request.kind != Kind::update) touched.gather(fetched.data());
  if (arithmetic->apply != nullptr) {
    std::byte *elements = touched.packed(updated.data());
    osc::modify(*arithmetic, elements, rest.data(), compare, size);
    if (elements == updated.data()) touched.scatter(elements);
  }
  if (request.kind != Kind::update) send_fetched(request, {fetched.data(), size});
}

// A dynamic window's key covers just one transfer. Any other window's key covers all its memory.
void Target::expose(int origin, wire::WindowKey key) {
  require(!keys_.contains(origin) &&
          (key.access == WEFT_ACCESS_READ || key.access == WEFT_ACCESS_WRITE));
  if (!attached_.contain(key.offset, key.size)) return answer(origin, {}, Status::refused);
  if (window_.kind != WEFT_WINDOW_DYNAMIC)
    key = {0, window_.sizes[window_.rank], WEFT_ACCESS_READ | WEFT_ACCESS_WRITE};
  Buffer memory = bytes(reinterpret_cast<void *>(base_ + key.offset), key.size);
  if (has_device_memory_ && weft_is_on_device(memory.base))
    memory.layout = weft_device_byte_layout();
  const weft_exposure exposure{memory, static_cast<unsigned>(key.access)};
  key.region = weft_expose(endpoint_to(origin), &exposure);
  keys_.emplace(origin, key);
  answer(origin, span_of(key));
}

void Target::conceal(int origin) {
  const auto key = keys_.extract(origin);
  if (key.empty()) return require(weft_tolerates_failures()); // See OperationQueue::give_up_key().
  weft_conceal(endpoint_to(origin), key.mapped().region.id);
}

weft_result Target::attach(void *base, std::size_t size) {
  has_device_memory_ |= weft_is_on_device(base);
  if (attached_.add(reinterpret_cast<std::uintptr_t>(base), size)) return WEFT_OK;
  return weft_because(WEFT_FAILED, "the %zu bytes at %p overlap memory that is attached already",
                      size, base);
}

weft_result Target::detach(const void *base) {
  const auto start = reinterpret_cast<std::uintptr_t>(base);
  const std::optional<std::uint64_t> size = attached_.remove(start);
  if (!size) return weft_because(WEFT_FAILED, "no memory is attached at %p", base);
  wait_for_keys([&](const wire::WindowKey &key) {
    return key.offset < start + *size && start < key.offset + key.size;
  });
  return WEFT_OK;
}

void Target::wait_for_keys(const std::function<bool(const wire::WindowKey &)> &is_chosen) {
  const auto is_awaited = [&](const auto &entry) { return is_chosen(entry.second); };
  wait_until([&] { return std::ranges::none_of(keys_, is_awaited); },
             [&](weft_need_visitor visit, void *context) {
               for (const auto &entry : keys_)
                 if (is_awaited(entry))
                   visit(context, {nullptr, window_.peers[entry.first], WEFT_DEED_ANSWER});
             });
}

void Target::fail() {
  is_broken_ = true;
  for (int origin = 0; origin < window_.size; ++origin)
    if (keys_.contains(origin) && weft_peer_has_failed(window_.peers[origin])) conceal(origin);
}

void Target::send_fetched(const wire::Request &request, ByteSpan data) {
  answer(request.origin, data, Status::done,
         WEFT_SEND_MAY_HOLD | (request.is_unhurried != 0 ? WEFT_SEND_UNHURRIED : 0));
}

// A handler may not wait, so an answer that finds no room is copied. The origin's limit on what it
// fetches at once bounds those copies.
void Target::answer(int origin, ByteSpan data, Status status, unsigned flags) {
  const bool was_out_of_range = !out_of_range_.empty() && out_of_range_.erase(origin) != 0;
  const wire::Answer head{window_.id, window_.rank, status, was_out_of_range};
  weft_endpoint *to = endpoint_to(origin);
  do {
    const ByteSpan piece =
        wire::take(data, std::min(data.size(), wire::room_at(*to) - sizeof head));
    weft_endpoint_post(to, wire::answer_handler, &head, sizeof head, piece.data(), piece.size(),
                       flags, held_bytes.level());
  } while (!data.empty());
}

} // namespace weft::osc_message
