// Says where the program has crashed, and then lets it die as it would have.
#pragma once

namespace weft::report {

// Takes the signals of crashes for which the process has no handler.
void explain_crashes();

// Sets a function that the handler of such a crash calls once it has named the line. From then on,
// abort() counts as a crash too.
void observe_crashes(void (*observer)());

} // namespace weft::report
