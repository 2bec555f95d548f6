#include "daemon/kineto/trace_request.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "daemon/kineto/config.h"
#include "process/system.h"

namespace stepscope {

namespace {

// Where only the job's pace says when the trace begins.
constexpr Nanos kLongestWait = 600 * kSecond;

}  // namespace

TraceRequest::TraceRequest(JobProcess process, TraceOptions options)
    : state_(std::move(process)), options_(std::move(options)) {}

TraceRequest::TraceRequest(JobProcess process, DynoRequest request)
    : state_(std::move(process)), dyno_(std::move(request)) {
  Start(0);
}

TraceRequest::~TraceRequest() {
  if (location_ && !dyno_) location_->Remove();
}

void TraceRequest::Start(Nanos start) {
  if (state_.stage != Stage::kReady) return;
  start_ = start;
  state_.stage = Stage::kAsked;
}

std::string TraceRequest::Deliver(const PollingProcess& process) {
  constexpr Nanos kProfilerWakes = 1050 * kMillisecond;
  // PyTorch drops, without a word, a request whose warm-up no longer fits.
  if (const Nanos earliest = WallClock() + options_.warm_up + kProfilerWakes;
      is_timed() && start_ < earliest) {
    state_.remark = fmt::format(
        "It was busy or slow to ask for work, so its trace starts {} after the others'.",
        FormatDuration(earliest - start_));
    start_ = earliest;
  }
  begins_by_ = SteadyClock() + (is_timed() ? start_ - WallClock() + 3 * kSecond : kLongestWait);
  const std::string path =
      dyno_ && !dyno_->path.empty()
          ? dyno_->path
          : fmt::format("{}stepscope-{}.json", process.trace_folder, RandomHex(24));
  try {
    const std::string output = OutputSetting(path);
    location_ = std::make_unique<TraceLocation>(process, path);
    // First, since PyTorch stops at a bad line but acts on those before it.
    return output + (dyno_ ? dyno_->config : ConfigFor(options_, start_));
  } catch (const Error& error) {
    Fail(error.what());
    return "";
  }
}

void TraceRequest::NotePoll(bool is_idle) {
  if (state_.stage == Stage::kTracing) idle_polls_ = is_idle ? idle_polls_ + 1 : 0;
}

void TraceRequest::Follow(const PollingProcess* process) {
  if (is_over()) return;
  if (location_ && location_->IsFinished() && !location_->HasBegun()) {
    state_.stage = Stage::kDone;
    return;
  }
  if (location_ && location_->HasBegun()) state_.stage = Stage::kTracing;
  if (process == nullptr) {
    Fail(state_.stage == Stage::kTracing ? "The process ended during its trace."
                                         : "The process ended before its trace began.");
  } else if (!location_ &&
             SteadyClock() - process->last_poll > 3 * process->interval + 15 * kSecond) {
    Fail("The process has stopped asking for work. It may be suspended.");
  } else if (idle_polls_ > 2) {  // The first may have been sent before the trace began.
    Fail(
        "PyTorch dropped the trace, as it does when the script starts torch.profiler, the disk is "
        "full, or the GPU's "
        "buffer fills in the warm-up. KINETO_LOG_LEVEL=0 makes the job print why.");
  } else if (state_.stage == Stage::kAsked && location_ && SteadyClock() > begins_by_) {
    state_.missed_start = is_timed();
    Fail(fmt::format(
        "PyTorch did not begin the trace. The job may {}, be running torch.profiler itself, "
        "or be unable to write {}. KINETO_LOG_LEVEL=0 makes it print why.",
        is_timed() ? "have missed the start" : "be taking no steps", location_->path()));
  }
}

void TraceRequest::Fail(std::string why) {
  state_.stage = Stage::kFailed;
  state_.remark = std::move(why);
}

}  // namespace stepscope
