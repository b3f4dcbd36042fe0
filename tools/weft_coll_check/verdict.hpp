// Ends the job at the first broken promise, and turns a hang into one.
#pragma once

#include <chrono>
#include <string>

namespace weft::coll_check {

// Starts a thread that fails the check when this rank has been at one step for so long.
void watch_for_hangs(std::chrono::seconds timeout);

void begin_check(const char *name);
// Says what this rank is about to do, as in "MPI_Bcast of 7 elements".
void begin_step(const std::string &step);
// Says whether the component's `start` is running, in which a hang has a cause of its own.
void note_inside_start(bool is_inside);

// Any thread may call it.
[[noreturn]] void fail(const std::string &fault);

} // namespace weft::coll_check
