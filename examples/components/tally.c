/* A tool component: counts the bytes that each rank sends from each line of the program.
 *
 *   cc -shared -fPIC $(pkg-config --cflags weft-sdk) tally.c -o weft_tool_tally.so
 *   mpiexec --mca component_path . --mca tool tally ./app
 */
#include <weft/component.h>
#include <weft/peers.h>
#include <weft/report.h>
#include <weft/tool.h>

#include <stdio.h>

enum { most_sites = 256 };

/* Weft holds its lock around each of a tool's functions, so these need none. */
static struct site {
  const void *caller;
  const char *name;
  size_t bytes;
} sites[most_sites];
static int site_count;

static void leave(const weft_call *call) {
  if (call->failed || call->send.rank == WEFT_NO_RANK) return;
  struct site *site = sites;
  while (site != sites + site_count && site->caller != call->caller) ++site;
  if (site == sites + most_sites) return;
  if (site == sites + site_count) sites[site_count++] = (struct site){call->caller, call->name, 0};
  site->bytes += weft_buffer_size(&call->send.data.buffer);
}

static void finish(void) {
  for (const struct site *site = sites; site != sites + site_count; ++site) {
    const weft_place place = weft_place_of(site->caller);
    printf("rank %d: %zu bytes by %s %s\n", weft_self(), site->bytes, site->name,
           weft_place_in_words(&place));
  }
  site_count = 0;
}

static const weft_tool tool = {.struct_size = sizeof tool, .leave = leave, .finish = finish};

const weft_component *weft_component_v1(void) {
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = "tool",
                                           .name = "tally",
                                           .version = "1.0",
                                           .summary = "Counts the bytes sent from each line",
                                           .interface = &tool};
  return &component;
}
