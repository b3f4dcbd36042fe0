# For a program that hangs on some machines or at some sizes.
mpi:
  explain: true  # Which transports and collectives the job uses.
  summary: true  # At the end: who waited, and who flooded whom.
  timeout: 10min # Then the job ends, with each rank saying what it was doing.

# MPI_Send of any data waits for its receive, as the standard allows. A program
# that relies on buffering then hangs every time, and Weft says where.
btl:
  self: {eager_limit: 0}
  sm: {eager_limit: 0}
  tcp: {eager_limit: 0}
  openib: {eager_limit: 0}
  ofi: {eager_limit: 0}
