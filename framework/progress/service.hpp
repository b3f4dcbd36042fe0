// The service thread, which runs watches and timers. It sleeps in epoll with all signals blocked.
#pragma once

namespace weft::progress {

// The caller holds the engine.
void start_service();
void stop_service();

} // namespace weft::progress
