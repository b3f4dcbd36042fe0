// What sets one ABI's Fortran apart, beyond what it shares with that ABI's C.
#pragma once

// Defines a common block. A program that uses the block has its own, which overrides this one.
#define WEFT_COMMON_BLOCK [[gnu::visibility("default"), gnu::aligned(64)]]

namespace weft::mpi::fortran {

struct Dialect {
  // The variables that stand for C's special pointers.
  const void *bottom, *in_place, *buffer_automatic;
  const void *status_ignore, *statuses_ignore, *errcodes_ignore;
  const void *unweighted, *weights_empty;
  const void *argv_null, *argvs_null;
  // By how much a predefined attribute's key is greater than in C.
  int predefined_key_shift = 0;
};

// Each ABI's library has its own.
[[gnu::visibility("hidden")]] extern const Dialect dialect;

} // namespace weft::mpi::fortran
