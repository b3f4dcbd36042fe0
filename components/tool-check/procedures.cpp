#include "procedures.hpp"

#include <algorithm>
#include <unordered_map>

namespace weft::check {
namespace {

Procedure describe(std::string_view name) {
  using Sync = Procedure::Sync;
  name.remove_prefix(std::string_view("MPI_").size());
  if (name.ends_with("_c")) name.remove_suffix(2);
  const auto is = [name](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) != 0;
  };
  Procedure procedure{
      .keeps_requests = name.starts_with("Request_get"),
      .is_persistent = name.ends_with("_init"),
      .is_buffered = is({"Bsend", "Ibsend", "Bsend_init"}),
      .is_synchronous = is({"Ssend", "Issend", "Ssend_init"}),
      .waits = !name.starts_with("Test") && !name.starts_with("Request_") &&
               !is({"Waitany", "Waitsome"}),
      .probes = is({"Probe", "Iprobe", "Mprobe", "Improbe"}),
      .is_nonblocking_probe = is({"Iprobe", "Improbe"}),
      .is_on_partition = name.starts_with("Pready") || is({"Parrived"}),
      .is_of_file = name.starts_with("File"),
      .replaces = name.ends_with("_replace"),
      .shares_memory = is({"Win_allocate_shared"}),
      .returns_borrowed_object = name.starts_with("Type_create_f90") ||
                                 is({"Comm_get_parent", "File_get_view", "Type_get_value_index"}),
      .syncs_all_targets =
          name.ends_with("_all") || is({"Win_fence", "Win_start", "Win_complete", "Win_free"})};

  if (is({"Start", "Startall"})) procedure.on_requests = Procedure::OnRequests::starts;
  if (is({"Cancel"})) procedure.on_requests = Procedure::OnRequests::cancels;
  if (is({"Request_free"})) procedure.on_requests = Procedure::OnRequests::frees;

  if (is({"Put", "Rput"})) procedure.access = AccessKind::put;
  if (is({"Get", "Rget"})) procedure.access = AccessKind::get;
  if (is({"Accumulate", "Raccumulate", "Get_accumulate", "Rget_accumulate", "Fetch_and_op",
          "Compare_and_swap"}))
    procedure.access = AccessKind::accumulate;

  if (is({"Win_fence"})) procedure.sync = Sync::fence;
  if (is({"Win_start"})) procedure.sync = Sync::start;
  if (name.starts_with("Win_lock")) procedure.sync = Sync::lock;
  if (name.starts_with("Win_unlock") || is({"Win_complete", "Win_free"}))
    procedure.sync = Sync::unlock;
  if (name.starts_with("Win_flush")) procedure.sync = Sync::flush;
  return procedure;
}

} // namespace

const Procedure &procedure_named(const char *name) {
  static auto &known = *new std::unordered_map<const char *, Procedure>;
  const auto found = known.find(name);
  return found != known.end() ? found->second : known[name] = describe(name);
}

} // namespace weft::check
