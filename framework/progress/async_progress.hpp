// Asynchronous progress: while the program is outside MPI with work outstanding, the service thread
// takes its place. It sleeps on the transports as a waiting thread would, and when they wake it, it
// polls and runs tasks. Whoever holds the lock may do anything but run the program's own code.
//
//   idle --work begins--> watching --no poll for mpi_async_progress_delay--> serving
//    ^----all has ended-----'  ^---------------the program polls--------------'
//
// Serving also ends when all work has. From any state, a thread of the program that goes to sleep
// on the transports suspends all this until it wakes.
//
// The delay is what makes this cheap. Arming the transports as each call returns would cost a
// program that waits a microsecond later two system calls, and its peers a wake-up. So a timer
// watches instead, and the program's own polls keep putting it off.
//
// The caller of everything here holds the lock, unless a comment says otherwise.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::progress::async {

// No transport's default eager limit is lower, so a message of this size needs nothing from its
// receiver, and is no reason to wake a thread.
constexpr std::size_t largest_small_message = 8192;

// ---- For those who have work outstanding ----
// Their other two calls are weft_stand_in_begin() and weft_stand_in_end().

// While one exists, tasks may run the program's own code, so the service thread runs none.
class ProgramCodeInTasks {
public:
  ProgramCodeInTasks();
  ~ProgramCodeInTasks();
  ProgramCodeInTasks(const ProgramCodeInTasks &) = delete;
  ProgramCodeInTasks &operator=(const ProgramCodeInTasks &) = delete;
};

// Makes the service thread round as the caller does, so that a reduction has the same bits
// whichever thread computes it.
void adopt_floating_point_mode();

// Whether the caller is the service thread, in the program's place.
bool polls_for_program();

// Turns asynchronous progress off until the job ends.
void turn_off();

// Sets the function that is called as weft_pml::unattended is. It may be null.
void observe_idleness(std::int64_t (*observer)());

// Keeps `*flag` set for as long as the service thread serves. It may be null.
void show_serving_in(std::atomic<bool> *flag);

// ---- For waits ----

// progress::poll() calls this when its countdown has run out. While the service thread serves, the
// countdown is one poll.
void check_in();

// Between these two calls a thread of the program sleeps on the transports, so the service thread
// must not.
void suspend();
void resume();

// ---- For the service thread ----

// Returns the descriptor of the timer.
int open();
void close();

// Call this, without the lock, when that descriptor is readable. Returns whether to call
// on_timer().
bool timer_needs_lock();
void on_timer();

// Watches or timers have run, and may have left work.
void on_events();

} // namespace weft::progress::async
