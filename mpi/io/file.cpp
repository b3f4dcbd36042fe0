#include "mpi/io/file.hpp"

#include "framework/base/loader/loader.hpp"
#include "framework/progress/waiter.hpp"
#include "mpi/datatypes/named.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/io/open_files.hpp"

#include <cerrno>
#include <exception>
#include <system_error>

namespace weft::mpi {
namespace {

int class_of(int error_number) {
  switch (error_number) {
  case WEFT_IO_NOT_SAME: return MPI_ERR_NOT_SAME;
  case EOWNERDEAD: return MPIX_ERR_PROC_FAILED;
  case ENOENT: return MPI_ERR_NO_SUCH_FILE;
  case EEXIST: return MPI_ERR_FILE_EXISTS;
  case EISDIR:
  case ELOOP:
  case ENAMETOOLONG:
  case ENOTDIR: return MPI_ERR_BAD_FILE;
  case EACCES:
  case EPERM: return MPI_ERR_ACCESS;
  case ENOSPC: return MPI_ERR_NO_SPACE;
  case EDQUOT: return MPI_ERR_QUOTA;
  case EROFS: return MPI_ERR_READ_ONLY;
  case EBUSY:
  case ETXTBSY: return MPI_ERR_FILE_IN_USE;
  case ENOMEM: return MPI_ERR_NO_MEM;
  case ENOSYS:
  case EOPNOTSUPP:
  case ESPIPE: return MPI_ERR_UNSUPPORTED_OPERATION;
  default: return MPI_ERR_IO;
  }
}

unsigned component_mode(int mode) {
  const auto flag = [mode](int modes, unsigned flag) { return (mode & modes) != 0 ? flag : 0; };
  return flag(MPI_MODE_RDONLY | MPI_MODE_RDWR, WEFT_IO_READ) |
         flag(MPI_MODE_WRONLY | MPI_MODE_RDWR, WEFT_IO_WRITE) |
         flag(MPI_MODE_CREATE, WEFT_IO_CREATE) | flag(MPI_MODE_EXCL, WEFT_IO_EXCLUSIVE) |
         flag(MPI_MODE_DELETE_ON_CLOSE, WEFT_IO_DELETE_ON_CLOSE);
}

// The members' votes are combined by taking the greatest of each number.
struct Vote {
  Count value, complement;
  Count mistake; // An error class, and in the lower half the rank that has it.
};

Task count_votes(Team team, const Vote &own, Vote &all) {
  Datatype &number = named(MPI_INT64_T);
  const Reduction greatest = find<Op>(MPI_MAX)->bind(number);
  constexpr Count count = sizeof(Vote) / sizeof(Count);
  co_await team.allreduce(number.buffer(&own, count), number.buffer(&all, count), greatest);
}

} // namespace

weft_io io_component() {
  const auto open = loader::in_use("io");
  const loader::Component &component = open.empty() ? loader::open_best("io") : *open.front();
  const auto functions = component.interface<weft_io>();
  if (weft_tolerates_failures() && !functions.tolerates_failures)
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "the io component {} cannot tolerate failures; choose another with the io parameter, or "
         "leave out --with-ft",
         component.name);
  return functions;
}

Error io_failure(int error_number, std::string_view action, std::string_view name,
                 std::string_view place) {
  constexpr std::size_t most_shown = 200; // The cause must fit in MPI_MAX_ERROR_STRING too.
  const std::string_view shown = name.substr(name.size() - std::min(name.size(), most_shown));
  const std::string cause =
      error_number == WEFT_IO_NOT_SAME ? "the ranks have named different files"
      : error_number == EOWNERDEAD     ? "a process has failed, or its communicator is revoked"
                                       : std::generic_category().message(error_number);
  return {class_of(error_number), fmt::format("cannot {} \"{}{}\"{}: {}", action,
                                              shown == name ? "" : "...", shown, place, cause)};
}

File::File(Ref<Comm> comm, std::string name, int mode)
    : ErrorSource(kind, no_file().errhandler), view(std::make_shared<View>()),
      comm_(std::move(comm)), name_(std::move(name)), mode_(mode), io_(io_component()) {
  comm_->set_name("file " + name_);
}

void File::open(std::span<const weft_hint> hints) {
  Collectives &collectives = comm_->collectives();
  const weft_io_opening opening{.struct_size = sizeof opening,
                                .team = &collectives.team(),
                                .tag = collectives.reserve_lasting_tag(),
                                .mode = component_mode(mode_),
                                .name = name_.c_str(),
                                .hints = hints.data(),
                                .hint_count = hints.size()};
  const weft_io_error error = io_.open(&opening, &opened_);
  if (error.number == ENOENT && error.rank != 0)
    fail(MPI_ERR_NO_SUCH_FILE, "{}; all ranks must name one file, which every host can reach",
         failure(error, "open").what());
  check(error, "open");
  note_opened(*this);
}

void File::sync() {
  wait_for_transfers();
  check(io_.sync(opened()), "save the data of");
  require_no_lost_access();
}

void File::close() {
  wait_for_transfers();
  split.request = nullptr;
  note_closed(*this);
  check(io_.close(std::exchange(opened_, nullptr)), "close");
  require_no_lost_access();
}

void File::flush() {
  wait_for_transfers();
  if (io_.flush != nullptr) check(io_.flush(opened()), "save the data of");
  unreported.require_none();
}

// Fails if an access has failed unnoticed. A failed write is reported on all members, since it
// spoils the file, but a failed read only on its own.
void File::require_no_lost_access() {
  if ((mode_ & MPI_MODE_RDONLY) != 0) return unreported.require_none();
  succeed_together("never waited for an access that has failed, to",
                   [this] { unreported.require_none(); });
}

weft_file *File::opened() const {
  if (!is_open()) fail(MPI_ERR_FILE, "\"{}\" has been closed", name_);
  return opened_;
}

Error File::failure(weft_io_error error, std::string_view action) const {
  return io_failure(error.number, action, name_,
                    error.rank == comm_->rank() ? "" : fmt::format(" on rank {}", error.rank));
}

void File::require_readable() const {
  if ((mode_ & MPI_MODE_WRONLY) != 0)
    fail(MPI_ERR_ACCESS, "\"{}\" was opened with MPI_MODE_WRONLY", name_);
}

void File::require_writable() const {
  if ((mode_ & MPI_MODE_RDONLY) != 0)
    fail(MPI_ERR_READ_ONLY, "\"{}\" was opened with MPI_MODE_RDONLY", name_);
}

void File::require_random_access() const {
  if ((mode_ & MPI_MODE_SEQUENTIAL) != 0)
    fail(MPI_ERR_UNSUPPORTED_OPERATION,
         "\"{}\" was opened with MPI_MODE_SEQUENTIAL, which allows only reading and writing at "
         "the shared pointer",
         name_);
}

// Runs `work`, and fails on all members if it fails on any. Returns whether all got the same value.
bool File::vote(const char *did, const std::function<Count()> &work) {
  Count value = 0;
  int code = MPI_SUCCESS;
  std::exception_ptr mistake;
  try {
    value = work();
  } catch (const std::exception &error) {
    const auto *known = dynamic_cast<const Error *>(&error);
    code = known != nullptr ? known->code() : MPI_ERR_OTHER;
    mistake = std::current_exception();
  }
  constexpr Count half = Count{1} << 32U;
  const Vote own{value, ~value, mistake ? code * half + comm_->rank() : 0};
  Vote all{};
  wait_for(count_votes(comm_->collectives().reserve(), own, all));
  if (mistake) std::rethrow_exception(mistake);
  if (all.mistake != 0)
    fail(static_cast<int>(all.mistake / half), "rank {} {} \"{}\"", all.mistake % half, did, name_);
  return all.value == ~all.complement;
}

void File::agree_on(const char *what, const std::function<Count()> &checks) {
  if (!vote("passed a bad argument for", checks))
    fail(MPI_ERR_NOT_SAME, "{} is not the same on all ranks of \"{}\"", what, name_);
}

void File::succeed_together(const char *did, const std::function<void()> &work) {
  vote(did, [&work] {
    work();
    return 0;
  });
}

Count File::advance_shared_pointer(Count etypes) {
  Count before = 0;
  check(io_.add_to_shared(opened(), etypes, &before), "reach the shared pointer of");
  return before;
}

Count File::settled_shared_pointer() {
  wait_at_barrier(comm_->collectives().reserve());
  return advance_shared_pointer(0);
}

void File::set_shared_pointer(const std::function<Count()> &offset) {
  succeed_together("could not move the shared pointer of", [&] {
    if (comm_->rank() == 0) advance_shared_pointer(offset() - advance_shared_pointer(0));
  });
}

void File::wait_for_transfers() {
  progress::Waiter([this] { return pending_transfers.empty(); },
                   [this](weft_need_visitor visit, void *context) {
                     for (Request *transfer : pending_transfers) transfer->needs(visit, context);
                   })
      .wait();
}

} // namespace weft::mpi
