// Each rank prints the traits that a component would see, as JSON.
#include <weft/host.h>

#include <mpi.h>
#include <stdio.h>

static const char *word(bool value) { return value ? "true" : "false"; }

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const weft_traits *traits = weft_host_traits();
  printf("{\"shared_cache_size\": %zu, \"clustered_cache\": %s, \"line_demotion\": %s, "
         "\"vector_copy\": %s, \"string_copy\": %s, \"wide_copy\": %s, \"slow_distances\": %s}\n",
         traits->shared_cache_size, word(traits->clustered_cache), word(traits->line_demotion),
         word(traits->vector_copy), word(traits->string_copy), word(traits->wide_copy),
         word(traits->slow_distances));
  return MPI_Finalize();
}
