#include "mpi/bindings/translation/translation.hpp"

#include "framework/progress/lock.hpp"
#include "mpi/bindings/calls.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>

namespace weft::mpi::abi {
namespace {

template <class Visitor> auto with_kind(Kind kind, Visitor visit) {
  using enum Kind;
  switch (kind) {
  case comm: return visit.template operator()<comm>();
  case datatype: return visit.template operator()<datatype>();
  case errhandler: return visit.template operator()<errhandler>();
  case file: return visit.template operator()<file>();
  case group: return visit.template operator()<group>();
  case info: return visit.template operator()<info>();
  case message: return visit.template operator()<message>();
  case op: return visit.template operator()<op>();
  case request: return visit.template operator()<request>();
  case session: return visit.template operator()<session>();
  default: return visit.template operator()<win>();
  }
}

// Looks up a predefined handle. One that this ABI lacks comes out as an invalid handle.
Predefined predefined_as(Kind kind, const void *standard) {
  const auto handles =
      with_kind(kind, []<Kind which> { return std::span<const Predefined>(predefined<which>); });
  for (const Predefined &handle : handles)
    if (handle.standard == reinterpret_cast<std::intptr_t>(standard)) return handle;
  return {nullptr, -1, 0};
}

const Pair *pair_with(Family family, int Pair::*side, int value) {
  for (const Pair &pair : family)
    if (pair.*side == value) return &pair;
  return nullptr;
}

int translate_flags(Family family, int Pair::*from, int Pair::*to, int flags) {
  constexpr int unknown_flag = 1 << 30;
  int translated = 0;
  for (const Pair &pair : family)
    if ((flags & pair.*from) != 0) {
      translated |= pair.*to;
      flags &= ~(pair.*from);
    }
  return flags == 0 ? translated : translated | unknown_flag;
}

// Added to a number that is no error code in this ABI, but would be one in the standard ABI. That
// keeps the core from mistaking it for one.
constexpr int unknown_code_offset = 1 << 30;
constexpr int highest_class = MPI_T_ERR_PVAR_NO_ATOMIC;

// Open MPI leaves no room between its classes and MPI_ERR_LASTCODE for codes with a detail.
constexpr bool codes_are_classes = err_lastcode < MPI_ERR_LASTCODE;
thread_local std::array<int, MPI_ERR_ABI + 1> latest_of_class;

int as_class(int code) {
  int its_class = MPI_ERR_OTHER;
  calls::Error_class(code, &its_class);
  // Filed under the class that the program sees, which is a substitute if its ABI lacks the true
  // one.
  latest_of_class.at(inward(family::code, outward(family::code, its_class))) = code;
  return its_class;
}

// Reports a program that has loaded the libraries of two ABIs. The first of them gets all calls,
// also those with handles that it cannot read. Without --abi this is only a warning, since a
// program may link a library that never calls MPI.
[[gnu::constructor]] void report_mixed_abis() {
  Dl_info own{}, first{};
  dladdr(reinterpret_cast<void *>(as_class), &own);
  if (dladdr(dlsym(RTLD_DEFAULT, "weft_MPI_Init"), &first) == 0 || first.dli_fbase == own.dli_fbase)
    return;
  const char *preloaded = std::getenv("LD_PRELOAD");
  if (preloaded != nullptr && std::strstr(preloaded, "/weft/abi/") != nullptr) {
    std::fprintf(stderr, "weft: %s was built for the %s ABI, but --abi names another\n",
                 program_invocation_short_name, title);
    std::_Exit(EXIT_FAILURE);
  }
  std::fprintf(stderr,
               "weft: a part of %s was built for the %s ABI, but another part for %s, which gets "
               "all calls; build them for the same MPI library, as with mpicc --abi\n",
               program_invocation_short_name, title, basename(first.dli_fname));
}

} // namespace

void *inward_integer(Kind kind, int integer) {
  return with_kind(kind, [integer]<Kind which> { return inward_integer<which>(integer); });
}

int outward_integer(Kind kind, const void *standard) {
  if (reinterpret_cast<std::uintptr_t>(standard) < detail::predefined_limit)
    return predefined_as(kind, standard).integer;
  Object *object = find(kind, standard);
  if (object == nullptr) return -1;
  if (is_for_any_thread(kind)) return object->id();
  const progress::Locked lock("the conversion of a handle");
  return object->id();
}

void *outward_address(Kind kind, const void *standard) {
  return const_cast<void *>(predefined_as(kind, standard).address);
}

int inward(Family family, int value) {
  const Pair *pair = pair_with(family, &Pair::value, value);
  return pair != nullptr ? pair->standard : value;
}

int outward(Family family, int standard) {
  const Pair *pair = pair_with(family, &Pair::standard, standard);
  return pair != nullptr ? pair->value : standard;
}

int inward_flags(Family family, int flags) {
  return translate_flags(family, &Pair::value, &Pair::standard, flags);
}

int outward_flags(Family family, int standard) {
  return translate_flags(family, &Pair::standard, &Pair::value, standard);
}

// The codes that the program adds count on from each ABI's MPI_ERR_LASTCODE.
int inward_failure(int code) {
  if (const Pair *pair = pair_with(family::code, &Pair::value, code)) return pair->standard;
  if (code > err_lastcode) return static_cast<int>(Count{code} - err_lastcode + MPI_ERR_LASTCODE);
  const bool looks_like_one =
      code > MPI_ERR_LASTCODE || pair_with(family::code, &Pair::standard, code) != nullptr;
  return looks_like_one ? code + unknown_code_offset : code;
}

int outward_failure(int code) {
  if (code >= unknown_code_offset) return code - unknown_code_offset;
  if (code > MPI_ERR_LASTCODE) return code - MPI_ERR_LASTCODE + err_lastcode;
  if (codes_are_classes && code > highest_class && code < MPI_ERR_LASTCODE) code = as_class(code);
  return outward(family::code, code);
}

int with_latest_detail(int code) {
  if (code < 0 || code >= std::ssize(latest_of_class)) return code;
  return std::max(code, latest_of_class[code]);
}

const int *outward_attribute(int standard_keyval, const int *value) {
  const auto within = [value](Family family) {
    const Pair *pair = pair_with(family, &Pair::standard, *value);
    return pair != nullptr ? &pair->value : value;
  };
  static thread_local int last_used_code = 0;
  switch (standard_keyval) {
  case MPI_HOST:
  case MPI_IO: return within(family::rank);
  case MPI_LASTUSEDCODE: return &(last_used_code = outward_code(*value));
  case MPI_WIN_CREATE_FLAVOR: return within(family::flavor);
  case MPI_WIN_MODEL: return within(family::model);
  default: return value;
  }
}

MPI_Status inward_status(const Status &status) {
  MPI_Status standard{AsNatural<family::rank>::inward(status.MPI_SOURCE),
                      AsNatural<family::tag>::inward(status.MPI_TAG), MPI_SUCCESS};
  const StatusDetail detail = load_detail(status);
  set_detail(standard, detail.size_bytes, detail.cancelled);
  return standard;
}

Status outward_status(const MPI_Status &standard) {
  Status status{};
  status.MPI_SOURCE = AsNatural<family::rank>::outward(standard.MPI_SOURCE);
  status.MPI_TAG = AsNatural<family::tag>::outward(standard.MPI_TAG);
  store_detail(status, detail_of(standard));
  return status;
}

} // namespace weft::mpi::abi
