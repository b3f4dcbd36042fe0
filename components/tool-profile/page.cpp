#include "page.hpp"

// Makes the file a zero-terminated text. The assembler finds it through the -I flags.
#define WEFT_EMBED(name, file)                                                                     \
  asm(".pushsection .rodata\n" #name ":\n"                                                         \
      ".incbin \"components/tool-profile/page/" file "\"\n"                                        \
      ".byte 0\n"                                                                                  \
      ".popsection");                                                                              \
  extern "C" [[gnu::visibility("hidden")]] const char name[]

WEFT_EMBED(page_body, "body.html");
WEFT_EMBED(page_style, "report.css");
WEFT_EMBED(page_widgets, "widgets.js");
WEFT_EMBED(page_script, "report.js");

namespace weft::profile {
namespace {

// The policy forbids the page any use of the network.
constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>Weft profile</title>
)";

} // namespace

// The profile is the only part that holds names from the program. Without a "<", none of them can
// end its element; and the script makes only text of them.
void write_page(std::ostream &out, std::string_view profile_json) {
  out << head << "<style>\n" << page_style << "</style>\n" << page_body;
  out << R"(<script id="profile" type="application/json">)" << '\n';
  for (std::size_t next = 0; (next = profile_json.find('<')) != std::string_view::npos;) {
    out << profile_json.substr(0, next) << "\\u003c";
    profile_json.remove_prefix(next + 1);
  }
  out << profile_json << "</script>\n<script>\n" << page_widgets << page_script << "</script>\n";
}

} // namespace weft::profile
