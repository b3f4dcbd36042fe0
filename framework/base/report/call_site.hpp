// Where in the program a call was made. Addresses are cheap to keep, and are turned into a file and
// a line only when there is something to report.
#pragma once

#include "framework/progress/lock.hpp"

#include <weft/report.h>

#include <string>

#pragma GCC visibility push(default)
namespace weft::call_site {

namespace detail {
// Where the return address of the current call is noted. Thread-local storage is slow in a library
// that may be loaded by dlopen(), so it is used only once several threads may call.
extern std::atomic<const void *> note_of_process;
std::atomic<const void *> &note_of_thread();
inline std::atomic<const void *> &note() {
  return progress::threads_may_overlap() ? note_of_thread() : note_of_process;
}
} // namespace detail

// The return address of the call that this thread is in, if its entry point has noted that.
inline const void *noted() { return detail::note().load(std::memory_order_relaxed); }

// Both noted() and progress::current_call(). It is quicker, since it asks only once whether several
// threads may call.
struct NotedCall {
  const char *name;
  const void *return_address;
};
inline NotedCall noted_call() {
  if (progress::threads_may_overlap()) [[unlikely]]
    return {progress::current_call(), noted()};
  return {progress::owners_call(), detail::note_of_process.load(std::memory_order_relaxed)};
}

// Notes the program's return address for the length of a call. An entry point may call another, as
// Fortran's call C's, so only the outermost note counts.
class Note {
public:
  explicit Note(const void *return_address)
      : made_(noted() == nullptr ? &detail::note() : nullptr) {
    if (made_ != nullptr) made_->store(return_address, std::memory_order_relaxed);
  }
  ~Note() {
    if (made_ != nullptr) made_->store(nullptr, std::memory_order_relaxed);
  }
  Note(const Note &) = delete;
  Note &operator=(const Note &) = delete;

private:
  std::atomic<const void *> *made_;
};

// The innermost return address on this thread's stack that is neither Weft's nor that of the
// language's runtime, or null. It takes microseconds.
const void *search_stack();

inline const void *current() { return noted() != nullptr ? noted() : search_stack(); }

// The program's return address, given that of a function which the entry point has tail-called.
// That spares the search of the stack. For a call through mpi4py it gives the script's line, and
// may release the lock for a moment.
const void *of_call_returning_to(const void *return_address);

// `lead` and then "at solver.c:88" or, without debugging information, "in solve". Empty if the
// place is unknown.
std::string in_words(const weft_place &place, std::string_view lead = "");

} // namespace weft::call_site
#pragma GCC visibility pop
