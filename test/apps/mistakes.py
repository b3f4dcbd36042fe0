"""Two mistakes that go through the same call of mpi4py's, and then a deadlock."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    world.Send(numpy.zeros(4, "i"), 1)
    world.Send(numpy.zeros(4, "i"), 1)
else:
    world.Recv(numpy.zeros(4, "f"), 0)
    world.Recv(numpy.zeros(4, "f"), 0)
world.Barrier()
world.Recv(numpy.zeros(4, "i"), 1 - world.rank)
