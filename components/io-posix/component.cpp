// Files through the POSIX calls, on any file system that the hosts have mounted.
#include "transfer.hpp"
#include "work_buffer.hpp"

#include <weft/component.h>
#include <weft/params.hpp>
#include <weft/report.h>

#include <unistd.h>

#include <system_error>

namespace weft::posix {
namespace {

Counter bytes_read{"bytes_read", "Data that this rank's calls have read.", WEFT_COUNTS_BYTES};
Counter bytes_written{"bytes_written", "Data that this rank's calls have written.",
                      WEFT_COUNTS_BYTES};

File &as_file(weft_file *file) { return *static_cast<File *>(file); }

// No exception may leave the component.
template <class Work> weft_io_error guarded(int rank, Work work) try {
  return work();
} catch (const std::bad_alloc &) {
  return {ENOMEM, rank};
} catch (const Poisoned &) {
  return {EOWNERDEAD, rank};
} catch (const std::system_error &error) {
  return {error.code().value(), rank};
} catch (const std::exception &error) {
  weft_warn("a collective call on a file failed: %s", error.what());
  return {EIO, rank};
}

template <auto Member, class... Arguments>
weft_io_error on_file(weft_file *file, Arguments... arguments) {
  return guarded(as_file(file).team().rank, [&] { return (as_file(file).*Member)(arguments...); });
}

weft_io_error open_file(const weft_io_opening *opening, weft_file **opened) {
  return guarded(opening->team->rank, [&] {
    auto file = std::make_unique<File>(*opening);
    const weft_io_error error = file->open();
    if (error.number == 0) *opened = file.release();
    return error;
  });
}

weft_io_error close_file(weft_file *file) {
  const std::unique_ptr<File> owned(&as_file(file));
  WorkBuffer::free_spares();
  return on_file<&File::close>(file);
}

weft_io_error remove_file(const char *name) {
  struct Removal {
    const char *path;
    int error;
  } removal{path_in(name).data(), 0};
  weft_outside(
      [](void *context) {
        auto &[path, error] = *static_cast<Removal *>(context);
        if (unlink(path) != 0) error = errno;
      },
      &removal);
  return {removal.error, 0};
}

Task carry_out(weft_io_transfer &transfer, BlockingCaller *caller) {
  if (transfer.collective && file_of(transfer).team().size > 1)
    return transfer_collectively(transfer, caller);
  return transfer_independently(transfer, caller);
}

void count(const weft_io_transfer &ended) {
  (ended.writes ? bytes_written : bytes_read) += ended.moved;
}

Task reclaim_task(const weft_io_transfer &transfer) {
  return Task(Task::Handle::from_address(transfer.component_state));
}

void end_pending(void *ended) {
  auto &transfer = *static_cast<weft_io_transfer *>(ended);
  transfer.error = guarded(transfer.error.rank, [&] {
    reclaim_task(transfer).rethrow();
    return transfer.error;
  });
  count(transfer);
  transfer.done(&transfer);
}

weft_result start(weft_io_transfer &transfer) {
  start_worker();
  Task task = carry_out(transfer, nullptr);
  if (task.done()) {
    task.rethrow();
    return WEFT_OK;
  }
  task.when_done(end_pending, &transfer);
  transfer.needs = [](const weft_io_transfer *pending, weft_need_visitor visit, void *context) {
    Task task = reclaim_task(*pending);
    task.list_needs(visit, context);
    task.release();
  };
  transfer.component_state = task.release().address();
  return WEFT_PENDING;
}

weft_result transfer_data(weft_io_transfer *transfer) {
  transfer->moved = 0;
  transfer->error = {0, file_of(*transfer).team().rank};
  weft_result result = WEFT_OK;
  const weft_io_error error = guarded(transfer->error.rank, [&] {
    if (transfer->done != nullptr) {
      result = start(*transfer);
    } else {
      BlockingCaller caller;
      caller.finish(carry_out(*transfer, &caller));
    }
    return weft_io_error{};
  });
  if (error.number != 0) transfer->error = error;
  if (result == WEFT_OK) count(*transfer);
  return result;
}

weft_result open() {
  SharedPointer::start_service();
  return WEFT_OK;
}

void close() {
  stop_worker();
  SharedPointer::stop_service();
  WorkBuffer::free_spares();
}

void set_hints(weft_file *file, const weft_hint *hints, std::size_t count) {
  as_file(file).set_hints({hints, count});
}

void get_hints(weft_file *file, void (*visit)(void *, weft_hint), void *context) {
  as_file(file).hints().list(visit, context);
}

const weft_io functions{.struct_size = sizeof(weft_io),
                        .open = open_file,
                        .close = close_file,
                        .remove = remove_file,
                        .set_hints = set_hints,
                        .get_hints = get_hints,
                        .transfer = transfer_data,
                        .add_to_shared = on_file<&File::add_to_shared>,
                        .get_size = on_file<&File::get_size>,
                        .resize = on_file<&File::resize>,
                        .reserve = on_file<&File::reserve>,
                        .sync = on_file<&File::sync>,
                        .flush = on_file<&File::flush>,
                        .tolerates_failures = true};

} // namespace
} // namespace weft::posix

WEFT_REPLACES("ompio,romio,romio314,romio321,romio341");

const weft_component *weft_component_v1() {
  static const weft_component component{.struct_size = sizeof component,
                                        .kind = "io",
                                        .name = "posix",
                                        .version = PACKAGE_VERSION,
                                        .summary = "Files on any mounted file system",
                                        .priority = 10,
                                        .interface = &weft::posix::functions,
                                        .declare = weft::declare_all,
                                        .open = weft::posix::open,
                                        .close = weft::posix::close};
  return &component;
}
