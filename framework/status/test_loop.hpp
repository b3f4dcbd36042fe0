// Follows a program that waits by testing in a loop. The caller holds the lock.
//
// A test's waiter is gone by the time a status report is asked for, so a description of one is
// saved now and then. The other tests pay at most for a reading of the clock, and in a fast loop
// most do not even that.
#pragma once

#include "framework/status/snapshot.hpp"

namespace weft::status {

void follow_tests();

// What a recent test lacked, if the program keeps testing. Its duration is the time for which
// nothing has arrived.
std::optional<WaitInfo> test_in_vain();
// Whether a tool has asked for such a loop to be taken for a wait, and it has lasted long enough.
bool counts_as_wait(const WaitInfo &test);

// From now on, adds up the time between fruitless tests in which the thread does not compute.
void time_tests();
std::int64_t time_tested_ns();

} // namespace weft::status
