#include "framework/base/report/report.hpp"
#include "fuzz.hpp"

#include <weft/report.h>

void weft_fatal(const char *format, ...) { throw weft::fuzz::Fatal{WEFT_FORMAT_ARGUMENTS(format)}; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  weft::fuzz::run(input);
  return 0;
}
