// osc-sm: a window whose members share a host is one segment, which all of them map. An access is
// complete when its call returns, and the target takes no part.
#include "access.hpp"
#include "locks.hpp"

#include <weft/coll.hpp>
#include <weft/component.h>
#include <weft/endpoint.h>
#include <weft/params.hpp>
#include <weft/peers.h>
#include <weft/progress.hpp>

#include <sys/sysinfo.h>
#include <unistd.h>

#include <memory>
#include <vector>

namespace weft::osc_sm {
namespace {

using Segment = std::unique_ptr<weft_segment, Deleter<weft_segment_release>>;

struct Window {
  void *const *bases;
  int size;
  Locks locks;
  Segment segment;
};

Window &window_of(void *state) { return *static_cast<Window *>(state); }

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

// The limit for a window. A larger segment could be made, and would fail only when it is touched.
std::uint64_t memory_of_host() {
  struct sysinfo host {};
  sysinfo(&host);
  return (std::uint64_t{host.totalram} + host.totalswap) * host.mem_unit;
}

// Returns the offset of each rank's memory, after the locks, and then the total size; or nothing if
// the host cannot hold that. Ranks get separate pages, so that each one's can lie near its core.
std::vector<std::size_t> lay_out(const weft_window &window) {
  const std::uint64_t limit = memory_of_host();
  std::vector<std::size_t> offsets{Locks::size(window.size)};
  for (int rank = 0; rank < window.size; ++rank) {
    std::size_t &start = offsets.back();
    if (rank == 0 || !window.contiguous) start = (start + page_size() - 1) & -page_size();
    if (start + window.sizes[rank] > limit) return {};
    offsets.push_back(start + window.sizes[rank]);
  }
  return offsets;
}

struct Vote {
  std::uint64_t segment_id;
  std::uint64_t in_favour;
};

Task allgather(Team team, Buffer from, Buffer to) { co_await team.allgather(from, to); }

// Returns rank 0's segment, and whether all are in favour.
Vote exchange_votes(const Team &team, Vote own) {
  std::vector<Vote> votes(team.size());
  wait_for(allgather(team, bytes_of(own), bytes_of(votes.front())));
  return {votes.front().segment_id, std::ranges::all_of(votes, &Vote::in_favour)};
}

weft_result check_suitable(const weft_window &window, const Team &team) {
  if (window.kind == WEFT_WINDOW_GIVEN || window.kind == WEFT_WINDOW_DYNAMIC)
    return weft_because(WEFT_DECLINED, "the memory is the program's own");
  for (int rank = 0; rank < team.size(); ++rank)
    if (!weft_peer_is_local(team.peer(rank)))
      return weft_because(WEFT_DECLINED, "the ranks are on several hosts");
  if (window.kind == WEFT_WINDOW_ALLOCATED && window.alignment > page_size())
    return weft_because(WEFT_DECLINED, "it aligns only to pages");
  return WEFT_OK;
}

weft_result open(const weft_window *window, weft_team *members, std::int32_t tag,
                 void **state) try {
  const Team team(*members, tag);
  if (check_suitable(*window, team) != WEFT_OK) return WEFT_DECLINED;
  const std::vector<std::size_t> offsets = lay_out(*window);
  if (offsets.empty())
    return weft_because(WEFT_FAILED, "the window is larger than this host's %llu MiB of memory",
                        static_cast<unsigned long long>(memory_of_host() >> 20U));

  // A program that asks for a shared window gets one, whatever carries its messages.
  const bool willing =
      window->kind == WEFT_WINDOW_SHARED || weft_may_share_memory(team.peer(team.ahead(1)));
  Segment segment(willing && team.rank() == 0 ? weft_segment_create(offsets.back()) : nullptr);
  const Vote first = exchange_votes(team, {segment ? segment->id : 0, willing});
  if (!first.in_favour)
    return weft_because(WEFT_DECLINED, "the ranks' messages do not go through shared memory");
  if (!segment && first.segment_id != 0) {
    segment.reset(weft_segment_attach(team.peer(0), first.segment_id, nullptr));
    wait_for_answer(team.peer(0), [&] { return segment->result != WEFT_PENDING; });
  }
  if (!exchange_votes(team, {0, segment && segment->result == WEFT_OK}).in_favour)
    return weft_because(WEFT_FAILED,
                        "not every rank can map the window's %zu bytes of shared memory; see "
                        "ulimit -v, -n and -f",
                        offsets.back());
  weft_segment_seal(segment.get());

  auto *memory = static_cast<std::byte *>(segment->base);
  for (int rank = 0; rank < team.size(); ++rank)
    if (window->contiguous || window->sizes[rank] != 0)
      window->bases[rank] = memory + offsets[rank];
  *state = new Window{window->bases, team.size(), {*window, memory}, std::move(segment)};
  return WEFT_OK;
} catch (const std::exception &error) {
  return weft_because(WEFT_FAILED, "%s", error.what());
}

weft_result start(void *state, const weft_rma *rma) try {
  const Window &window = window_of(state);
  access(*rma, window.bases[rma->rank], window.locks.update_lock(rma->rank));
  return WEFT_OK;
} catch (const Poisoned &) {
  return WEFT_PEER_FAILED;
}

weft_result flush(void * /*state*/, std::int32_t /*rank*/, bool locally) {
  weft_rma_fence(locally);
  return WEFT_OK;
}

void lock(void *state, std::int32_t rank, bool exclusive) {
  Locks &locks = window_of(state).locks;
  if (rank == WEFT_ALL_RANKS)
    locks.acquire_all();
  else
    locks.acquire(rank, exclusive);
}

weft_result unlock(void *state, std::int32_t rank) {
  Window &window = window_of(state);
  if (rank == WEFT_ALL_RANKS)
    for (int each = 0; each < window.size; ++each) window.locks.release(each);
  else
    window.locks.release(rank);
  return flush(state, rank, false);
}

const weft_osc functions{
    .struct_size = sizeof(weft_osc),
    .open = open,
    .close = [](void *state) { delete &window_of(state); },
    .start = start,
    .flush = flush,
    .lock = lock,
    .unlock = unlock,
    .allows_direct_copies = true,
    .fail = [](void *state) { window_of(state).locks.fail(); },
    .update_flag =
        [](void *state, std::int32_t rank) {
          return window_of(state).locks.update_lock(rank).mutex.flag();
        },
};

const weft_component component{
    .struct_size = sizeof(weft_component),
    .kind = "osc",
    .name = "sm",
    .version = PACKAGE_VERSION,
    .summary = "Windows in shared memory, within one host",
    .priority = 80,
    .interface = &functions,
    .declare = declare_all,
};

} // namespace
} // namespace weft::osc_sm

const weft_component *weft_component_v1() { return &weft::osc_sm::component; }
