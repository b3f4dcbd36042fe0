// Keeps the ranks in step without the transport under test, and ends a job that fails or hangs.
//
// An event is a file in a folder that all ranks see. It happens once, and may carry a text.
// Every wait says what it is for, which is the message if it outlasts the time-out.
#pragma once

#include <weft/peers.h>

#include <chrono>
#include <functional>
#include <string>

namespace weft::btl_check::control {

void open(const std::string &parent_folder, std::chrono::seconds timeout);
void close();

// All ranks begin the same checks in the same order. Events of earlier ones are forgotten.
void begin(const char *check);
[[noreturn]] void fail(const char *format, ...) WEFT_PRINTF(1);

void announce(const std::string &event, const std::string &text = "");
bool has_happened(const std::string &event, weft_peer announcer);

// Outside, a rank is like a program that computes. Inside, it polls but never sleeps in Weft.
enum class Where { outside, inside };
std::string await(const std::string &event, weft_peer announcer, Where where);
void barrier(Where where);

// Waits as a program would, sleep included.
void wait_for(const std::string &what, const std::function<bool()> &done);
// Tells the watchdog that things are moving.
void note_progress();

// Stays outside long enough for a message to arrive, or for a peer to fall fast asleep.
void pause();
std::chrono::milliseconds pause_length();

} // namespace weft::btl_check::control
