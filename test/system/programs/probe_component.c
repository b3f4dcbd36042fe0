/* A transport named NAME that reaches nobody, with a parameter of each type and a choice of faults.
 * It writes a line to the file that PROBE_LOG names when it is loaded, and when it is opened. */
#include <weft/btl.h>
#include <weft/component.h>

#include <stdio.h>
#include <stdlib.h>

#ifndef NAME
#define NAME "probe"
#endif
#ifndef ENTRY
#define ENTRY weft_component_v1
#endif
#ifndef COMPONENT_SIZE
#define COMPONENT_SIZE sizeof(weft_component)
#endif
#ifndef BTL_SIZE
#define BTL_SIZE sizeof(weft_btl)
#endif

static void record(const char *event) {
  FILE *log = getenv("PROBE_LOG") ? fopen(getenv("PROBE_LOG"), "a") : NULL;
  if (log == NULL) return;
  fprintf(log, "%s\n", event);
  fclose(log);
}

__attribute__((constructor)) static void on_load(void) { record("loaded"); }

static weft_param params[] = {
    {sizeof(weft_param), "label", "Any text.", WEFT_PARAM_TEXT, .text = "none"},
    {sizeof(weft_param), "mode", "A choice.", WEFT_PARAM_TEXT, .text = "a", .choices = "a,b"},
    /* As an older SDK would declare it: the maximum lies beyond the struct. */
    {offsetof(weft_param, minimum), "depth", "A number.", WEFT_PARAM_INTEGER, .maximum = 1},
};

static void declare(weft_scope *scope) {
  for (size_t index = 0; index < sizeof params / sizeof *params; index++)
    weft_declare_param(scope, &params[index]);
}

static weft_result query(void) {
#ifdef FAIL_THE_QUERY
  return weft_because(WEFT_FAILED, "there is no such cable");
#else
  return WEFT_OK;
#endif
}

static weft_result open_probe(void) {
  record("opened");
#ifdef FAIL_TO_OPEN
  return weft_because(WEFT_FAILED, "the cable is unplugged");
#else
  return WEFT_OK;
#endif
}

static weft_result reach(weft_peer peer, weft_link **link, weft_link_limits *limits) {
  (void)peer, (void)link, (void)limits;
  return weft_because(WEFT_DECLINED, "label %s", params[0].text);
}

static void *reserve(weft_link *link, size_t size) {
  (void)link, (void)size;
  abort();
}

static void commit(weft_link *link, weft_handler_id handler, size_t size, unsigned flags) {
  (void)link, (void)handler, (void)size, (void)flags;
  abort();
}

static bool poll_nothing(void) { return false; }

#ifdef BEYOND_THE_END
#define LAST_MEMBER abort
#else
#define LAST_MEMBER NULL
#endif

static const weft_btl btl = {.struct_size = BTL_SIZE,
                             .reach = reach,
                             .reserve = reserve,
                             .commit = commit,
                             .poll = poll_nothing,
                             .arm = LAST_MEMBER};

static const weft_component component = {.struct_size = COMPONENT_SIZE,
                                         .kind = "btl",
                                         .name = NAME,
                                         .version = "2.7",
                                         .summary = "Reaches nobody",
                                         .priority = 95,
                                         .interface = &btl,
                                         .declare = declare,
                                         .query = query,
                                         .open = open_probe,
                                         .close = LAST_MEMBER};

WEFT_API const weft_component *ENTRY(void) { return &component; }
