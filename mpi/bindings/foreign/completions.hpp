// Statuses and arrays of requests, as temporaries like those of arguments.hpp.
#pragma once

#include "mpi/bindings/foreign/arguments.hpp"
#include "mpi/point_to_point/api.hpp"

namespace weft::mpi::abi {

// ---- Statuses ----

// A call may store any of a status's fields, and must leave the others alone. So the temporary
// starts with these values, and only fields that have changed are written back.
namespace fields {

inline constexpr int untouched = INT_MIN;
inline constexpr std::uint64_t untouched_size = INT64_MAX;

inline void mark(MPI_Status &status) {
  status.MPI_SOURCE = status.MPI_TAG = status.MPI_ERROR = untouched;
  set_detail(status, untouched_size, false);
}

// As after a test that has found nothing.
inline bool is_untouched(const MPI_Status &status) {
  return status.MPI_SOURCE == untouched && status.MPI_TAG == untouched &&
         status.MPI_ERROR == untouched && detail_of(status).size_bytes == untouched_size;
}

void write_some(Status &to, const MPI_Status &from);

inline void write(Status &to, const MPI_Status &from) {
  if ((from.MPI_SOURCE | from.MPI_TAG) < 0 || from.MPI_ERROR != untouched) {
    if (!is_untouched(from)) write_some(to, from);
    return;
  }
  to.MPI_SOURCE = from.MPI_SOURCE;
  to.MPI_TAG = from.MPI_TAG;
  store_detail(to, detail_of(from));
}

} // namespace fields

// Returns null if `status` is this ABI's MPI_STATUS_IGNORE.
template <class T> T *unless_ignored(T *status) {
  const auto ignored = reinterpret_cast<std::uintptr_t>(status_ignore);
  return reinterpret_cast<std::uintptr_t>(status) > ignored ? status : nullptr;
}

class StatusResult {
public:
  explicit StatusResult(Status *outer) : outer_(unless_ignored(outer)) {
    if (outer_ != nullptr) fields::mark(inner_);
  }
  ~StatusResult() {
    if (outer_ != nullptr) fields::write(*outer_, inner_);
  }
  operator MPI_Status *() { return outer_ != nullptr ? &inner_ : nullptr; }

private:
  Status *outer_;
  MPI_Status inner_;
};

class StatusResults : public Scratch<MPI_Status> {
public:
  StatusResults(Status *outer, Count size) : Scratch(unless_ignored(outer), size), outer_(outer) {
    std::for_each_n(data_, size_, fields::mark);
  }
  ~StatusResults() {
    for (Count index = 0; index < size_; ++index) fields::write(outer_[index], data_[index]);
  }

private:
  Status *outer_;
};

class StatusInput {
public:
  explicit StatusInput(const Status *outer) : given_(unless_ignored(outer) != nullptr) {
    if (given_) inner_ = inward_status(*outer);
  }
  operator MPI_Status *() { return given_ ? &inner_ : nullptr; }

protected:
  bool given_;
  MPI_Status inner_;
};

// For the one call that reads MPI_ERROR.
struct WholeStatusInput : StatusInput {
  explicit WholeStatusInput(const Status *outer) : StatusInput(outer) {
    if (given_) inner_.MPI_ERROR = inward_code(outer->MPI_ERROR);
  }
};

class StatusUpdate : public StatusInput {
public:
  explicit StatusUpdate(Status *outer);
  ~StatusUpdate();

private:
  Status *outer_;
};

// ---- Requests ----

using AsRequest = AsHandle<Kind::request>;

inline void write_nulls(Request *to, std::span<const MPI_Request> from) {
  for (std::size_t index = 0; index < from.size(); ++index)
    if (from[index] == MPI_REQUEST_NULL) to[index] = AsRequest::null();
}

class Requests : public Inputs<AsRequest> {
public:
  Requests(Request *outer, Count size) : Inputs(outer, size), outer_(outer) {}
  ~Requests() { write_nulls(outer_, {data_, data_ + size_}); }

private:
  Request *outer_;
};

} // namespace weft::mpi::abi
