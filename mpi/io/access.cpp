// Reading and writing: where an access begins, and how the program learns of its end.
#include "framework/progress/lock.hpp"
#include "framework/progress/waiter.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/io/api.hpp"
#include "mpi/io/transfer.hpp"

#include <numeric>

namespace weft::mpi {
namespace {

// Moves the shared pointer past the data of all ranks, and returns where this one's begin.
Count offset_in_rank_order(File &file, Count etypes) {
  const Team team = file.comm().collectives().reserve();
  const std::vector<Count> amounts = gather_from_all(team, etypes);

  Count start = 0;
  if (team.rank() == 0)
    start = file.advance_shared_pointer(std::reduce(amounts.begin(), amounts.end()));
  wait_for(
      [](Team team, Buffer data) -> Task { co_await team.bcast(data, 0); }(team, bytes_of(start)));
  return std::reduce(amounts.begin(), amounts.begin() + team.rank(), start);
}

// Starts an access. The file pointer moves at once and by the whole amount, even if a read then
// meets the end of the file.
Ref<FileTransfer> launch(File &file, Access access, Count offset, const Data &data, bool waits) {
  Ref<FileTransfer> transfer = make<FileTransfer>(file, access, data);
  if (access.pointer == Access::Pointer::individual) offset = file.pointer;
  if (access.pointer == Access::Pointer::shared)
    offset = access.collective ? offset_in_rank_order(file, transfer->etypes())
                               : file.advance_shared_pointer(transfer->etypes());
  transfer->aim_at(offset);
  if (access.pointer == Access::Pointer::individual) file.pointer = offset + transfer->etypes();
  transfer->run(waits);
  return transfer;
}

} // namespace

void access_file(File &file, Access access, Count offset, const Data &data, MPI_Status *status) {
  constexpr std::size_t longest_flag = 4096;
  if (!access.writes && !access.collective && weft_buffer_size(&data.buffer) <= longest_flag)
    file.make_progress_now_and_then();
  launch(file, access, offset, data, true)->report(status);
}

Ref<Request> start_access(File &file, Access access, Count offset, const Data &data) {
  return launch(file, access, offset, data, false);
}

void join_without_data(File &file, Access access, bool waits) try {
  Datatype &byte = named(MPI_BYTE);
  launch(file, access, 0, {byte.buffer(nullptr, 0), byte}, waits)->disregard_failure();
} catch (const Error &) { // NOLINT(bugprone-empty-catch)
  // The file's mode forbids the access, so no other rank has begun it either.
}

void refuse_current(const void *handle, void (*refuse)(File &, const Error &)) noexcept try {
  const progress::Locked lock("a collective file access");
  File *file = running ? find<File>(handle) : nullptr;
  try {
    throw;
  } catch (const Error &mistake) {
    if (file != nullptr) refuse(*file, mistake);
  }
} catch (
    const std::exception &) { // NOLINT(bugprone-empty-catch): the caller raises the first error.
}

void begin_split_access(File &file, Access access, Count offset, const Data &data) {
  if (file.split.request) {
    join_without_data(file, access, false);
    fail(MPI_ERR_IO, "\"{}\" has a split collective that has not been ended", file.name());
  }
  file.split = {access, start_access(file, access, offset, data)};
}

void end_split_access(File &file, Access access, MPI_Status *status) {
  if (!file.split.request || file.split.access != access)
    fail(MPI_ERR_IO, "\"{}\" has no split collective of this kind that has begun", file.name());
  const Ref<Request> request = std::move(file.split.request);
  progress::Waiter([&] { return !request->pending(); },
                   [&](weft_need_visitor visit, void *context) { request->needs(visit, context); })
      .wait();
  request->report(status);
}

} // namespace weft::mpi
