// The transport in the file REAL, except that it declares the copies DECLARED.
#include <weft/btl.h>
#include <weft/component.h>

#include <dlfcn.h>

#ifndef REAL // The test defines both; these are for the linter.
#define REAL ""
#define DECLARED 0
#endif

static unsigned declare_copies(weft_link *link) {
  (void)link;
  return DECLARED;
}

const weft_component *weft_component_v1(void) {
  static weft_component component;
  static weft_btl btl;
  const weft_component *(*real)(void) = dlsym(dlopen(REAL, RTLD_NOW), "weft_component_v1");
  component = *real();
  btl = *(const weft_btl *)component.interface;
  btl.copies = declare_copies;
  component.interface = &btl;
  return &component;
}
