// The summary of a job that mpi_summary asks for. These functions do nothing unless that parameter
// is set.
#pragma once

namespace weft::status {

// At the end of start-up.
void begin_summary();

// When this rank has done its work, and before it waits for the others.
void end_summary();

// offer_summary() comes before the last fence, and print_summary() after it if all ranks have
// entered it.
void offer_summary();
void print_summary();

} // namespace weft::status
