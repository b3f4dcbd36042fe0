// Says which threads may call at once, and so may end the lock's bias; see lock.hpp.
#pragma once

#pragma GCC visibility push(default)
namespace weft::progress {

// Lets any number of the program's threads call at once from now on. Any thread may say so, with or
// without the lock.
void admit_threads();

// Whether the program's threads have been admitted.
bool admits_threads();

// Between these two calls the lock is shared, so that a helper thread of Weft's can take it as the
// program's threads do. The second call restores the bias, unless the program's threads have been
// admitted meanwhile. The caller holds the lock.
void admit_helper_thread();
void dismiss_helper_thread();

} // namespace weft::progress
#pragma GCC visibility pop
