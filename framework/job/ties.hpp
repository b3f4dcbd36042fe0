// Whether this process still depends on a guest. The loss of one that is tied ends the job; one
// that is not is disconnected. A guest that has no connection is forgotten once nothing names it.
#pragma once

#include <weft/base.h>

#include <string>

namespace weft::job {

class Tie {
public:
  enum class Grip {
    firm, // The guest has no business ending.
    // The guest may end once it has sent what this process awaits. Its loss counts only if the tie
    // is still there after all that has arrived has been handled.
    loose
  };

  Tie(weft_peer guest, Grip grip);
  ~Tie();
  Tie(const Tie &) = delete;
  Tie &operator=(const Tie &) = delete;

private:
  weft_peer guest_;
  Grip grip_;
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

namespace ties {

// `story` is what the job says if it ends because of this.
void note_loss(weft_peer guest, std::string story);

// No Tie is left.
void close();

} // namespace ties
} // namespace weft::job
