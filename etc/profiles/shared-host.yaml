# For a laptop, a login node or CI, where other work needs the cores and memory.
mpi:
  yield_when_idle: true # A waiting rank gives way at once,
  spin_time: 100us      # and soon sleeps.

pml:
  weft:
    flow_limit: 256MiB # The most that a rank lends to senders that run ahead.
