// Three servers render frames and send them, without waiting, to a compositor that takes them from
// MPI_ANY_SOURCE. It prints whom it served: in turn under Weft, one server at a time under a
// library that is unfair. Every four ranks form a display of their own, on a split communicator.
//
//   mpicc -O2 compositor.c -o compositor && mpiexec -n 4 ./compositor
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum { compositor = 0, servers = 3, frames = 16, pixels = 128 * 128 };

static int pixel_of(int server, int frame, int pixel) { return server + 7 * frame + pixel; }

static void serve(MPI_Comm display, int server) {
  static int images[frames][pixels];
  MPI_Request sends[frames];
  for (int frame = 0; frame < frames; frame++) {
    for (int pixel = 0; pixel < pixels; pixel++)
      images[frame][pixel] = pixel_of(server, frame, pixel);
    MPI_Isend(images[frame], pixels, MPI_INT, compositor, 0, display, &sends[frame]);
  }
  MPI_Send(NULL, 0, MPI_INT, compositor, 1, display);
  MPI_Waitall(frames, sends, MPI_STATUSES_IGNORE);
}

static void compose(MPI_Comm display, int number) {
  // Stands for a compositor that has fallen behind: every server has frames waiting.
  for (int server = 1; server <= servers; server++)
    MPI_Recv(NULL, 0, MPI_INT, server, 1, display, MPI_STATUS_IGNORE);

  static int image[pixels];
  int received[1 + servers] = {0};
  char order[servers * frames + 1] = "";
  for (int turn = 0; turn < servers * frames; turn++) {
    MPI_Status status;
    MPI_Recv(image, pixels, MPI_INT, MPI_ANY_SOURCE, 0, display, &status);
    int server = status.MPI_SOURCE;
    int frame = received[server]++;
    for (int pixel = 0; pixel < pixels; pixel++) {
      if (image[pixel] == pixel_of(server, frame, pixel)) continue;
      fprintf(stderr, "compositor: frame %d of server %d is damaged\n", frame, server);
      MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    order[turn] = (char)('0' + server);
  }
  printf("display %d served %s\n", number, order);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank, size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size % (1 + servers) != 0) {
    if (rank == 0) fprintf(stderr, "compositor: needs a multiple of 4 ranks, not %d\n", size);
    MPI_Finalize();
    return EXIT_FAILURE;
  }

  int number = rank / (1 + servers);
  MPI_Comm display;
  MPI_Comm_split(MPI_COMM_WORLD, number, rank, &display);
  MPI_Comm_rank(display, &rank);
  if (rank == compositor)
    compose(display, number);
  else
    serve(display, rank);
  MPI_Comm_free(&display);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
