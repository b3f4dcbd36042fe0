#include "mpi/communicators/comm.hpp"

#include "framework/job/instance.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/context_uses.hpp"
#include "mpi/communicators/cross_job_tree.hpp"
#include "mpi/point_to_point/api.hpp"
#include "mpi/point_to_point/buffered.hpp"
#include "mpi/point_to_point/request.hpp"

#include <weft/failures.h>
#include <weft/params.hpp>
#include <weft/peers.h>

namespace weft::mpi {
namespace {

const Param<bool> check_unreceived{"mpi_check_unreceived", false,
                                   "Make MPI_Comm_free fail if a message has arrived on the "
                                   "communicator that no receive has matched."};

void refuse_unreceived_message(Comm &comm) {
  // Failures and revoking leave messages behind that the program cannot receive.
  if (!comm.is_open() || weft_tolerates_failures() || weft_context_fate(comm.context()) != WEFT_OK)
    return;
  if (MPI_Status status; iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status))
    fail(MPI_ERR_OTHER,
         "a message from rank {} with tag {} has not been received; receive it first",
         status.MPI_SOURCE, status.MPI_TAG);
}

Ref<Comm> &bootstrap_comm = *new Ref<Comm>;
Ref<Comm> &parent_comm = *new Ref<Comm>;

// The two steps of freeing a communicator.
void delete_attributes(Comm &comm) {
  if (comm.is_predefined()) fail(MPI_ERR_COMM, "comm is predefined, and cannot be freed");
  comm.attributes.clear(comm);
}
void detach(Comm &comm) {
  release_send_buffer(comm);
  if (&comm == parent_comm.get()) parent_comm = nullptr;
}

} // namespace

static_assert(static_cast<unsigned>(ContextRole::collectives) + Collectives::context_id_count <=
              static_cast<unsigned>(ContextRole::bridge));

Comm *Comm::newest_ = nullptr;

Comm::Comm(Ref<Group> local, Ref<Group> remote, Ref<Errhandler> errhandler)
    : ErrorSource(kind, std::move(errhandler)), local_(std::move(local)),
      remote_(std::move(remote)), rank_(local_->rank()), size_(local_->size()),
      older_(std::exchange(newest_, this)) {
  if (older_ != nullptr) older_->newer_ = this;
}

Comm::~Comm() {
  forget_failures(*this);
  if (cross_job_tree_) CrossJobTree::disconnect_in_background(std::move(cross_job_tree_));
  forget_name(ids_);
  (newer_ != nullptr ? newer_->older_ : newest_) = older_;
  if (older_ != nullptr) older_->newer_ = newer_;
}

void Comm::set_groups(Ref<Group> local, Ref<Group> remote) {
  local_ = std::move(local);
  remote_ = std::move(remote);
  rank_ = local_->rank();
  size_ = local_->size();
}

void Comm::open(const ContextIds &ids) {
  ids_ = ids;
  context_ = open_context(ContextRole::point_to_point);
  collectives_.emplace(ids_.id(ContextRole::collectives), local_->peers(), rank_,
                       is_inter() ? remote_->peers() : std::span<const weft_peer>());
  if (ids_.are_drawn()) link_jobs();
  catch_up_on_failures(*this);
}

void Comm::link_jobs() {
  std::vector<weft_peer> members(local_->peers().begin(), local_->peers().end());
  if (is_inter()) members.insert(members.end(), remote_->peers().begin(), remote_->peers().end());
  if (std::ranges::any_of(members, weft_peer_is_guest))
    cross_job_tree_ =
        std::make_unique<CrossJobTree>(ids_.id(ContextRole::cross_job_tree), std::move(members));
}

void Comm::disconnect() {
  const std::unique_ptr<CrossJobTree> tree = std::move(cross_job_tree_);
  if (tree && !weft_tolerates_failures()) return tree->disconnect();
  try {
    wait_at_barrier(collectives().reserve());
  } catch (const Poisoned &) {
    // Nothing more can pass through the communicator, which is all that the program has asked for.
  }
}

OwnedContext Comm::open_context(ContextRole role) const {
  const Group &group = addressed_group();
  return OwnedContext(
      instance::pml().open_context(ids_.id(role), group.peers().data(), group.size(), rank_));
}

void Comm::fail_unopened() {
  fail(MPI_ERR_COMM, "comm is not ready: wait for the request of MPI_Comm_idup first");
}

weft_context *Comm::on_demand(OwnedContext &context, ContextRole role) {
  require_open();
  if (!context) context = open_context(role);
  return context.get();
}

void Comm::set_name(std::string name) {
  name_ = std::move(name);
  if (!context_) return;
  remember_name(ids_, name_);
  context_->name = name_.empty() ? nullptr : name_.c_str();
  collectives_->set_name(context_->name);
}

void Comm::start_all() {
  status::interpret_contexts_with(use_of_context);
  start_observing_failures();
}

std::vector<Comm *> Comm::all_open() {
  std::vector<Comm *> all;
  for (Comm *comm = newest_; comm != nullptr; comm = comm->older_)
    if (comm->collectives_) all.push_back(comm);
  return all;
}

void Comm::end_all() {
  bootstrap_comm = parent_comm = nullptr;
  disconnect_from_guests([](const Comm &) { return true; });
  CrossJobTree::await_disconnects();
  // A communicator with a pending send outlives this call, but the coll components do not.
  for (Comm *comm = newest_; comm != nullptr; comm = comm->older_) comm->collectives_.reset();
}

void Comm::disconnect_from_guests(bool (*is_chosen)(const Comm &)) {
  for (Comm *comm = newest_; comm != nullptr; comm = comm->older_)
    if (comm->cross_job_tree_ && is_chosen(*comm))
      CrossJobTree::disconnect_in_background(std::move(comm->cross_job_tree_));
}

void Comm::start_predefined() {
  const auto predefine = [](MPI_Comm handle, const char *name, Ref<Group> group, Block block) {
    const Ref<Comm> comm = make<Comm>(std::move(group), nullptr, Errhandler::initial());
    comm->open(ContextIds(block));
    comm->set_name(name);
    comm->predefine(handle);
  };
  predefine(MPI_COMM_WORLD, "MPI_COMM_WORLD", Group::of_job(), Block::world);
  predefine(MPI_COMM_SELF, "MPI_COMM_SELF", Group::of({weft_self()}), mint_block());
}

void Comm::end_predefined() {
  self().withdraw();
  world().withdraw();
}

void Comm::set_parent(Ref<Comm> parent) {
  parent->set_name("MPI_COMM_PARENT");
  parent_comm = std::move(parent);
}

// However often the program asks for the parent, it has only one handle to free.
Ref<Comm> comm_get_parent() {
  if (parent_comm && parent_comm->has_handle()) parent_comm->drop_handle();
  return parent_comm;
}

Comm &Comm::bootstrap() {
  if (!bootstrap_comm) {
    bootstrap_comm = make<Comm>(Group::of_job(), nullptr, Errhandler::initial());
    bootstrap_comm->open(ContextIds(Block::bootstrap));
  }
  return *bootstrap_comm;
}

int comm_remote_size(Comm &comm) {
  require_inter(comm, "comm");
  return comm.addressed_size();
}

Ref<Group> comm_remote_group(Comm &comm) {
  require_inter(comm, "comm");
  return comm.addressed_group();
}

int comm_compare(Comm &comm1, Comm &comm2) {
  if (&comm1 == &comm2) return MPI_IDENT;
  if (comm1.is_inter() != comm2.is_inter()) return MPI_UNEQUAL;
  const int local = group_compare(comm1.group(), comm2.group());
  const int remote = group_compare(comm1.addressed_group(), comm2.addressed_group());
  if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) return MPI_UNEQUAL;
  return local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
}

void comm_free(Comm &comm) {
  delete_attributes(comm); // First, since a library's callback may receive its last messages.
  if (*check_unreceived) refuse_unreceived_message(comm);
  detach(comm);
}

void comm_disconnect(Comm &comm) {
  delete_attributes(comm);
  detach(comm);
  Request::wait_for_orphans([&comm](const Object *owner) { return owner == &comm; });
  comm.disconnect();
}

} // namespace weft::mpi
