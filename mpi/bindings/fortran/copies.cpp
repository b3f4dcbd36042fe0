#include "mpi/bindings/fortran/copies.hpp"

#include "framework/progress/lock.hpp"
#include "mpi/bindings/fortran/handles.hpp"
#include "mpi/bounded_memory.hpp"
#include "mpi/device_memory.hpp"
#include "mpi/point_to_point/request.hpp"

#include <weft/host.h>
#include <weft/report.h>

namespace weft::mpi::fortran {

class Copies::Copy {
public:
  Copy(const Array &array, bool changes)
      : section_(array), bytes_(section_.size_bytes()), before_(changes ? bytes_.size() : 0),
        is_on_device_(located_bytes(section_.base(), section_.size_bytes()).layout->on_device) {
    renew();
  }

  std::span<char> bytes() { return bytes_; }

  void renew() {
    if (is_on_device_)
      copy_on_device(bytes_, false);
    else
      section_.for_each_run([this](const char *run, Count position) {
        weft_memmove(&bytes_[position], run, section_.run_bytes());
      });
    if (!before_.empty()) before_ = bytes_;
  }

  // Writes back only the bytes that changed, since the program or another call may be using the
  // rest.
  void return_changes() {
    if (before_.empty()) return;
    if (is_on_device_) return return_changes_to_device();
    section_.for_each_run([this](char *run, Count position) {
      for (const char *end = run + section_.run_bytes(); run != end; ++run, ++position)
        if (bytes_[position] != before_[position]) *run = before_[position] = bytes_[position];
    });
  }

private:
  void copy_on_device(std::vector<char> &packed, bool to_section) const {
    const Section::Loop inner = section_.loops().front();
    const auto run_bytes = static_cast<std::size_t>(section_.run_bytes());
    std::vector<weft_device_runs> list;
    for (Count position = 0; position < section_.size_bytes();
         position += inner.count * section_.run_bytes())
      list.push_back(
          {reinterpret_cast<std::uintptr_t>(section_.base() + section_.displacement(position)),
           run_bytes, inner.stride_bytes, static_cast<std::size_t>(inner.count)});
    const weft_device_copy copy{list.data(), list.size(), packed.data(), to_section};
    const std::uint64_t failures = device::failure_count;
    weft_copy_device_runs(&copy);
    // The collective is outside this copy's reach, and cannot return the error.
    if (device::failure_count != failures)
      weft_fatal("an array section on a device cannot be copied: %s", weft_last_error());
  }

  void return_changes_to_device() {
    if (bytes_ == before_) return;
    std::vector<char> merged(bytes_.size());
    copy_on_device(merged, false);
    for (std::size_t position = 0; position < merged.size(); ++position)
      if (bytes_[position] != before_[position]) merged[position] = bytes_[position];
    copy_on_device(merged, true);
    before_ = bytes_;
  }

  Section section_;
  std::vector<char> bytes_;
  std::vector<char> before_; // Empty if the call only reads.
  bool is_on_device_;
};

namespace {

// Wraps a collective's request, and copies the sections in at each start and out at each end.
class CopyingRequest final : public Request {
public:
  CopyingRequest(Request &collective, std::vector<Copies::Copy> &&copies)
      : Request(collective.owner(), collective.persistent() ? Life::persistent : Life::once),
        collective_(collective), copies_(std::move(copies)) {
    if (collective.active()) begin_following(collective);
  }

  void start() override {
    for (Copies::Copy &copy : copies_) copy.renew();
    collective_->start();
    begin_following(*collective_);
  }

  void needs(weft_need_visitor visit, void *context) override {
    collective_->needs(visit, context);
  }

  void abandon() override {
    if (pending()) fail(MPI_ERR_REQUEST, "the collective is still active: wait for it first");
  }

  void report(MPI_Status *status) override {
    for (Copies::Copy &copy : copies_) copy.return_changes();
    collective_->report(status);
  }

private:
  Ref<Request> collective_;
  std::vector<Copies::Copy> copies_;
};

} // namespace

Copies::Copies() = default;

Copies::~Copies() {
  if (copies_.empty()) return;
  const progress::Locked lock("an array section");
  for (Copy &copy : copies_) copy.return_changes();
  forget_bounds();
}

void *Copies::contiguous(const Array &array, bool changes) {
  if (array.is_contiguous()) return array.base;
  const progress::Locked lock("an array section");
  const std::span<char> bytes = copies_.emplace_back(array, changes).bytes();
  bounded_memory::areas.emplace_back(bytes);
  return bytes.data();
}

void Copies::forget_bounds() {
  for (Copy &copy : copies_)
    std::erase_if(bounded_memory::areas, [&copy](bounded_memory::Area area) {
      return area.data() == copy.bytes().data();
    });
}

void Copies::keep_with(int *request) {
  if (copies_.empty()) return;
  const progress::Locked lock("an array section");
  auto *collective = find<Request>(core::handle<Kind::request>(*request));
  if (collective == nullptr) return;
  forget_bounds();
  const Ref<Request> copying = make<CopyingRequest>(*collective, std::move(copies_));
  *request = integer_of<Kind::request>(*copying);
  copying->add_handle();
  collective->drop_handle();
}

} // namespace weft::mpi::fortran
