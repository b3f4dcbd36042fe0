// The components that are on the search path.
#pragma once

#include "framework/base/loader/loader.hpp"
#include "framework/base/loader/marks.hpp"

#include <deque>

namespace weft::loader {

// One kind and name, and the files that offer it. The first file that loads is the component.
// Until `load`, nothing of it has run, and only its names, path and marks are known.
class Candidate : public Component {
public:
  Candidate(std::string_view kind_in_file_name, std::string_view name_in_file_name);
  Candidate(const Candidate &) = delete;
  Candidate &operator=(const Candidate &) = delete;

  void add_file(const std::string &file);

  // Loads the component and declares its parameters, unless that has been done. Returns whether it
  // is loaded. Throws std::runtime_error if the user gave one of those parameters a bad value.
  bool load();
  bool is_loaded() const { return loaded_; }

  const Marks &marks() const { return marks_; }
  // "FILE: cause" for each file that was rejected.
  const params::Texts &faults() const { return faults_; }

private:
  void adopt(const Marks &marks);
  void load_file(const std::string &file);
  void declare();

  std::deque<std::string> untried_files_;
  params::Texts faults_;
  Marks marks_;
  bool loaded_ = false;
  std::string bad_setting_;
  weft_param priority_parameter_{};
};

// The folders that are searched, in order.
[[gnu::visibility("default")]] params::Texts search_path();

// The candidates of a kind, or of every kind, by name. They stay in place until the process ends.
std::vector<Candidate *> candidates(std::string_view kind = {});

// A message for each folder in `component_path` that cannot be searched.
params::Texts missing_folders();

// Warns of components on the search path that their file's name hides. Reads every library there.
void warn_of_misnamed_files();

} // namespace weft::loader
