# For timing runs on hosts that the job has to itself.
mpi:
  preconnect: true # No first message pays for a connection.
  spin_time: 10s   # No wait pays for waking up, and each keeps its core busy.
  explain: true    # The log records what was measured.
