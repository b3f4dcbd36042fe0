// Parameter files: what Weft makes of yaml-cpp's events, and says of its errors.
#include "framework/base/params/yaml.hpp"
#include "fuzz.hpp"

#include <stdexcept>

namespace weft::fuzz {

void run(FuzzedDataProvider &input) {
  const std::string path = file_with(input.ConsumeRemainingBytesAsString());
  try {
    for (const params::Setting &setting : params::read_yaml_file(path))
      require(setting.origin.starts_with(path + ':'), "a setting knows its line");
  } catch (const std::runtime_error &error) {
    const std::string_view message = error.what();
    require(message.starts_with(path + ':'), "an error names the file");
    require(message.find('\n') == std::string::npos, "an error is one line");
  }
}

} // namespace weft::fuzz
