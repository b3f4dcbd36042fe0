// Who receives what the transports deliver.
#pragma once

namespace weft::endpoint::handlers {

// While one exists, messages whose handlers need a thread of the program are copied and held.
class Holding {
public:
  Holding();
  ~Holding();
  Holding(const Holding &) = delete;
  Holding &operator=(const Holding &) = delete;
};

// Delivers all that is held, giving the senders turns as a transport would. It must come before the
// transports' next poll. Returns whether there was anything.
bool release_held();

// The transports have closed.
void forget();

} // namespace weft::endpoint::handlers
