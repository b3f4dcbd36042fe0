// Says where the program has crashed, and then lets it die as it would have.
#pragma once

namespace weft::report {

// Takes the signals of crashes for which the process has no handler.
void explain_crashes();

// Sets a function, or null, that the handler of such a crash calls once it has named the line.
void observe_crashes(void (*observer)());

} // namespace weft::report
