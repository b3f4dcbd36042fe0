// osc-message: windows over any transport. Each target serves requests for its own memory, on the
// service thread if its program is outside MPI; long runs go by RDMA where the transport offers
// that.
#include "fence.hpp"

#include <weft/component.h>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/progress.hpp>
#include <weft/report.h>

#include <cstdlib>

namespace weft::osc_message {
namespace {

using Memory = std::unique_ptr<void, Deleter<std::free>>;

class Window {
public:
  Window(const weft_window &window, Memory memory)
      : window_(window), memory_(std::move(memory)), target(window), origin(window) {
    if (window_.size > 1) weft_stand_in_begin();
  }
  ~Window() {
    if (window_.size > 1) weft_stand_in_end();
  }
  Window(const Window &) = delete;
  Window &operator=(const Window &) = delete;

  std::uint64_t id() const { return window_.id; }
  weft_result fence(const Team &team) try {
    return osc_message::fence(window_, origin, target, team);
  } catch (const Poisoned &) {
    return WEFT_PEER_FAILED;
  }
  bool has_member(int rank, weft_peer peer) const {
    return rank >= 0 && rank < window_.size && window_.peers[rank] == peer;
  }

private:
  const weft_window &window_;
  Memory memory_; // Unless the program supplies it.

public:
  Target target;
  Origin origin;
};

// Never destroyed, since a program may use MPI while it exits.
auto &windows = *new std::unordered_map<std::uint64_t, Window>;
Window *latest_addressed = nullptr;

Window &window_of(void *state) { return *static_cast<Window *>(state); }

// No exception may cross the component's boundary, and a request cannot be dropped.
template <class Work> auto guarded(Work work) try {
  return work();
} catch (const std::bad_alloc &) {
  weft_fatal("rank %d is out of memory for one-sided operations", weft_peer_rank(weft_self()));
}

// Null for a window that this process has closed after a death, without waiting for the others.
Window *addressed(std::uint64_t id, int sender_rank, weft_peer sender) {
  if (latest_addressed == nullptr || latest_addressed->id() != id) [[unlikely]] {
    const auto found = windows.find(id);
    if (found == windows.end() && weft_tolerates_failures()) return nullptr;
    if (found == windows.end()) throw wire::Malformed();
    latest_addressed = &found->second;
  }
  if (!latest_addressed->has_member(sender_rank, sender)) throw wire::Malformed();
  return latest_addressed;
}

void on_request(weft_peer from, ByteSpan message) {
  const auto request = wire::take<wire::Request>(message);
  if (Window *window = addressed(request.window, request.origin, from))
    window->target.serve(request, message);
}

void on_answer(weft_peer from, ByteSpan message) {
  const auto answer = wire::take<wire::Answer>(message);
  if (Window *window = addressed(answer.window, answer.target, from))
    window->origin.on_answer(answer, message);
}

template <auto handle> weft_turn receive(weft_peer from, const void *bytes, std::size_t size) try {
  guarded([=] { handle(from, {static_cast<const std::byte *>(bytes), size}); });
  return WEFT_TURN_GOES_ON;
} catch (wire::Malformed) {
  weft_fatal("rank %d got a malformed one-sided message from rank %d; do both run the same version "
             "of Weft?",
             weft_peer_rank(weft_self()), weft_peer_rank(from));
}

weft_result open_window(const weft_window *window, weft_team * /*team*/, std::int32_t /*tag*/,
                        void **state) {
  if (window->kind == WEFT_WINDOW_SHARED) return weft_because(WEFT_DECLINED, "it shares no memory");
  Memory memory;
  if (window->kind == WEFT_WINDOW_ALLOCATED) {
    const std::size_t size = window->sizes[window->rank];
    void *&base = window->bases[window->rank];
    if (posix_memalign(&base, window->alignment, size) != 0)
      return weft_because(WEFT_FAILED, "size is %zu, which is more memory than is left", size);
    memory.reset(base);
  }
  *state = guarded(
      [&] { return &windows.try_emplace(window->id, *window, std::move(memory)).first->second; });
  return WEFT_OK;
}

// Where failures are tolerated, every member returns its keys. One that has learnt of a death waits
// for them, while another may be closing the window in good order.
void close_window(void *state) {
  Window &window = window_of(state);
  if (weft_tolerates_failures()) window.origin.give_up_keys();
  if (window.origin.is_broken()) window.target.wait_for_keys();
  latest_addressed = nullptr;
  windows.erase(window.id());
}

void fail_window(void *state) {
  guarded([=] { window_of(state).origin.fail(); });
  window_of(state).target.fail();
}

weft_result open() {
  weft_endpoint_handle(wire::request_handler, receive<on_request>, WEFT_HANDLE_ANYWHERE);
  weft_endpoint_handle(wire::answer_handler, receive<on_answer>, WEFT_HANDLE_ANYWHERE);
  return WEFT_OK;
}

void close() {
  latest_addressed = nullptr;
  windows.clear();
}

const weft_osc functions{
    .struct_size = sizeof(weft_osc),
    .open = open_window,
    .close = close_window,
    .start =
        [](void *state, const weft_rma *rma) {
          return guarded([=] { return window_of(state).origin.start(*rma); });
        },
    .flush =
        [](void *state, std::int32_t rank, bool locally) {
          return guarded([=] { return window_of(state).origin.flush(rank, locally); });
        },
    .lock = [](void *state, std::int32_t rank,
               bool exclusive) { guarded([=] { window_of(state).origin.lock(rank, exclusive); }); },
    .unlock =
        [](void *state, std::int32_t rank) {
          return guarded([=] { return window_of(state).origin.unlock(rank); });
        },
    .attach =
        [](void *state, void *base, std::size_t size) {
          return guarded([=] { return window_of(state).target.attach(base, size); });
        },
    .detach = [](void *state, const void *base) { return window_of(state).target.detach(base); },
    .flags = WEFT_OSC_BORROWS_LOCKS | WEFT_OSC_DEVICE_MEMORY,
    .fence =
        [](void *state, weft_team *team, std::int32_t tag) {
          return guarded(
              [=] { return window_of(state).fence(Team(*team, tag).ordered(WEFT_COLL_BLOCKING)); });
        },
    .fail = fail_window,
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "osc",
    .name = "message",
    .version = PACKAGE_VERSION,
    .summary = "Windows by active messages and RDMA, over any transport",
    .priority = 30,
    .interface = &functions,
    .declare = declare_all,
    .open = open,
    .close = close,
};

} // namespace
} // namespace weft::osc_message

WEFT_REPLACES("pt2pt,rdma,ucx");

const weft_component *weft_component_v1() { return &weft::osc_message::component; }
