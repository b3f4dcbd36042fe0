#include "framework/base/params/sources.hpp"

#include "framework/base/params/installation.hpp"
#include "framework/base/params/yaml.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace weft::params {
namespace {

constexpr std::string_view setting_prefix = "WEFT_MCA_";
constexpr const char *files_variable = "WEFT_PARAMS";

// The variables that carry settings to the ranks. Each holds words, escaped and ended by ':'. The
// first two have three words for each setting: name, value and origin.
constexpr const char *carried_files = "WEFT_CARRIED_FILES";
constexpr const char *carried_flags = "WEFT_CARRIED_FLAGS";
constexpr const char *checked_names = "WEFT_CARRIED_NAMES";

// Linux refuses to start a program that has a longer variable.
constexpr std::size_t variable_limit_bytes = 127 << 10;

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Percent-encodes the words, leaving nothing that a shell, or another launcher's list of variables,
// would interpret.
std::string encode(const Texts &words) {
  std::string encoded;
  for (const std::string &word : words) {
    for (const char letter : word) {
      const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                         (letter >= '-' && letter <= '9') || letter == '_';
      encoded += plain ? std::string(1, letter)
                       : fmt::format("%{:02x}", static_cast<unsigned char>(letter));
    }
    encoded += ':';
  }
  return encoded;
}

Texts decode(std::string_view encoded) {
  Texts words;
  std::string word;
  for (std::size_t at = 0; at < encoded.size(); ++at) {
    if (encoded[at] == ':') {
      words.push_back(word);
      word.clear();
    } else if (encoded[at] == '%' && at + 2 < encoded.size()) {
      unsigned char code = 0;
      std::from_chars(&encoded[at + 1], &encoded[at + 2] + 1, code, 16);
      word += static_cast<char>(code);
      at += 2;
    } else {
      word += encoded[at];
    }
  }
  return words;
}

void add_carried(std::vector<Setting> &settings, const char *name, Source source) {
  const Texts words = decode(variable(name));
  for (std::size_t at = 0; at + 3 <= words.size(); at += 3)
    settings.push_back({words[at], words[at + 1], words[at + 2], source});
}

void add_file(std::vector<Setting> &settings, const std::string &path, Source source) {
  if (source != Source::named_file && access(path.c_str(), F_OK) != 0) return;
  for (Setting &setting : read_yaml_file(path)) {
    setting.source = source;
    settings.push_back(std::move(setting));
  }
}

void add_environment(std::vector<Setting> &settings, std::string_view prefix, Source source) {
  for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    if (!assignment.starts_with(prefix)) continue;
    const std::string name(assignment.substr(0, assignment.find('=')));
    settings.push_back({name.substr(prefix.size()), std::string(variable(name.c_str())),
                        fmt::format("environment ({})", excerpt(name)), source});
  }
}

bool is_component_path(const Setting &setting) {
  return setting.name == "component_path" || setting.name == "mca_component_path" ||
         setting.name == "mca_base_component_path";
}

// Open MPI's pml components ucx and cm use no btl, so a script that chooses one may leave out any.
bool has_pml_without_btl(const std::vector<Setting> &settings, Source at_least) {
  bool has_it = false;
  for (const Setting &each : settings)
    if (each.name == "pml")
      has_it = each.source >= at_least && (each.value == "ucx" || each.value == "cm");
  return has_it;
}

// Ranks may start in another folder, so relative ones are resolved here: from the parameter file
// that names them or, if that is no regular file, from the working folder.
void make_folders_absolute(Setting &setting) {
  namespace fs = std::filesystem;
  constexpr std::string_view separators = ",:";
  std::error_code error;
  const fs::path base =
      fs::is_regular_file(setting.file, error) ? fs::path(setting.file).parent_path() : fs::path();
  Texts folders = split(setting.value, separators);
  for (std::string &folder : folders) {
    if (folder.starts_with('/') || folder.starts_with("~/")) continue;
    folder = base / folder;
    const std::string whole = fs::weakly_canonical(fs::absolute(folder, error), error);
    if (!whole.empty() && whole.find_first_of(separators) == std::string::npos) folder = whole;
  }
  setting.value = join(folders);
}

} // namespace

std::vector<Setting> read_sources(const CommandLine &command_line) {
  std::vector<Setting> settings;
  add_environment(settings, open_mpi_prefix, Source::open_mpi);
  std::erase_if(settings, is_component_path); // Those folders hold Open MPI's components.
  add_file(settings, installation::site_parameter_file(), Source::site_file);
  add_file(settings, installation::user_parameter_file(), Source::user_file);
  add_carried(settings, carried_files, Source::named_file);
  for (const std::string &path : split(variable(files_variable), ":"))
    add_file(settings, path, Source::named_file);
  for (const std::string &path : command_line.files) add_file(settings, path, Source::named_file);
  settings.insert(settings.end(), command_line.tuned.begin(), command_line.tuned.end());
  add_environment(settings, setting_prefix, Source::environment);
  add_carried(settings, carried_flags, Source::command_line);
  for (const Variable &pair : command_line.pairs)
    settings.push_back({pair.name, pair.value, "command line (--mca)", Source::command_line});

  if (command_line.only_file) {
    std::erase_if(settings, [](const Setting &each) { return !is_component_path(each); });
    add_file(settings, *command_line.only_file, Source::named_file);
  }

  Texts checked = command_line.only_file ? Texts{} : decode(variable(checked_names));
  checked.insert(checked.end(), command_line.excused.begin(), command_line.excused.end());
  for (Setting &setting : settings) {
    setting.checked = setting.source == Source::open_mpi || contains(checked, setting.name);
    setting.is_advisory = setting.source == Source::open_mpi ||
                          (setting.name == "btl" && has_pml_without_btl(settings, setting.source));
    if (is_component_path(setting)) make_folders_absolute(setting);
  }
  return settings;
}

std::vector<Variable> carry(const std::vector<Setting> &settings) {
  std::vector<Variable> variables;
  Texts files;
  Texts flags;
  Texts names;
  for (const Setting &setting : settings) {
    if (setting.blank || setting.source == Source::open_mpi) continue;
    names.push_back(setting.name);
    if (setting.source == Source::named_file)
      files.insert(files.end(), {setting.name, setting.value, setting.origin});
    else if (setting.source == Source::command_line)
      flags.insert(flags.end(), {setting.name, setting.value, setting.origin});
    else if (setting.source == Source::environment)
      variables.push_back({std::string(setting_prefix) + setting.name, setting.value});
  }
  if (!files.empty()) variables.push_back({carried_files, encode(files)});
  if (!flags.empty()) variables.push_back({carried_flags, encode(flags)});
  if (!names.empty()) variables.push_back({checked_names, encode(names)});
  if (!variable(files_variable).empty()) variables.push_back({files_variable, ""});

  for (const Variable &carried : variables)
    if (carried.value.size() > variable_limit_bytes)
      throw std::runtime_error(
          fmt::format("the parameters take more than {} KiB, too much to hand to the ranks; set "
                      "fewer, or move some to ~/.config/weft/params.yaml",
                      variable_limit_bytes >> 10U));
  return variables;
}

} // namespace weft::params
