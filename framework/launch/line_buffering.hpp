#pragma once

namespace weft::launch {

// Makes the program's standard output pass on each line at once, if it is a pipe or a socket, as
// launchers give. A line that stayed in the buffer would be lost when another rank ends the job.
// A program that has chosen its own buffer, or none, keeps that.
void buffer_output_by_lines();

} // namespace weft::launch
