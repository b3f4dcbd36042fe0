// The framework's side of <weft/report.h>.
#pragma once

#include <weft/boot.h>
#include <weft/report.h>

#include <cstdarg>
#include <string>
#include <string_view>
#include <vector>

namespace weft::report {

// From now on messages and aborts go through this launcher; null for none.
void use_launcher(const weft_boot *boot);

// Between hold_warnings() and release_warnings(), warnings are collected and not printed, unless
// the job aborts. Releasing prints those that are not `unwanted`.
void hold_warnings();
std::vector<std::string> held_warnings();
void release_warnings(const std::vector<std::string> &unwanted);

// Prints the message, once per job, and ends the whole job with this status.
[[noreturn]] void abort_job(int status, std::string_view message);

// Why a system call has just failed, with the remedy if a limit was reached.
std::string system_error();

// Passes on the result of a system call that Weft cannot do without, or ends the job.
int checked(int result, const char *purpose);

std::string format_printf(const char *format, std::va_list arguments);

// The text that a variadic C function was given. A macro, since va_start works only in that
// function.
#define WEFT_FORMAT_ARGUMENTS(format)                                                              \
  __extension__({                                                                                  \
    std::va_list arguments;                                                                        \
    va_start(arguments, format);                                                                   \
    std::string formatted = weft::report::format_printf(format, arguments);                        \
    va_end(arguments);                                                                             \
    formatted;                                                                                     \
  })

} // namespace weft::report
