#pragma once

#include "framework/progress/async_progress.hpp"
#include "mpi/io/conversion.hpp"
#include "mpi/io/file.hpp"

namespace weft::mpi {

// One read or write of the program, whether blocking, nonblocking or split.
//
// Data that need converting, or are on a device, go to the component in parts, one after the other,
// so that they take little memory. In a collective transfer, a member that has finished or failed
// goes on with empty parts for as long as another has more.
class FileTransfer final : public Request {
public:
  // The constructor and `aim_at` check the arguments, and move no data. A mistake that the other
  // members of a collective transfer may not share makes it an empty one, which fails at its end.
  FileTransfer(File &file, Access access, const Data &data);
  void aim_at(Count offset);
  ~FileTransfer() override;

  Count etypes() const { return etypes_; }

  // Starts the transfer. If `waits`, returns only when it is complete.
  void run(bool waits);

  // Keeps a later sync or close from reporting this transfer's failure, because the program has
  // been given another error in its place.
  void disregard_failure();

  void needs(weft_need_visitor visit, void *context) override;
  void cancel() override {}
  void report(MPI_Status *status) override;

private:
  void measure(const Data &data);
  void proceed();
  void prepare_part();
  void stage_part();
  bool conclude_part();
  void finish();
  template <class Work> void noting_failure(Work work);
  template <class Check> void checking(Check check);

  File &file_;
  std::shared_ptr<const View> view_;
  Ref<Datatype> type_;
  Buffer data_;
  DeviceFailures device_failures_;
  std::optional<Conversion> conversion_;
  std::vector<std::byte> staging_; // A part of the data, if they are on a device and not converted.
  std::optional<progress::async::ProgramCodeInTasks> converts_by_program_;
  Count etypes_ = 0;
  Count left_;            // Bytes of the file that the component has not been handed yet.
  Count moved_bytes_ = 0; // Of the program's data.
  weft_io_transfer part_;
  bool part_is_pending_ = false;
  bool failure_matters_ = true;
  std::optional<Error> failure_;
};

} // namespace weft::mpi
