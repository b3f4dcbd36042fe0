## Parameters for every job of this Weft installation. A later source wins:
##
##   this file, ~/.config/weft/params.yaml, WEFT_PARAMS or mpiexec --params FILE,
##   WEFT_MCA_<name>, mpiexec --mca <name> <value>
##
## Nested keys join with "_", so "btl: {sm: {priority: 80}}" is btl_sm_priority.
## The lines with one "#" show defaults: remove it from a line, and from the
## sections above that line. The folder profiles/ has files to start from.
##
##   weft_info --all          describes every parameter
##   weft_info --changed      shows what is set, and where
##   weft_info --check FILE   validates a file

## More folders to search for components. A relative one starts at this file.
#component_path: []

#btl:
  ## The transports to use, as in [self, sm, tcp], or to leave out: [^openib].
  ## Empty means all that are usable.
#  select: []
#  sm:
    ## Larger messages wait until their receive is posted.
#    eager_limit: 64KiB
    ## Copy large messages straight between processes, where that is allowed.
#    single_copy: true
#  tcp:
    ## Interfaces or subnets, as in [eth0, 10.1.0.0/16].
#    if_include: []
#  openib:
    ## Devices or ports, as in ["mlx5_0:1"].
#    if_include: []

#pml:
#  weft:
    ## How far a sender may run ahead of a receiver, on one communicator.
#    flow_window: 128KiB

#mpi:
  ## Connect every pair of ranks in MPI_Init, instead of on first use.
#  preconnect: false
  ## How long a wait polls before it sleeps.
#  spin_time: 2ms
  ## End a job after this long, with each rank saying what it was doing.
#  timeout: 0
