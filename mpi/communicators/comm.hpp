#pragma once

#include "mpi/collectives/collectives.hpp"
#include "mpi/communicators/context_ids.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/environment/attributes.hpp"
#include "mpi/environment/errhandler.hpp"
#include "mpi/environment/memory_kinds.hpp"
#include "mpi/fault_tolerance/health.hpp"
#include "mpi/owned_context.hpp"

#include <bitset>
#include <memory>
#include <optional>
#include <string>

#pragma GCC visibility push(default)
namespace weft::mpi {

class CrossJobTree;
class SendBuffer;
struct Topology;

// A communicator: one group of processes, or two disjoint ones, with contexts that nothing else
// uses. Its groups and topology never change. Its contexts stay open for as long as anything refers
// to it, even a pending request. All but the point-to-point context open at their first use.
class Comm : public ErrorSource {
public:
  static constexpr Kind kind = Kind::comm;

  // `remote` is null except for an intercommunicator. No message can be sent before `open`.
  Comm(Ref<Group> local, Ref<Group> remote, Ref<Errhandler> errhandler);
  ~Comm() override;
  // For one whose members are not known at first. Only before `open`.
  void set_groups(Ref<Group> local, Ref<Group> remote);
  void open(const ContextIds &ids);

  // Communicators exist between these two calls. The second waits for connected jobs.
  static void start_all();
  static void end_all();
  static std::vector<Comm *> all_open();
  // Starts to disconnect the chosen communicators from other jobs. CrossJobTree::await_disconnects
  // waits for that.
  static void disconnect_from_guests(bool (*is_chosen)(const Comm &));
  // MPI_Init and MPI_Finalize call these; `world` and `self` are valid in between.
  static void start_predefined();
  static void end_predefined();
  static Comm &world() { return *find<Comm>(MPI_COMM_WORLD); }
  static Comm &self() { return *find<Comm>(MPI_COMM_SELF); }
  // Keeps a spawned job's parent for MPI_Comm_get_parent, until the program frees it.
  static void set_parent(Ref<Comm> parent);
  // An internal communicator of the whole job, on which those without a parent are made. It opens
  // at its first use.
  static Comm &bootstrap();

  bool is_open() const { return static_cast<bool>(context_); }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_inter() const { return static_cast<bool>(remote_); }
  bool spans_jobs() const { return cross_job_tree_ != nullptr; }
  Group &group() const { return *local_; }

  // The group that the rank of a message refers to: the remote group if there is one.
  Group &addressed_group() const { return is_inter() ? *remote_ : *local_; }
  int addressed_size() const { return addressed_group().size(); }

  // For point-to-point messages. Its peers and size are those of the addressed group.
  weft_context *context() const {
    require_open();
    return context_.get();
  }
  // For the leaders in MPI_Intercomm_create, whose messages no receive of the program may take.
  weft_context *bridge() { return on_demand(bridge_, ContextRole::bridge); }
  // For partitioned transfers: how each sender will cut its data, and the pieces.
  weft_context *partition_plans() {
    return on_demand(partition_plans_, ContextRole::partition_plans);
  }
  weft_context *partitions() { return on_demand(partitions_, ContextRole::partitions); }
  Collectives &collectives() {
    require_open();
    return *collectives_;
  }
  ContextIds &context_ids() {
    require_open();
    return ids_;
  }

  // Waits until all members have called this. The communicator then no longer ties jobs together.
  void disconnect();

  const std::string &name() const { return name_; }
  void set_name(std::string name);

  Attributes attributes;
  std::shared_ptr<const Topology> topology; // Null if it has none.
  std::shared_ptr<SendBuffer> send_buffer;  // Null unless one is attached.
  std::bitset<8> assertions;                // One bit for each "mpi_assert_" hint that is true.
  MemoryAssertion memory_assertion;
  Health health;

private:
  void require_open() const {
    if (!context_) fail_unopened();
  }
  [[noreturn, gnu::cold]] static void fail_unopened();
  void link_jobs();
  OwnedContext open_context(ContextRole role) const;
  weft_context *on_demand(OwnedContext &context, ContextRole role);

  // Contexts point into the groups and the name, so these come first and are destroyed last.
  Ref<Group> local_, remote_;
  std::string name_;
  int rank_, size_;
  OwnedContext context_, bridge_, partition_plans_, partitions_;
  std::optional<Collectives> collectives_;
  ContextIds ids_;
  std::unique_ptr<CrossJobTree> cross_job_tree_;

  // The head of a list of all communicators that are alive, which `end_all` walks.
  static Comm *newest_;
  Comm *newer_ = nullptr, *older_;
};

} // namespace weft::mpi
#pragma GCC visibility pop
