// weft-stack PID: prints the stack of each of the process's threads. mpiexec runs it for
// --get-stack-traces. It is a program of its own so that mpiexec need not load libdw.
#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int most_frames = 64;

int print_frame(Dwfl_Frame *frame, void *count) {
  Dwarf_Addr address = 0;
  bool is_innermost = false;
  if (!dwfl_frame_pc(frame, &address, &is_innermost)) return DWARF_CB_ABORT;
  if (!is_innermost) --address; // A return address may belong to the line after the call.
  int &number = *static_cast<int *>(count);
  Dwfl_Module *module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(frame)), address);
  const char *name = dwfl_module_addrname(module, address);
  char *demangled = name != nullptr && std::strncmp(name, "_Z", 2) == 0
                        ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
                        : nullptr;
  std::printf("    #%-2d %.160s", number, demangled ? demangled : name ? name : "?");
  std::free(demangled);

  int line = 0;
  if (const char *file = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line, nullptr,
                                       nullptr, nullptr))
    std::printf(" at %s:%d", basename(file), line);
  else if (const char *path = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr,
                                               nullptr, nullptr))
    std::printf(" in %s", basename(path));
  std::putchar('\n');
  return ++number < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

int print_thread(Dwfl_Thread *thread, void * /*nothing*/) {
  std::printf("  thread %d\n", dwfl_thread_tid(thread));
  int frames = 0;
  dwfl_thread_getframes(thread, print_frame, &frames);
  if (frames == 0) std::printf("    cannot be traced: %s\n", dwfl_errmsg(-1));
  return DWARF_CB_OK;
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) return std::fputs("usage: weft-stack PID\n", stderr), 2;
  alarm(10);                   // A job is waiting to end.
  unsetenv("DEBUGINFOD_URLS"); // For the same reason, nothing is downloaded.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto process = static_cast<pid_t>(std::strtol(argv[1], nullptr, 10));
  const Dwfl_Callbacks callbacks{.find_elf = dwfl_linux_proc_find_elf,
                                 .find_debuginfo = dwfl_standard_find_debuginfo};
  Dwfl *session = dwfl_begin(&callbacks);
  const bool is_attached = dwfl_linux_proc_report(session, process) == 0 &&
                           dwfl_report_end(session, nullptr, nullptr) == 0 &&
                           dwfl_linux_proc_attach(session, process, false) == 0;
  if (!is_attached || dwfl_getthreads(session, print_thread, nullptr) != 0)
    std::puts("  cannot be traced: it has ended, or may not be inspected");
  dwfl_end(session);
  return 0;
}
