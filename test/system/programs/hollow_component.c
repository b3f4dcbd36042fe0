/* A component of the kind KIND that serves nothing. It leaves the function MISSING null, if that is
 * defined, and states the version VERSION. With SEEDED, it is a boot component whose job has a
 * seed. */
#include <weft/boot.h>
#include <weft/btl.h>
#include <weft/component.h>
#include <weft/io.h>
#include <weft/osc.h>

#ifndef KIND
#define KIND coll
#endif
#ifndef VERSION
#define VERSION 1
#endif

#define QUOTED(word) #word
#define TEXT(macro) QUOTED(macro)
#define JOINED(prefix, word) prefix##word
#define INTERFACE(macro) JOINED(weft_, macro)

static weft_result decline(void) { return WEFT_DECLINED; }

#ifdef SEEDED
static const weft_job *seeded_job(void) {
  static const uint8_t seed[WEFT_SEED_SIZE];
  static const weft_job job = {
      .struct_size = sizeof job, .name = "hollow", .size = 1, .seed = seed};
  return &job;
}
#endif

static union {
  INTERFACE(KIND) interface;
  weft_result (*functions[sizeof(INTERFACE(KIND)) / sizeof(void *)])(void);
} table;

const weft_component *weft_component_v1(void) {
  for (size_t index = 0; index < sizeof table.functions / sizeof *table.functions; index++)
    table.functions[index] = decline;
  table.interface.struct_size = sizeof table.interface;
#ifdef SEEDED
  table.interface.job = seeded_job;
#endif
#ifdef MISSING
  table.interface.MISSING = NULL;
#endif
  static const weft_component component = {.struct_size = sizeof component,
                                           .kind = TEXT(KIND),
                                           .name = "hollow",
                                           .version = TEXT(VERSION),
                                           .priority = 99,
                                           .interface = &table.interface};
  return &component;
}
