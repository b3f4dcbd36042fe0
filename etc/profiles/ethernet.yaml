# For a cluster whose hosts talk over TCP, even if they have RDMA devices.
btl:
  select: [self, sm, tcp]
  tcp:
    # Name the fast network, if the hosts have several: [eth1] or [10.1.0.0/16].
    if_include: []
