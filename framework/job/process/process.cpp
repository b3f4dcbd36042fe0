#include "framework/job/process/process.hpp"

#include "framework/job/process/line_buffering.hpp"
#include "framework/job/process/pmi_socket.hpp"
#include "launch/nesting.hpp"

#include <cstdlib>
#include <string>
#include <utility>

namespace weft::job {

void prepare_process() {
  static bool prepared = false;
  if (std::exchange(prepared, true)) return;
  if (!launch::has_launcher_variables()) {
    // The variable keeps each rank from running as a one-rank job without a word.
    if (const int size = launch::size_of_job_above(); size > 1)
      setenv("WEFT_JOB_SIZE", std::to_string(size).c_str(), 1);
    return;
  }
  // A rank keeps its socket from the programs that it starts, so whoever has one is no such
  // program.
  const bool connected = has_pmi_socket();
  if (!connected && launch::place_is_taken()) return launch::forget_launcher();
  launch::mark_place_as_taken();
  if (!connected) recover_pmi_socket();
  buffer_output_by_lines();
}

} // namespace weft::job
