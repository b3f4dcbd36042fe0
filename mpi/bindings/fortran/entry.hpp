// The helpers of Fortran's generated entry points. Each class converts to an argument of one C
// call, and its destructor hands the result to Fortran.
#pragma once

#include "entries.hpp"
#include "mpi/bindings/entry.hpp"
#include "mpi/bindings/fortran/callbacks.hpp"
#include "mpi/bindings/fortran/handle_lists.hpp"
#include "mpi/bindings/fortran/symbols.hpp"
#include "mpi/bindings/fortran/texts.hpp"
#include "mpi/communicators/comm.hpp"
#include "mpi/io/refusal.hpp"

#include <cstring>

namespace weft::mpi::fortran {

using Range = int[3];

// Only mpi_f08 lets a program leave `ierror` out.
WEFT_SHARED inline void finish(int *ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

// `integer` is null if the call has no object with an error handler.
[[gnu::cold]] WEFT_SHARED inline void raise_current(const char *call, Kind kind, const int *integer,
                                                    int *ierror) noexcept {
  const void *handle = integer != nullptr ? abi::inward_integer(kind, *integer) : nullptr;
  finish(ierror, abi::outward_code(bindings::raise_current(call, kind, handle)));
}

// ---- Variables that stand for special pointers ----

WEFT_SHARED inline void *buffer_at(void *address) {
  if (address == dialect.bottom) return abi::bottom;
  if (address == dialect.in_place) return abi::in_place;
  return address;
}

namespace core {
WEFT_SHARED inline void *buffer_at(void *address) {
  return abi::AsAddress::inward(fortran::buffer_at(address));
}
} // namespace core

inline void *attachment(void *address) {
  return address == dialect.buffer_automatic ? abi::buffer_automatic : address;
}

class DetachedBuffer {
public:
  // `c_pointer` may be null.
  explicit DetachedBuffer(void *c_pointer) : c_pointer_(static_cast<const void **>(c_pointer)) {}
  ~DetachedBuffer() {
    if (c_pointer_ == nullptr) return;
    *c_pointer_ = address_ == abi::buffer_automatic ? dialect.buffer_automatic : address_;
  }

  operator void *() { return static_cast<void *>(&address_); }

private:
  const void **c_pointer_;
  void *address_ = nullptr;
};

// A status has the same layout in both languages.
WEFT_SHARED inline abi::Status *status_at(int *status) {
  if (status == dialect.status_ignore || status == dialect.statuses_ignore)
    return abi::status_ignore;
  return reinterpret_cast<abi::Status *>(status);
}

inline int *weights_at(int *weights) {
  if (weights == dialect.unweighted) return abi::unweighted;
  return weights == dialect.weights_empty ? abi::weights_empty : weights;
}

inline int *error_codes_at(int *codes) {
  return codes == dialect.errcodes_ignore ? nullptr : codes;
}

inline const char *arguments_at(const char *arguments) {
  return arguments == dialect.argv_null || arguments == dialect.argvs_null ? nullptr : arguments;
}

// ---- Indices, which start at 1 ----

class Index {
public:
  explicit Index(int *index) : index_(index) {}
  ~Index() { *index_ = from_zero_ >= 0 ? from_zero_ + 1 : from_zero_; }

  operator int *() { return &from_zero_; }

private:
  int *index_;
  int from_zero_ = abi::undefined;
};

// The number of indices that the call writes.
class IndexCount {
public:
  IndexCount(int *count, int *indices) : count_(count), indices_(indices) {}
  ~IndexCount() {
    *count_ = written_;
    for (int index = 0; index < written_; ++index) ++indices_[index];
  }

  operator int *() { return &written_; }

private:
  int *count_, *indices_;
  int written_ = abi::undefined;
};

// ---- The default integers that MPI-1 has for addresses ----

class Narrowed {
public:
  explicit Narrowed(int *integer) : integer_(integer) {}
  ~Narrowed() { *integer_ = static_cast<int>(address_); }

  operator MPI_Aint *() { return &address_; }

private:
  int *integer_;
  MPI_Aint address_ = 0;
};

inline std::vector<MPI_Aint> widened(const int *integers, int count) {
  return {integers, integers + std::max(count, 0)};
}

// ---- The rest ----

// The number of elements that may be read in an array which only the root need supply.
inline int at_root(int root, int comm, int count) {
  const auto *found = find<Comm>(core::handle<Kind::comm>(comm));
  return found != nullptr && found->rank() == root ? count : 0;
}

// MPI_F_SYNC_REG. The compiler cannot see that it leaves the variable alone.
inline void synchronise(void * /*variable*/) {}

inline int copy_status(const int *from, int *to) {
  std::memcpy(to, from, sizeof(abi::Status));
  return MPI_SUCCESS;
}

} // namespace weft::mpi::fortran
