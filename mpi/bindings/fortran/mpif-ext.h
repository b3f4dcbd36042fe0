! Open MPI declares its extensions in a file of this name.
! Here they are in mpif.h.
