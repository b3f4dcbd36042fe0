// The making and freeing of windows, and the memory of dynamic ones.
#include "mpi/communicators/creation.hpp"

#include "framework/base/loader/loader.hpp"
#include "mpi/collectives/late_components.hpp"
#include "mpi/one_sided/api.hpp"

namespace weft::mpi {
namespace {

// What each member tells the others when a window is made. Every member then checks the arguments
// of all, so that one member's mistake leaves nobody waiting.
struct Proposal {
  Count size, disp_unit;
  std::uint64_t alignment;
  std::uint64_t components; // Their fingerprint.
  std::uint32_t noncontiguous, lacks_memory;
  std::uint64_t is_on_device;
};

void check(const Proposal &proposal, std::size_t rank) {
  if (proposal.size < 0)
    fail(MPI_ERR_SIZE, "size is negative ({}) on rank {}", proposal.size, rank);
  if (proposal.disp_unit <= 0)
    fail(MPI_ERR_DISP, "disp_unit is {} on rank {}, but must be positive", proposal.disp_unit,
         rank);
  if (proposal.lacks_memory != 0)
    fail(MPI_ERR_BASE, "base is null on rank {}, but size is {}", rank, proposal.size);
}

Ref<Win> make_window(int flavor, void *base, Count size, Count disp_unit, Info *info, Comm &comm) {
  if (comm.is_inter()) fail(MPI_ERR_COMM, "comm is an intercommunicator, which can have no window");
  WinHints hints(info);
  const LateComponents components("osc", [] { loader::open_all("osc"); });
  const Proposal own{.size = size,
                     .disp_unit = disp_unit,
                     .alignment = hints.alignment,
                     .components = components.fingerprint(),
                     .noncontiguous = hints.noncontiguous,
                     .lacks_memory = flavor == MPI_WIN_FLAVOR_CREATE && !base && size > 0,
                     .is_on_device =
                         located_bytes(base, base != nullptr ? size : 0).layout->on_device};
  const Ref<Comm> own_comm = make_child(comm, draw_ids(comm), comm.group());
  revoke_with(comm, *own_comm);
  const std::vector<Proposal> proposals = gather_from_all(comm.collectives().reserve(), own);

  std::vector<Win::Member> members;
  std::vector<std::uint64_t> fingerprints;
  for (const Proposal &proposal : proposals) {
    check(proposal, members.size());
    fingerprints.push_back(proposal.components);
    members.push_back({proposal.size, proposal.disp_unit});
    hints.alignment = std::max(hints.alignment, proposal.alignment);
    hints.noncontiguous &= proposal.noncontiguous != 0;
  }
  components.require_same(comm, fingerprints);
  own_comm->memory_assertion.update(info);
  Ref<Win> win = make<Win>(own_comm, flavor, std::move(members), hints);
  win->open(base, std::ranges::any_of(proposals, &Proposal::is_on_device));
  return win;
}

AllocatedWin allocate(int flavor, Count size, Count disp_unit, Info *info, Comm &comm) {
  const Ref<Win> win = make_window(flavor, nullptr, size, disp_unit, info, comm);
  return {win->base_of(comm.rank()), win};
}

void require_dynamic(const Win &win) {
  if (win.flavor() != MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "win is not from MPI_Win_create_dynamic");
}

} // namespace

Ref<Win> win_create(void *base, Count size, Count disp_unit, Info *info, Comm &comm) {
  return make_window(MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info, comm);
}

AllocatedWin win_allocate(Count size, Count disp_unit, Info *info, Comm &comm) {
  return allocate(MPI_WIN_FLAVOR_ALLOCATE, size, disp_unit, info, comm);
}

AllocatedWin win_allocate_shared(Count size, Count disp_unit, Info *info, Comm &comm) {
  return allocate(MPI_WIN_FLAVOR_SHARED, size, disp_unit, info, comm);
}

Ref<Win> win_create_dynamic(Info *info, Comm &comm) {
  return make_window(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm);
}

void win_attach(Win &win, void *base, Count size) {
  require_dynamic(win);
  if (not_negative(size, "size", MPI_ERR_SIZE) > 0) not_null(base, "base", MPI_ERR_BASE);
  win.note_memory(located_bytes(base, size));
  if (win.attach(base, size) != WEFT_OK) fail(MPI_ERR_RMA_ATTACH, "{}", weft_last_error());
}

void win_detach(Win &win, const void *base) {
  require_dynamic(win);
  if (win.detach(base) != WEFT_OK) fail(MPI_ERR_BASE, "{}", weft_last_error());
}

void win_free(Win &win) {
  if (!win.is_broken()) {
    if (win.epoch.kind != Win::Epoch::Kind::fence) win.require_no_epoch();
    win.require_unposted();
  }
  win.attributes.clear(win);
  win.close();
  win.raise_device_failure();
}

} // namespace weft::mpi
