// The account of a job that mpi_summary asks for. Each of these does nothing unless it is set.
#pragma once

namespace weft::status {

// At the end of start-up.
void begin_summary();

// When this rank has done its work, and before it waits for the others.
void end_summary();

// Before the last fence, and after it if all ranks have entered that.
void offer_summary();
void print_summary();

} // namespace weft::status
