#pragma once

namespace weft::job {

// Makes the connections that should not wait for first use: all of them if mpi_preconnect says so,
// and else, where no launcher watches over the job, those that let each rank watch a neighbour.
void preconnect(bool supervised);

// The value of mpi_preconnect.
bool connects_all_at_start();

} // namespace weft::job
