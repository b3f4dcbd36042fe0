#include "mpi/io/transfer.hpp"

#include "mpi/fault_tolerance/errors.hpp"
#include "mpi/point_to_point/status.hpp"

#include <weft/params.hpp>

namespace weft::mpi {
namespace {

const Param<Bytes> conversion_size{"mpi_conversion_size",
                                   8_MiB,
                                   "Most data that a file access holds in converted form, or "
                                   "stages for a device, except in atomic mode.",
                                   {.minimum = 1}};

} // namespace

template <class Work> void FileTransfer::noting_failure(Work work) {
  try {
    work();
  } catch (const Error &error) {
    failure_ = error;
  } catch (const std::overflow_error &error) {
    failure_ = Error(MPI_ERR_VALUE_TOO_LARGE, error.what());
  } catch (const std::bad_alloc &) {
    failure_ = io_failure(ENOMEM, "convert the data of", file_.name());
  }
  if (failure_) left_ = 0;
}

// Runs a check. A collective transfer that fails it goes on with no data, because the other members
// would wait for ever for one that had left.
template <class Check> void FileTransfer::checking(Check check) {
  noting_failure(check);
  if (failure_ && !part_.collective) throw Error(*failure_);
  if (failure_) etypes_ = 0;
}

FileTransfer::FileTransfer(File &file, Access access, const Data &data)
    : Request(Ref<File>(file)), file_(file), view_(file.view), type_(data.type), data_(data.buffer),
      left_(static_cast<Count>(size_of(data.buffer))), part_{.struct_size = sizeof part_,
                                                             .file = file.opened(),
                                                             .buffer = data.buffer,
                                                             .writes = access.writes,
                                                             .atomic = file.atomic,
                                                             .collective = access.collective,
                                                             .caller_state = this} {
  access.writes ? file.require_writable() : file.require_readable();
  if (access.pointer != Access::Pointer::shared) file.require_random_access();
  checking([&] { measure(data); });
}

FileTransfer::~FileTransfer() {
  if (failure_) file_.unreported.forget_request(this);
}

void FileTransfer::measure(const Data &data) {
  if (view_->empty()) {
    if (part_.writes && left_ > 0)
      fail(MPI_ERR_TYPE, "there are data to write, but the view's filetype is empty");
    left_ = 0;
  }
  Representation &representation = view_->representation();
  if (left_ > 0 && representation.converts(part_.writes)) {
    left_ = layout::checked_multiply(data.buffer.count, representation.size_of(data.type));
    // In atomic mode all data are converted at once, since only a single part is moved atomically.
    conversion_.emplace(data, representation, part_.atomic ? left_ : *conversion_size);
  }
  etypes_ = view_->etypes_in(left_);
}

void FileTransfer::aim_at(Count offset) {
  checking([&] { part_.position = view_->position_of(offset, left_); });
  part_.view = view_->reaching(part_.position + left_);
}

void FileTransfer::run(bool waits) {
  if (part_.collective)
    for (std::int32_t &tag : part_.tags) tag = file_.comm().collectives().reserve_tag();
  if (!waits) {
    file_.pending_transfers.insert(this);
    if (conversion_ && view_->representation().form() == Representation::Form::programs)
      converts_by_program_.emplace();
    part_.done = [](weft_io_transfer *part) {
      auto &self = *static_cast<FileTransfer *>(part->caller_state);
      self.part_is_pending_ = false;
      self.conclude_part() ? self.proceed() : self.finish();
    };
  }
  begin();
  if (!waits) advance_asynchronously();
  proceed();
}

void FileTransfer::proceed() {
  do {
    prepare_part();
    part_is_pending_ = file_.io().transfer(&part_) == WEFT_PENDING;
    if (part_is_pending_) return;
  } while (conclude_part());
  finish();
}

void FileTransfer::prepare_part() {
  if (left_ == 0 || conversion_) part_.buffer = bytes(nullptr, 0);
  if (left_ > 0 && conversion_)
    noting_failure([this] {
      const Buffer part = part_.writes ? conversion_->encode_part() : conversion_->room_for_part();
      device_failures_.raise(data_);
      part_.buffer = part;
    });
  else if (left_ > 0 && data_.layout->on_device)
    stage_part();
  left_ -= static_cast<Count>(size_of(part_.buffer));
  part_.more = left_ > 0;
}

void FileTransfer::stage_part() {
  part_.buffer = bytes(nullptr, 0);
  noting_failure([this] {
    staging_.resize(part_.atomic ? left_ : std::min<Count>(left_, *conversion_size));
    if (part_.writes) weft_pack(&data_, moved_bytes_, staging_.data(), staging_.size());
    device_failures_.raise(data_);
    part_.buffer = bytes(staging_.data(), staging_.size());
  });
}

// Takes the result of a part, and returns whether another part follows.
bool FileTransfer::conclude_part() {
  part_.position += part_.moved;
  if (std::cmp_less(part_.moved, size_of(part_.buffer))) {
    left_ = 0;
    // Only a read may stop short without an error, whatever the component says.
    if (part_.writes) failure_ = io_failure(EIO, "write all the data to", file_.name());
  }
  if (!conversion_) {
    if (!staging_.empty() && !part_.writes)
      weft_unpack(&data_, moved_bytes_, staging_.data(), part_.moved);
    moved_bytes_ += part_.moved;
  } else if (!failure_ && part_.error.number == 0) {
    if (!part_.writes) noting_failure([this] { conversion_->decode_part(part_.moved); });
    if (!failure_) moved_bytes_ = conversion_->native_bytes();
  }
  noting_failure([this] { device_failures_.raise(data_); });
  if (part_.error.number != 0) {
    failure_ = file_.failure(part_.error, part_.writes ? "write to" : "read from");
    return false;
  }
  return part_.collective ? part_.more : left_ > 0;
}

void FileTransfer::finish() {
  if (conversion_ && !failure_)
    noting_failure([this] {
      conversion_->store_on_device();
      device_failures_.raise(data_);
    });
  conversion_.reset();
  staging_ = {};
  converts_by_program_.reset();
  file_.pending_transfers.erase(this);
  // A failure that nobody has waited for must be reported later. A member's death need not be,
  // since every later collective call on the file reports it.
  if (failure_ && failure_matters_ && !is_ulfm_class(failure_->code()))
    file_.unreported.add(this, *failure_);
  complete();
}

void FileTransfer::disregard_failure() {
  failure_matters_ = false;
  file_.unreported.remove(this);
}

void FileTransfer::needs(weft_need_visitor visit, void *context) {
  part_is_pending_ ? part_.needs(&part_, visit, context) : Request::needs(visit, context);
}

void FileTransfer::report(MPI_Status *status) {
  set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, moved_bytes_);
  if (!failure_) return;
  file_.unreported.remove(this);
  throw Error(failure_->code(), failure_->what(), owner());
}

} // namespace weft::mpi
