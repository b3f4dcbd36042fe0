// How a C++ function becomes a procedure of Fortran. All go inside an extern "C" block.
#pragma once

// The function itself has no symbol, so calls to it never reach a profiler.
#define WEFT_BODY [[gnu::noinline, gnu::used]] static

// Marks a helper that hundreds of procedures call. Inlining it would double the time to compile
// them.
#define WEFT_SHARED [[gnu::noinline]]

#define WEFT_EXPORTED(symbol, function)                                                            \
  [[gnu::visibility("default"), gnu::alias(#function)]] decltype(function) symbol;

// Exports a procedure together with its PMPI_ twin.
#define WEFT_PROFILED(symbol, function)                                                            \
  [[gnu::weak]] WEFT_EXPORTED(symbol, function) WEFT_EXPORTED(p##symbol, function)
