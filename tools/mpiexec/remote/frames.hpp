// How the ranks' supervisors reach mpiexec: through the standard error that the engine carries.
// (Its standard output may be a terminal.)
//
// Engines mix that output with messages of their own, and agree on little but keeping a short line
// whole. So all goes in frames, each of them such a line:
//
//   MARK RANK STREAM BYTES "\n"
//
// In BYTES, control characters are escaped. A frame with none says that the rank has paused in the
// middle of a line, which may be a prompt. Otherwise mpiexec could not tell that from a line whose
// end is still on its way.
#pragma once

#include <string>
#include <string_view>

namespace weft::mpiexec::frames {

// Each rank has these streams, which arrive in the order in which their frames were written.
enum class Stream : char {
  output = 'o',
  errors = 'e',
  notes = 'n',  // Lines as in notes.hpp.
  status = 's', // A status::Answer, in a survey.
};

// srun cuts lines at 1024 bytes.
constexpr std::size_t longest = 1000;

// Appends as many frames as the bytes need, and at least one.
void encode(std::string &frames, int rank, Stream stream, std::string_view bytes);

// PRRTE passes on what each read of 4096 bytes gives it, whole lines or not. With this variable
// set, the pipe is made to give it whole writes. Other engines read less, and would lose the rest.
inline constexpr const char *packets_variable = "WEFT_FRAMES_IN_PACKETS";

// Prepares standard error for frames. `flags` are those of fcntl(2).
void prepare_stream(int flags);
// Writes as many whole frames as standard error takes, and returns the rest. If there is a rest,
// errno tells why.
std::string_view write_out(std::string_view frames);

class Decoder {
public:
  class Observer {
  public:
    virtual void on_frame(int rank, Stream stream, std::string_view bytes) = 0;
    // All that is no frame.
    virtual void on_text(std::string_view text) = 0;

  protected:
    ~Observer() = default;
  };

  explicit Decoder(Observer &observer) : observer_(observer) {}

  // The bytes may be cut anywhere.
  void add(std::string_view bytes);

private:
  bool decode(std::string_view line);

  Observer &observer_;
  std::string unfinished_; // The start of what may be a frame.
  std::string bytes_;
};

} // namespace weft::mpiexec::frames
