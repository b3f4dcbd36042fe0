#include "mpi/bindings/fortran/copies.hpp"

#include "framework/progress/lock.hpp"
#include "mpi/bindings/fortran/handles.hpp"
#include "mpi/bounded_memory.hpp"
#include "mpi/point_to_point/request.hpp"

#include <cstring>

namespace weft::mpi::fortran {

class Copies::Copy {
public:
  Copy(const Array &array, bool changes)
      : section_(array), bytes_(section_.size_bytes()), before_(changes ? bytes_.size() : 0) {
    renew();
  }

  std::span<char> bytes() { return bytes_; }

  void renew() {
    section_.for_each_run([this](const char *run, Count position) {
      std::memcpy(&bytes_[position], run, section_.run_bytes());
    });
    if (!before_.empty()) before_ = bytes_;
  }

  // Writes back only the bytes that changed, since the program or another call may be using the
  // rest.
  void return_changes() {
    if (before_.empty()) return;
    section_.for_each_run([this](char *run, Count position) {
      for (const char *end = run + section_.run_bytes(); run != end; ++run, ++position)
        if (bytes_[position] != before_[position]) *run = before_[position] = bytes_[position];
    });
  }

private:
  Section section_;
  std::vector<char> bytes_;
  std::vector<char> before_; // Empty if the call only reads.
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
  for (Copy &copy : copies_) copy.return_changes();
  const progress::Locked lock("an array section");
  forget_bounds();
}

void *Copies::contiguous(const Array &array, bool changes) {
  if (array.is_contiguous()) return array.base;
  const std::span<char> bytes = copies_.emplace_back(array, changes).bytes();
  const progress::Locked lock("an array section");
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
