#include "mpi/environment/error_codes.hpp"

#include "mpi/error.hpp"
#include "mpi/fault_tolerance/errors.hpp"

#include <array>
#include <map>
#include <optional>
#include <set>

namespace weft::mpi {
namespace {

struct StandardClass {
  int code;
  const char *text;
};

#define WEFT_CLASS(name, meaning)                                                                  \
  { name, #name ": " meaning }
constexpr StandardClass standard_classes[] = {
    WEFT_CLASS(MPI_SUCCESS, "no error"),
    WEFT_CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    WEFT_CLASS(MPI_ERR_COUNT, "invalid count"),
    WEFT_CLASS(MPI_ERR_TYPE, "invalid datatype"),
    WEFT_CLASS(MPI_ERR_TAG, "invalid tag"),
    WEFT_CLASS(MPI_ERR_COMM, "invalid communicator"),
    WEFT_CLASS(MPI_ERR_RANK, "invalid rank"),
    WEFT_CLASS(MPI_ERR_REQUEST, "invalid request"),
    WEFT_CLASS(MPI_ERR_ROOT, "invalid root"),
    WEFT_CLASS(MPI_ERR_GROUP, "invalid group"),
    WEFT_CLASS(MPI_ERR_OP, "invalid operation"),
    WEFT_CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    WEFT_CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    WEFT_CLASS(MPI_ERR_ARG, "invalid argument"),
    WEFT_CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    WEFT_CLASS(MPI_ERR_TRUNCATE, "message truncated"),
    WEFT_CLASS(MPI_ERR_OTHER, "error of no other class"),
    WEFT_CLASS(MPI_ERR_INTERN, "internal error"),
    WEFT_CLASS(MPI_ERR_PENDING, "the request is still pending"),
    WEFT_CLASS(MPI_ERR_IN_STATUS, "the statuses hold the errors"),
    WEFT_CLASS(MPI_ERR_ACCESS, "permission denied"),
    WEFT_CLASS(MPI_ERR_AMODE, "invalid access mode"),
    WEFT_CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    WEFT_CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    WEFT_CLASS(MPI_ERR_BASE, "invalid base address"),
    WEFT_CLASS(MPI_ERR_CONVERSION, "a conversion function failed"),
    WEFT_CLASS(MPI_ERR_DISP, "invalid displacement"),
    WEFT_CLASS(MPI_ERR_DUP_DATAREP, "the data representation exists already"),
    WEFT_CLASS(MPI_ERR_FILE_EXISTS, "the file exists already"),
    WEFT_CLASS(MPI_ERR_FILE_IN_USE, "the file is in use"),
    WEFT_CLASS(MPI_ERR_FILE, "invalid file handle"),
    WEFT_CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    WEFT_CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    WEFT_CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    WEFT_CLASS(MPI_ERR_INFO, "invalid info object"),
    WEFT_CLASS(MPI_ERR_IO, "input or output failed"),
    WEFT_CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    WEFT_CLASS(MPI_ERR_LOCKTYPE, "invalid lock type"),
    WEFT_CLASS(MPI_ERR_NAME, "no such service name"),
    WEFT_CLASS(MPI_ERR_NO_MEM, "out of memory"),
    WEFT_CLASS(MPI_ERR_NOT_SAME, "the ranks' arguments or calls differ"),
    WEFT_CLASS(MPI_ERR_NO_SPACE, "no space left"),
    WEFT_CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    WEFT_CLASS(MPI_ERR_PORT, "invalid port name"),
    WEFT_CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    WEFT_CLASS(MPI_ERR_READ_ONLY, "the file is read-only"),
    WEFT_CLASS(MPI_ERR_RMA_ATTACH, "the memory cannot be attached"),
    WEFT_CLASS(MPI_ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    WEFT_CLASS(MPI_ERR_RMA_RANGE, "access outside the window"),
    WEFT_CLASS(MPI_ERR_RMA_SHARED, "the memory cannot be shared"),
    WEFT_CLASS(MPI_ERR_RMA_SYNC, "wrong synchronisation of a window"),
    WEFT_CLASS(MPI_ERR_SERVICE, "invalid service name"),
    WEFT_CLASS(MPI_ERR_SIZE, "invalid size"),
    WEFT_CLASS(MPI_ERR_SPAWN, "processes could not be started"),
    WEFT_CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    WEFT_CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    WEFT_CLASS(MPI_ERR_WIN, "invalid window"),
    WEFT_CLASS(MPI_ERR_RMA_FLAVOR, "wrong flavour of window"),
    WEFT_CLASS(MPI_ERR_PROC_ABORTED, "another process has aborted"),
    WEFT_CLASS(MPI_ERR_VALUE_TOO_LARGE, "a value is too large to store"),
    WEFT_CLASS(MPI_ERR_SESSION, "invalid session"),
    WEFT_CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    WEFT_CLASS(MPI_ERR_ABI, "conflict with the ABI"),
    WEFT_CLASS(MPIX_ERR_PROC_FAILED, "a process has failed"),
    WEFT_CLASS(MPIX_ERR_PROC_FAILED_PENDING, "a process has failed; the request is still pending"),
    WEFT_CLASS(MPIX_ERR_REVOKED, "the communicator has been revoked"),
    WEFT_CLASS(MPI_T_ERR_CANNOT_INIT, "the tool interface cannot start"),
    WEFT_CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    WEFT_CLASS(MPI_T_ERR_NOT_INITIALIZED, "the tool interface has not been started"),
    WEFT_CLASS(MPI_T_ERR_NOT_SUPPORTED, "not supported"),
    WEFT_CLASS(MPI_T_ERR_MEMORY, "out of memory"),
    WEFT_CLASS(MPI_T_ERR_INVALID, "invalid use of the tool interface"),
    WEFT_CLASS(MPI_T_ERR_INVALID_INDEX, "invalid index"),
    WEFT_CLASS(MPI_T_ERR_INVALID_ITEM, "invalid item"),
    WEFT_CLASS(MPI_T_ERR_INVALID_SESSION, "invalid tool session"),
    WEFT_CLASS(MPI_T_ERR_INVALID_HANDLE, "invalid handle"),
    WEFT_CLASS(MPI_T_ERR_INVALID_NAME, "invalid name"),
    WEFT_CLASS(MPI_T_ERR_OUT_OF_HANDLES, "no handles left"),
    WEFT_CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "no tool sessions left"),
    WEFT_CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    WEFT_CLASS(MPI_T_ERR_CVAR_SET_NEVER, "the variable can never be set"),
    WEFT_CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written or reset"),
    WEFT_CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    WEFT_CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    WEFT_CLASS(MPI_ERR_LASTCODE, "the last of the standard's codes"),
};
#undef WEFT_CLASS

const char *standard_text(int code) {
  for (const StandardClass &known : standard_classes)
    if (known.code == code) return known.text;
  return nullptr;
}

// A detailed code is first_detailed + turn * class_limit + its class.
constexpr int class_limit = 64, first_detailed = 2048;
constexpr int turn_count = (MPI_ERR_LASTCODE - first_detailed) / class_limit;

struct Meaning {
  int error_class;
  std::optional<std::string> text;
  int added_codes = 0; // How many codes the program has added to this class.
};

// Every code but the standard's classes. Never destroyed, since exit handlers may still ask.
std::map<int, Meaning> &meanings() {
  static auto *const all = new std::map<int, Meaning>;
  return *all;
}

// The classes that the program has added.
std::set<int> &added_classes() {
  static auto *const all = new std::set<int>;
  return *all;
}

int highest_class = MPI_ERR_LASTCODE;

Meaning &meaning_of(int code, const char *name) {
  const auto found = meanings().find(code);
  if (found == meanings().end()) fail(MPI_ERR_ARG, "{} is {}, which is no error code", name, code);
  return found->second;
}

// Maps a detailed code that another rank made to its class, since its text is unknown here.
int known_here(int code) {
  const bool from_another_rank =
      code > first_detailed && code < MPI_ERR_LASTCODE && !meanings().contains(code);
  const int its_class = code % class_limit;
  return from_another_rank && its_class != MPI_SUCCESS && standard_text(its_class) ? its_class
                                                                                   : code;
}

Meaning &added_meaning_of(int code, const char *name) {
  if (code <= MPI_ERR_LASTCODE)
    fail(MPI_ERR_ARG, "{} is {}, which the program did not add", name, code);
  return meaning_of(code, name);
}

int next_added_code() {
  return 1 + std::max<int>(MPI_ERR_LASTCODE, meanings().empty() ? 0 : meanings().rbegin()->first);
}

void require_no_string(const Meaning &meaning, const char *name) {
  if (meaning.text)
    fail(MPI_ERR_ARG, "{} still has a string; call MPI_Remove_error_string first", name);
}

} // namespace

int detailed_code(int code, std::string_view call, std::string_view message) {
  // Programs compare with MPI_ERR_IN_STATUS directly, as the standard lets them. So that class
  // itself carries the text of its latest failure.
  if (code == MPI_ERR_IN_STATUS) meanings()[code] = {code, fmt::format("{}: {}", call, message)};
  if (is_ulfm_class(code))
    meanings()[code] = {code, fmt::format("{}: {} ({})", call, message, standard_text(code))};
  if (code == MPI_ERR_IN_STATUS || code == MPI_ERR_PENDING) return code;
  if (code <= MPI_SUCCESS || code >= class_limit || standard_text(code) == nullptr) return code;

  static std::array<int, class_limit> turns{};
  const int detailed = first_detailed + turns[code] * class_limit + code;
  turns[code] = (turns[code] + 1) % turn_count;
  // The text is kept whole for a fatal error's report. Only MPI_Error_string has to cut it short.
  std::string text = fmt::format("{}: {}", call, message);
  if (code != MPI_ERR_OTHER) text += fmt::format(" ({})", standard_text(code));
  meanings()[detailed] = {code, text};
  return detailed;
}

bool is_detailed(int code) { return code < MPI_ERR_LASTCODE && meanings().contains(code); }

bool is_error_code(int code) { return standard_text(code) != nullptr || meanings().contains(code); }

const int &last_used_class() { return highest_class; }

int error_class(int errorcode) {
  errorcode = known_here(errorcode);
  if (standard_text(errorcode) != nullptr) return errorcode;
  return meaning_of(errorcode, "errorcode").error_class;
}

std::string error_string(int errorcode) {
  errorcode = known_here(errorcode);
  if (const char *text = standard_text(errorcode); text && !is_detailed(errorcode)) return text;
  return meaning_of(errorcode, "errorcode").text.value_or("");
}

int add_error_class() {
  highest_class = next_added_code();
  meanings()[highest_class] = {highest_class, std::nullopt};
  added_classes().insert(highest_class);
  return highest_class;
}

int add_error_code(int errorclass) {
  if (errorclass == MPI_SUCCESS || !is_error_code(errorclass) ||
      error_class(errorclass) != errorclass)
    fail(MPI_ERR_ARG, "errorclass is {}, which is no error class", errorclass);
  if (errorclass > MPI_ERR_LASTCODE) ++meanings()[errorclass].added_codes;
  const int code = next_added_code();
  meanings()[code] = {errorclass, std::nullopt};
  return code;
}

void add_error_string(int errorcode, std::string_view string) {
  if (string.size() >= MPI_MAX_ERROR_STRING)
    fail(MPI_ERR_ARG, "string has {} characters, but the limit is {}", string.size(),
         MPI_MAX_ERROR_STRING - 1);
  added_meaning_of(errorcode, "errorcode").text = string;
}

void remove_error_class(int errorclass) {
  const Meaning &meaning = added_meaning_of(errorclass, "errorclass");
  if (meaning.error_class != errorclass)
    fail(MPI_ERR_ARG, "errorclass is {}, which is a code and no class", errorclass);
  if (meaning.added_codes != 0)
    fail(MPI_ERR_ARG, "errorclass still has {} codes; call MPI_Remove_error_code first",
         meaning.added_codes);
  require_no_string(meaning, "errorclass");
  meanings().erase(errorclass);
  added_classes().erase(errorclass);
  highest_class = added_classes().empty() ? MPI_ERR_LASTCODE : *added_classes().rbegin();
}

void remove_error_code(int errorcode) {
  const Meaning &meaning = added_meaning_of(errorcode, "errorcode");
  if (meaning.error_class == errorcode)
    fail(MPI_ERR_ARG, "errorcode is {}, which is a class; call MPI_Remove_error_class", errorcode);
  require_no_string(meaning, "errorcode");
  if (meaning.error_class > MPI_ERR_LASTCODE) --meanings()[meaning.error_class].added_codes;
  meanings().erase(errorcode);
}

void remove_error_string(int errorcode) {
  Meaning &meaning = added_meaning_of(errorcode, "errorcode");
  if (!meaning.text) fail(MPI_ERR_ARG, "errorcode {} has no string", errorcode);
  meaning.text.reset();
}

} // namespace weft::mpi
