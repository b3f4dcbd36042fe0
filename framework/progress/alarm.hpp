// What a waiting thread sleeps on, or the service thread in its place: one eventfd, and the
// descriptors of weft_wake_on().
#pragma once

#include <cstdint>

namespace weft::progress::alarm {

void open();
void close();

// The eventfd. Any process that has a copy can end the sleep by writing to it, as ring() does.
int descriptor();
void ring();

// An epoll set that is readable whenever a sleep would end.
int set_descriptor();

// Sleeps until an event, and returns false if the time-out or a signal came first. A negative
// time-out is for ever. The caller must not hold the lock.
bool sleep(std::int64_t timeout_ns);

} // namespace weft::progress::alarm
