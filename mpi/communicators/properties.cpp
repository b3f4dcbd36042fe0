// What a program can attach to a communicator: a name, hints and attributes.
#include "framework/job/instance.hpp"
#include "mpi/communicators/api.hpp"
#include "mpi/environment/error_codes.hpp"
#include "mpi/environment/object_name.hpp"

#include <weft/peers.h>

#include <array>
#include <climits>

namespace weft::mpi {
namespace {

// Matching takes constant time without these promises, so they are only recorded.
constexpr std::array assertion_keys = {"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                       "mpi_assert_exact_length", "mpi_assert_allow_overtaking",
                                       "mpi_assert_strict_persistent_collective_ordering"};

std::optional<void *> pointer_to(const int &value) { return const_cast<int *>(&value); }

std::optional<void *> pointer_if_known(const int &value) {
  return value >= 0 ? pointer_to(value) : std::nullopt;
}

} // namespace

void comm_set_name(Comm &comm, std::string_view comm_name) {
  comm.set_name(object_name(comm_name));
}

void comm_set_info(Comm &comm, Info *info) {
  if (info == nullptr) return;
  comm.memory_assertion.update(info);
  for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit)
    if (const auto holds = info->get_boolean(assertion_keys[bit])) comm.assertions[bit] = *holds;
}

Ref<Info> comm_get_info(Comm &comm) {
  Ref<Info> info = make<Info>();
  for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit)
    info->set(assertion_keys[bit], comm.assertions[bit] ? "true" : "false");
  comm.memory_assertion.describe(*info, comm.group());
  return info;
}

int comm_create_keyval(AttributeCopy copy, AttributeDelete remove, void *extra_state) {
  return create_keyval(Kind::comm, copy, remove, extra_state);
}

void comm_free_keyval(int &keyval) { free_keyval(Kind::comm, keyval); }

void comm_set_attr(Comm &comm, int keyval, void *value) {
  comm.attributes.set(comm, keyval, value);
}

// The predefined attributes are on every communicator, since libraries look for them on their own.
std::optional<void *> comm_get_attr(Comm &comm, int keyval) {
  static constexpr int largest_tag = INT_MAX, nobody = MPI_PROC_NULL, everybody = MPI_ANY_SOURCE;
  static constexpr int yes = 1, no = 0;
  const weft_job &job = instance::job();
  switch (keyval) {
  case MPI_TAG_UB: return pointer_to(largest_tag);
  case MPI_HOST: return pointer_to(nobody);
  case MPI_IO: return pointer_to(everybody);
  case MPI_WTIME_IS_GLOBAL:
    return pointer_to(weft_local_count() == job.size && !comm.spans_jobs() ? yes : no);
  case MPI_APPNUM: return pointer_if_known(job.app_number);
  case MPI_UNIVERSE_SIZE: return pointer_if_known(job.universe_size);
  case MPI_LASTUSEDCODE: return pointer_to(last_used_class());
  case MPIX_FT: return pointer_to(weft_tolerates_failures() ? yes : no);
  default: return comm.attributes.get(comm, keyval);
  }
}

void comm_delete_attr(Comm &comm, int keyval) { comm.attributes.erase(comm, keyval); }

} // namespace weft::mpi
