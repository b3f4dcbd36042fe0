// The flags for input, output and displays whose values have a notation of their own.
#pragma once

#include "tools/mpiexec/parser.hpp"

namespace weft::mpiexec {

void take_output(Parser &parser);
void take_output_folder(Parser &parser, bool shows_lines_too);
void take_file_pattern(Parser &parser, int stream);
void take_stdin(Parser &parser);
void take_display(Parser &parser);

} // namespace weft::mpiexec
