// What concerns a file as a whole: its life, size, view, hints and consistency.
#include "mpi/collectives/late_components.hpp"
#include "mpi/communicators/checks.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/datatypes/derived.hpp"
#include "mpi/io/api.hpp"
#include "mpi/io/file_types.hpp"

#include <bit>

namespace weft::mpi {
namespace {

int checked_mode(int mode) {
  constexpr unsigned directions = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR;
  constexpr unsigned known = directions | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_APPEND |
                             MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL;
  const auto has = [mode](unsigned flags) { return (mode & flags) != 0; };
  if (has(~known)) fail(MPI_ERR_AMODE, "amode is {}, which has bits that are no file's mode", mode);
  if (!std::has_single_bit(mode & directions))
    fail(MPI_ERR_AMODE, "amode needs one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  if (has(MPI_MODE_RDONLY) && has(MPI_MODE_CREATE | MPI_MODE_EXCL))
    fail(MPI_ERR_AMODE, "amode joins MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL");
  if (has(MPI_MODE_RDWR) && has(MPI_MODE_SEQUENTIAL))
    fail(MPI_ERR_AMODE, "amode joins MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL");
  return mode;
}

// The hints point into `info`.
std::vector<weft_hint> hints_of(const Info *info) {
  std::vector<weft_hint> hints;
  if (info != nullptr)
    for (const auto &[key, value] : info->entries()) hints.push_back({key.c_str(), value.c_str()});
  return hints;
}

// No rank may append before all have seen the size.
void move_pointers_to_end(File &file) try {
  file.succeed_together("could not find the size of", [&] { file.pointer = file_get_size(file); });
  file.set_shared_pointer([&] { return file.pointer; });
} catch (const Error &) {
  file.close();
  throw;
}

Ref<File> unopened_file(Comm &comm, const char *name, int mode) {
  require_intra(comm, "comm");
  const LateComponents components("io", [] { io_component(); });
  components.require_same(comm,
                          gather_from_all(comm.collectives().reserve(), components.fingerprint()));
  return make<File>(make_child(comm, draw_ids(comm), comm.group()), name, mode);
}

bool is_sequential(const File &file) { return (file.mode() & MPI_MODE_SEQUENTIAL) != 0; }

// Collective. `make_view` gets the shared pointer if the file is sequential, and returns a hash of
// the datarep, on which all ranks must agree.
void agree_on_view(File &file, const std::function<Count(Count)> &make_view) {
  file.wait_for_transfers();
  file.agree_on("datarep",
                [&] { return make_view(is_sequential(file) ? file.settled_shared_pointer() : 0); });
}

void agree_on_size(File &file, Count size) {
  file.wait_for_transfers();
  file.agree_on("size", [&] {
    file.require_writable();
    file.require_random_access();
    return not_negative(size, "size", MPI_ERR_ARG);
  });
}

} // namespace

Ref<File> file_open(Comm &comm, const char *name, int mode, Info *info) {
  const Ref<File> file = unopened_file(comm, name, mode);
  revoke_with(comm, file->comm());
  file->agree_on("amode", [mode] { return checked_mode(mode); });
  file->open(hints_of(info));
  file->comm().memory_assertion.update(info);
  if ((mode & MPI_MODE_APPEND) != 0) move_pointers_to_end(*file);
  return file;
}

void refuse_open(Comm &comm, const Error &mistake) {
  unopened_file(comm, "", 0)->agree_on("amode", [&]() -> Count { throw Error(mistake); });
}

// After a close that failed, the program still has a handle to free.
void file_close(File &file) {
  if (file.is_open()) file.close();
}

void file_delete(const char *name, Info * /*info*/) {
  if (const weft_io_error error = io_component().remove(name); error.number != 0)
    throw io_failure(error.number, "delete", name);
}

void file_set_size(File &file, Count size) {
  agree_on_size(file, size);
  file.check(file.io().resize(file.opened(), size), "resize");
}

void file_preallocate(File &file, Count size) {
  agree_on_size(file, size);
  file.check(file.io().reserve(file.opened(), size), "allocate storage for");
}

Count file_get_size(File &file) {
  file.make_progress_now_and_then();
  Count size = 0;
  file.check(file.io().get_size(file.opened(), &size), "find the size of");
  return size;
}

void file_set_view(File &file, Count displacement, Datatype &etype, Datatype &filetype,
                   std::string_view representation, Info *info) {
  const bool sequential = is_sequential(file);
  std::shared_ptr<const View> view;
  agree_on_view(file, [&](Count current) {
    if (sequential != (displacement == MPI_DISPLACEMENT_CURRENT))
      fail(MPI_ERR_ARG, "disp must be MPI_DISPLACEMENT_CURRENT if, and only if, the file was "
                        "opened with MPI_MODE_SEQUENTIAL");
    view = std::make_shared<View>(sequential ? file.view->displacement_of(current) : displacement,
                                  etype, filetype, Representation::named(representation));
    if ((file.mode() & MPI_MODE_RDONLY) == 0) view->require_no_overlap();
    return static_cast<Count>(std::hash<std::string_view>()(representation));
  });
  file.view = std::move(view);
  file.pointer = 0;
  file_set_info(file, info);
  file.set_shared_pointer([] { return 0; });
}

void refuse_view(File &file, const Error &mistake) {
  agree_on_view(file, [&](Count) -> Count { throw Error(mistake); });
}

ViewArguments file_get_view(File &file) {
  const View &view = *file.view;
  return {view.displacement(), handed_out(view.etype()), handed_out(view.filetype()),
          view.representation().name()};
}

Count file_get_type_extent(File &file, Datatype &type) {
  return as_in_file(type, file.view->representation())->extent();
}

void file_set_info(File &file, Info *info) {
  file.comm().memory_assertion.update(info);
  const std::vector<weft_hint> hints = hints_of(info);
  file.io().set_hints(file.opened(), hints.data(), hints.size());
}

Ref<Info> file_get_info(File &file) {
  Ref<Info> info = make<Info>();
  if (file.name().size() < MPI_MAX_INFO_VAL) info->set("filename", file.name());
  file.comm().memory_assertion.describe(*info, file.comm().group());
  file.io().get_hints(
      file.opened(),
      [](void *all, weft_hint hint) { static_cast<Info *>(all)->set(hint.key, hint.value); },
      info.get());
  return info;
}

void file_set_atomicity(File &file, bool atomic) {
  file.wait_for_transfers();
  file.agree_on("flag", [atomic] { return atomic ? 1 : 0; });
  file.atomic = atomic;
}

void file_sync(File &file) { file.sync(); }

} // namespace weft::mpi
