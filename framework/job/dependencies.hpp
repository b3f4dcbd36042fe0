// Tracks which guests (processes of other jobs) this process still depends on. Losing a guest that
// has a Dependency ends the job. Losing any other guest only closes its connections. A guest that
// has no connection is forgotten once no Dependency or GuestReference names it.
#pragma once

#include <weft/base.h>

#include <string>
#include <vector>

namespace weft::job {

class Dependency {
public:
  enum class Strength {
    strong, // The guest must not end.
    // The guest may end once it has sent what this process awaits. Its loss counts only if the
    // dependency is still there after all that has arrived has been handled.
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

// Keeps a guest's peer number and card valid, even if the guest ends. A reference may outlive the
// job.
class GuestReference {
public:
  explicit GuestReference(weft_peer guest);
  ~GuestReference();
  GuestReference(const GuestReference &) = delete;
  GuestReference &operator=(const GuestReference &) = delete;

private:
  weft_peer guest_;
  int generation_;
};

namespace dependencies {

// Records that a guest is lost. The job prints `message` if it ends because of that.
void note_loss(weft_peer guest, std::string message);

// A guest is needed while it has a Dependency.
bool is_needed(weft_peer guest);
std::vector<weft_peer> needed_guests();

// Forgets all guests. No Dependency may be left.
void close();

} // namespace dependencies
} // namespace weft::job
