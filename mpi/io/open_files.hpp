// The files that this process has open, so that finalizing loses nothing that was written to them.
#pragma once

#include "mpi/object.hpp"

#include <functional>
#include <string>

namespace weft::mpi {

class Comm;
class File;

void note_opened(File &file);
void note_closed(File &file);

// Waits for the transfers of the open files whose communicators are chosen, and makes their data
// durable. It is not collective. Returns the message of a failure, or else an empty string.
std::string finish_open_files(const std::function<bool(const Comm &)> &is_chosen);

} // namespace weft::mpi
