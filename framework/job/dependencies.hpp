// Whether this process still depends on a guest. The loss of one that is tied ends the job; one
// that is not is disconnected. A guest that has no connection is forgotten once nothing names it.
#pragma once

#include <weft/base.h>

#include <string>

namespace weft::job {

class Dependency {
public:
  enum class Strength {
    strong, // The guest has no business ending.
    // The guest may end once it has sent what this process awaits. Its loss counts only if the tie
    // is still there after all that has arrived has been handled.
    weak
  };

  Dependency(weft_peer guest, Strength strength);
  ~Dependency();
  Dependency(const Dependency &) = delete;
  Dependency &operator=(const Dependency &) = delete;

private:
  weft_peer guest_;
  Strength strength_;
};

// Keeps a guest's number and card, whatever becomes of the guest. It may outlive the job.
class GuestReference {
public:
  explicit GuestReference(weft_peer guest);
  ~GuestReference();
  GuestReference(const GuestReference &) = delete;
  GuestReference &operator=(const GuestReference &) = delete;

private:
  weft_peer guest_;
  int ledger_number_;
};

namespace dependencies {

// `story` is what the job says if it ends because of this.
void note_loss(weft_peer guest, std::string story);

// No Dependency is left.
void close();

} // namespace dependencies
} // namespace weft::job
