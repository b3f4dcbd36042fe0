// The service thread, which runs watches and timers, and makes asynchronous progress. It sleeps in
// epoll with all signals blocked.
#pragma once

#include <csignal>
#include <thread>
#include <utility>

namespace weft::progress {

// The caller holds the lock.
void start_service();
void stop_service();

// Any thread may ask, also in a signal handler.
bool is_service_thread();

// Starts a thread with all signals blocked, so that the program's handlers never run on it.
template <class... Arguments> std::thread start_thread_without_signals(Arguments &&...arguments) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread thread(std::forward<Arguments>(arguments)...);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

} // namespace weft::progress
