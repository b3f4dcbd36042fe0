// Performance variables: the counters and levels. Their owners never stop or reset them; each
// handle keeps its own account of what it has seen, so sessions cannot disturb each other.
#include "mpi/tools/api.hpp"
#include "mpi/tools/catalog.hpp"
#include "mpi/tools/lifetime.hpp"

namespace weft::mpi::tools {
namespace {

using instruments::Meter;
using Class = Meter::Class;

int class_of(const Meter &meter) {
  constexpr int classes[] = {MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE,
                             MPI_T_PVAR_CLASS_TIMER, MPI_T_PVAR_CLASS_LEVEL,
                             MPI_T_PVAR_CLASS_HIGHWATERMARK};
  return classes[static_cast<int>(meter.type)];
}

// A level can only be read. It can be neither stopped nor written.
bool is_level(const Meter &meter) { return meter.type == Class::level; }

void share_out_peak(const Meter &meter);

// The value of a meter as one handle sees it. Every change first adds what has happened since the
// last.
class Reading {
public:
  explicit Reading(const Meter &meter) : meter_(meter), value_(starting_value()) {}

  const Meter &meter() const { return meter_; }

  std::uint64_t read() {
    catch_up();
    return value_;
  }
  void write(std::uint64_t value) {
    catch_up();
    value_ = value;
  }
  void reset() { write(starting_value()); }
  void start() {
    catch_up();
    started_ = true;
  }
  void stop() {
    catch_up();
    started_ = false;
  }

  // Reads the meter only once, since a timer would move on between a read and a reset.
  std::uint64_t read_and_reset() {
    catch_up();
    return std::exchange(value_, starting_value());
  }

  void see_peak(std::uint64_t peak) {
    if (started_) value_ = std::max(value_, peak);
  }

private:
  std::uint64_t starting_value() const { return meter_.level != nullptr ? meter_.read() : 0; }

  void catch_up() {
    if (meter_.type == Class::highwatermark) return share_out_peak(meter_);
    const std::uint64_t now = meter_.read();
    if (is_level(meter_))
      value_ = now;
    else if (started_)
      value_ += now - seen_;
    seen_ = now;
  }

  const Meter &meter_;
  std::uint64_t value_;
  std::uint64_t seen_ = 0; // The meter's total at the last look.
  bool started_ = false;
};

using PvarSession = HandleTable<MPI_T_pvar_handle, Reading>;
using PvarSessions = HandleTable<MPI_T_pvar_session, PvarSession, MPI_T_ERR_INVALID_SESSION>;

// Gives a level's peak to all of its handles. The level has only one, which starts afresh when
// taken.
void share_out_peak(const Meter &meter) {
  const std::uint64_t peak = meter.take_peak();
  for (auto &[session, readings] : the<PvarSessions>())
    for (auto &[handle, reading] : readings)
      if (&reading.meter() == &meter) reading.see_peak(peak);
}

Reading &reading_of(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return the<PvarSessions>()[session][handle];
}

Reading &changeable(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal) {
  Reading &reading = reading_of(session, handle);
  if (is_level(reading.meter())) refuse(refusal);
  return reading;
}

// MPI_T_PVAR_ALL_HANDLES passes over those that cannot be changed.
void change(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void (Reading::*action)(),
            int refusal) {
  if (handle != MPI_T_PVAR_ALL_HANDLES) return (changeable(session, handle, refusal).*action)();
  for (auto &[each, reading] : the<PvarSessions>()[session])
    if (!is_level(reading.meter())) (reading.*action)();
}

} // namespace

void pvar_get_num(int *num_pvar) { set_output(required(num_pvar), the<Catalog>().meters.size()); }

void pvar_get_info(int pvar_index, char *name, int *name_len, int *verbosity, int *var_class,
                   MPI_Datatype *datatype, MPI_T_enum *enumtype, char *desc, int *desc_len,
                   int *bind, int *readonly, int *continuous, int *atomic) {
  const Meter &meter = *at(the<Catalog>().meters, pvar_index).declared;
  set_text_output(name, name_len, meter.name);
  set_text_output(desc, desc_len, meter.help);
  set_output(verbosity, verbosity_of(meter));
  set_output(var_class, class_of(meter));
  set_output(datatype, MPI_UNSIGNED_LONG_LONG);
  set_output(enumtype, MPI_T_ENUM_NULL);
  set_output(bind, MPI_T_BIND_NO_OBJECT);
  set_output(readonly, is_level(meter));
  set_output(continuous, is_level(meter));
  set_output(atomic, !is_level(meter));
}

void pvar_get_index(const char *name, int var_class, int *pvar_index) {
  const auto &meters = the<Catalog>().meters;
  const int index = index_of(meters, required(name));
  if (class_of(*meters[index].declared) != var_class) refuse(MPI_T_ERR_INVALID_NAME);
  *required(pvar_index) = index;
}

void pvar_session_create(MPI_T_pvar_session *session) {
  required(session);
  *session = the<PvarSessions>().add();
}

void pvar_session_free(MPI_T_pvar_session *session) {
  the<PvarSessions>().free(*required(session));
}

void pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void * /*obj_handle*/,
                       MPI_T_pvar_handle *handle, int *count) {
  PvarSession &readings = the<PvarSessions>()[session];
  const Meter &meter = *at(the<Catalog>().meters, pvar_index).declared;
  *required(count) = 1;
  required(handle);
  *handle = readings.add(meter);
}

void pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle *handle) {
  the<PvarSessions>()[session].free(*required(handle));
}

void pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &Reading::start, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

void pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &Reading::stop, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

void pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  change(session, handle, &Reading::reset, MPI_T_ERR_PVAR_NO_WRITE);
}

void pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf) {
  store_value(buf, reading_of(session, handle).read());
}

void pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf) {
  Reading &reading = changeable(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
  required(buf);
  store_value(buf, reading.read_and_reset());
}

void pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf) {
  changeable(session, handle, MPI_T_ERR_PVAR_NO_WRITE).write(load_value<std::uint64_t>(buf));
}

void free_performance_sessions() { the<PvarSessions>().clear(); }

} // namespace weft::mpi::tools
