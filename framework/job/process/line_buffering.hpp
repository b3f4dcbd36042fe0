#pragma once

namespace weft::job {

// Makes the program's standard output pass on each line at once, as it does on a terminal. A line
// that stayed in the buffer would be lost when another rank ends the job. A program that has chosen
// a buffer of another size, or none, keeps that.
void buffer_output_by_lines();

} // namespace weft::job
