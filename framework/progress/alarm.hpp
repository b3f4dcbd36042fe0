// What a thread of the program sleeps on: one eventfd, and the descriptors of weft_wake_on().
#pragma once

#include <cstdint>

namespace weft::progress::alarm {

void open();
void close();

// Writing to this, from any process that has it, ends the sleep.
int descriptor();
void ring();

// An epoll set that is readable whenever a sleep would end.
int set_descriptor();

// Returns false if the time ran out; a negative time never does. Call it Unlocked.
bool sleep(std::int64_t timeout_ns);

} // namespace weft::progress::alarm
