// The account of a job that mpi_summary asks for. Each of these does nothing unless it is set.
#pragma once

namespace weft::status {

// At the end of start-up.
void begin_summary();

// Before the last fence, and after it.
void offer_summary();
void print_summary();

} // namespace weft::status
