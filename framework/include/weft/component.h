/* A component is a file weft_<kind>_<name>.so that exports one function, weft_component_v1.
 * Its life is: declare, query, open, close. Declaring and querying start nothing. */
#ifndef WEFT_COMPONENT_H
#define WEFT_COMPONENT_H

#include <weft/params.h>

typedef struct weft_component {
  size_t struct_size;
  const char *kind; /* As in the file's name. */
  const char *name;
  const char *version;
  const char *summary;
  int32_t priority;      /* The default of <kind>_<name>_priority. Higher wins. */
  const void *interface; /* The struct of this kind: weft_btl, weft_coll, ... */

  /* Each of these may be NULL. */
  void (*declare)(weft_scope *scope);
  /* WEFT_OK if usable here, else weft_because(WEFT_DECLINED, why not). With weft_because(WEFT_OK,
   * text), weft_info and --explain show the text as a limitation. With WEFT_FAILED, for a
   * cause that the user should mend, a job also warns that it goes on without the component. */
  weft_result (*query)(void);
  /* WEFT_OK, or weft_because(WEFT_FAILED, why). May come again after close. */
  weft_result (*open)(void);
  void (*close)(void);
} weft_component;

/* The number is the interface's major version. */
WEFT_API const weft_component *weft_component_v1(void);

/* Whether the user's selection of that kind lists the component. For a `query` that would decline
 * to be a default. */
WEFT_API bool weft_component_is_named(const char *kind, const char *name);

/* Optional marks, at most one of each, at file scope. Weft reads them from the file, before dlopen.
 * Lists are comma-separated. */

/* Spares jobs the loading of a component that cannot serve them. The component is loaded only if
 * one of the conditions holds: "many-hosts", "env:NAME" for a variable that is set, or
 * "library:NAME" for a shared library that the program has loaded, and whose file name begins so.
 * It is also loaded if the user names it, leaves out a component that has no such mark, or sets
 * priorities that put it above such a component. */
#define WEFT_LOAD_ONLY_IF(conditions) WEFT_MARK(only_if, conditions)

/* Other names that mean this component, in a selection and in its parameters' names. */
#define WEFT_ALSO_NAMED(names) WEFT_MARK(also_named, names)

/* Asking for one of these selects this component; excluding them does not exclude it. */
#define WEFT_REPLACES(names) WEFT_MARK(replaces, names)

/* Selected even if a selection lists only others. It can still be excluded by name. */
#define WEFT_ALWAYS_SELECTED WEFT_MARK(always_selected, "")

#define WEFT_MARK(key, value)                                                                      \
  static const char weft_mark_##key[] __attribute__((used, section(".weft_marks"))) = #key "=" value

#endif
