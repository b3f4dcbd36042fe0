// How the engine goes from being biased to one thread to being shared by many; see engine.hpp.
#pragma once

#pragma GCC visibility push(default)
namespace weft::progress {

// As share_engine(), for a thread that may be another than the biased one, which may be inside a
// call. The caller is not Inside, unless it is in the scope of a KeepingEngine.
void admit_threads();

// Whether the program's threads have been admitted.
bool admits_threads();

// Marks where a thread runs the program's code without letting go of the biased engine.
class KeepingEngine {
public:
  KeepingEngine();
  ~KeepingEngine();
  KeepingEngine(const KeepingEngine &) = delete;
  KeepingEngine &operator=(const KeepingEngine &) = delete;
};

// Between these two, a thread of Weft's own may call as the program's do. The second restores the
// bias, unless the program's threads have been admitted meanwhile. The caller is Inside.
void admit_helper_thread();
void dismiss_helper_thread();

} // namespace weft::progress
#pragma GCC visibility pop
