# For InfiniBand or RoCE. A host without an active port stops the job, which
# would otherwise fall back to TCP and run slowly.
btl:
  select: [self, sm, openib]
  openib:
    # Name the ports, if the hosts have several: ["mlx5_0:1"].
    if_include: []
    # Room for bursts from many peers at once.
    receive_buffers: 1024
