// Arrays of handles, which are converted for C and written back like the single ones of
// handles.hpp.
#pragma once

#include "mpi/bindings/fortran/handles.hpp"

#include <algorithm>
#include <vector>

namespace weft::mpi::fortran {

enum class Intent { in, out, inout };

// Fortran's array, and C's beside it. A call can only make handles, or null them.
template <Kind kind, Intent intent> struct HandlePairs {
  using Handle = abi::Handle<kind>;

  int *integers;
  std::span<Handle> handles;

  void read() const {
    for (std::size_t index = 0; index < handles.size(); ++index)
      handles[index] = intent == Intent::out ? Handle{} : handle<kind>(integers[index]);
  }

  void write() const {
    if (intent == Intent::in) return;
    const int null_integer = abi::to_integer<kind>(null<kind>());
    for (std::size_t index = 0; index < handles.size(); ++index)
      if (handles[index] == null<kind>())
        integers[index] = null_integer;
      else if (intent == Intent::out && handles[index] != Handle{})
        integers[index] = abi::to_integer<kind>(handles[index]);
  }
};

template <Kind kind, Intent intent, class Handle = abi::Handle<kind>> class HandleList {
public:
  WEFT_SHARED HandleList(int *integers, Count count) {
    const auto size = static_cast<std::size_t>(std::max<Count>(count, 0));
    if (size > few_.size()) many_.resize(size);
    pairs_ = {integers, {many_.empty() ? few_.data() : many_.data(), size}};
    pairs_.read();
  }
  WEFT_SHARED ~HandleList() { pairs_.write(); }

  operator Handle *() { return pairs_.handles.data(); }

private:
  std::array<Handle, 64> few_;
  std::vector<Handle> many_;
  HandlePairs<kind, intent> pairs_;
};

// Where C's handles are integers too, the call takes Fortran's array as it is.
struct SameHandles {
  SameHandles(int *array, Count /*count*/) : integers(array) {}
  operator int *() const { return integers; }

  int *integers;
};

template <Kind kind, Intent intent> class HandleList<kind, intent, int> : public SameHandles {
  using SameHandles::SameHandles;
};

} // namespace weft::mpi::fortran
