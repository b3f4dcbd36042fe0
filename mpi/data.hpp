// The triple of address, count and datatype by which a program names its data.
#pragma once

#include "mpi/arguments.hpp"
#include "mpi/device_memory.hpp"

#pragma GCC visibility push(default)
namespace weft::mpi {

// A checked triple: the count is not negative, the type is committed, and the address can hold
// data.
struct Data {
  weft_buffer buffer;
  Datatype &type; // Whoever uses the buffer after the call keeps a Ref to this.

  // Copies `buffer` field by field, for a hot path. One wide load of fields that have just been
  // stored would wait for all earlier stores, among them those of the last message.
  [[gnu::always_inline]] weft_buffer by_fields() const {
    const weft_layout *layout = buffer.layout;
    asm("" : "+r"(layout)); // Keeps the compiler from joining this load to its neighbour.
    return {buffer.base, buffer.count, layout};
  }
};

struct DataNames {
  const char *base, *count, *type;
};

// Throws unless a null or sentinel `base` does no harm: as MPI_BOTTOM, or with no data.
[[gnu::cold]] void check_odd_base(const void *base, Count count, const Datatype &type,
                                  const char *name);
[[noreturn, gnu::cold]] void fail_uncommitted(const char *name);
[[noreturn, gnu::cold]] void fail_too_long(const char *name, Count count, Count element_bytes);

inline bool is_null_or_sentinel(const void *base) {
  const auto address = reinterpret_cast<std::uintptr_t>(base);
  return __builtin_expect(address <= reinterpret_cast<std::uintptr_t>(MPI_IN_PLACE), false);
}

[[gnu::always_inline]] inline void check_elements(Count count, const Datatype &type,
                                                  DataNames names) {
  not_negative(count, names.count, MPI_ERR_COUNT);
  if (!type.committed()) fail_uncommitted(names.type);
  if (Count bytes = 0; __builtin_mul_overflow(count, type.size(), &bytes))
    fail_too_long(names.count, count, type.size());
}

[[gnu::always_inline]] inline void check_data(const void *base, Count count, const Datatype &type,
                                              DataNames names) {
  check_elements(count, type, names);
  if (is_null_or_sentinel(base)) check_odd_base(base, count, type, names.base);
}

[[gnu::always_inline]] inline Data checked_data(const void *base, Count count, Datatype &type,
                                                DataNames names) {
  check_data(base, count, type, names);
  return {located(base, count, type), type};
}

// Programs pass MPI_DATATYPE_NULL with a count of zero, for which this returns MPI_BYTE. It throws
// for any other handle that is no datatype.
[[gnu::cold]] Datatype &type_for_no_data(const void *handle, Count count, const char *name);

[[gnu::always_inline]] inline Data checked_data(const void *base, Count count, const void *handle,
                                                DataNames names) {
  Datatype *type = find<Datatype>(handle);
  return checked_data(base, count,
                      type != nullptr ? *type : type_for_no_data(handle, count, names.type), names);
}

[[gnu::always_inline]] inline bool is_ordinary_address(const void *base) {
  return !is_null_or_sentinel(base) && !device::may_be_in_use();
}

// The length of a triple whose type is plain and whose address is a real one in the host's memory.
// For any other triple, the result is not positive.
[[gnu::always_inline]] inline Count size_if_plain(const void *base, Count count,
                                                  const void *handle) {
  Count size = 0;
  return is_ordinary_address(base) && !__builtin_mul_overflow(count, plain_size(handle), &size)
             ? size
             : 0;
}

// The datatype of an ordinary triple, whose handle is valid and whose address is a real one in the
// host's memory. Null for any other.
[[gnu::always_inline]] inline Datatype *type_if_ordinary(const void *base, const void *handle) {
  return is_ordinary_address(base) ? find<Datatype>(handle) : nullptr;
}

[[gnu::always_inline]] inline Data checked_ordinary_data(const void *base, Count count,
                                                         Datatype &type, DataNames names) {
  check_elements(count, type, names);
  return {{const_cast<void *>(base), count, &type.layout()}, type};
}

// A triple that only some ranks need supply, or that may be MPI_IN_PLACE. `get` checks it.
struct LaterData {
  const void *base;
  Count count;
  const void *type;
  DataNames names;

  Data get() const { return checked_data(base, count, type, names); }
};

} // namespace weft::mpi
#pragma GCC visibility pop
