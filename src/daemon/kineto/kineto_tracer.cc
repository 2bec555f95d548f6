#include "daemon/kineto/kineto_tracer.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "daemon/kineto/complete.h"
#include "daemon/kineto/config.h"

namespace stepscope {

namespace {

constexpr std::size_t kMostProcesses = 4096;
constexpr std::size_t kMostCaptures = 64;
// How long a silent caller keeps its place in the queue, and its finished traces.
constexpr Nanos kPlaceKept = 30 * kSecond, kTracesKept = 1800 * kSecond;

}  // namespace

KinetoTracer::KinetoTracer(Telemetry& telemetry, Nanos usual_interval, Say say)
    : telemetry_(telemetry), usual_interval_(usual_interval), say_(std::move(say)) {}

std::string KinetoTracer::OnPoll(Sender sender, const KinetoMessage& message) {
  const std::lock_guard lock(mutex_);
  const Nanos now = SteadyClock();
  auto known = processes_.find(sender.pid);
  if (known == processes_.end()) {
    std::optional<PollingProcess> inspected = processes_.size() < kMostProcesses
                                                  ? PollingProcess::Inspect(sender, usual_interval_)
                                                  : std::nullopt;
    if (!inspected) return "";
    known = processes_.emplace(sender.pid, std::move(*inspected)).first;
  } else if (const Nanos gap = now - known->second.last_poll; gap > kSecond / 2) {
    known->second.interval = std::min(gap, 60 * kSecond);
  }
  PollingProcess& process = known->second;
  process.last_poll = now;
  process.inner_pid = message.inner_pid;

  TraceRequest* due = nullptr;
  bool is_free = message.is_idle;
  for (auto& [id, capture] : captures_) {
    const auto entry = capture.requests.find(sender.pid);
    if (entry == capture.requests.end()) continue;
    TraceRequest& request = entry->second;
    request.NotePoll(message.is_idle);
    request.Follow(&process);
    // It calls itself idle until the warm-up begins, but would drop a second request.
    if (request.is_in_flight()) is_free = false;
    if (due == nullptr && request.is_due()) due = &request;
  }
  return is_free && due != nullptr ? due->Deliver(process) : "";
}

void KinetoTracer::FollowAll() {
  std::erase_if(processes_, [](const auto& entry) { return !entry.second.IsAlive(); });
  for (auto entry = captures_.begin(); entry != captures_.end();) {
    Capture& capture = entry->second;
    bool is_in_flight = false;
    bool is_over = true;
    for (auto& [pid, request] : capture.requests) {
      const auto process = processes_.find(pid);
      request.Follow(process == processes_.end() ? nullptr : &process->second);
      is_in_flight = is_in_flight || request.is_in_flight();
      is_over = is_over && request.is_over();
    }
    const bool has_traces = capture.is_started && is_over && !capture.is_for_dyno;
    const bool is_forgotten =
        (capture.is_for_dyno && is_over) ||
        (!is_in_flight && SteadyClock() - capture.last_contact >
                              (has_traces || capture.is_for_dyno ? kTracesKept : kPlaceKept));
    for (const auto& [pid, request] : capture.requests) {
      if (is_forgotten && capture.is_for_dyno)
        say_(
            request.state().stage == Stage::kDone
                ? fmt::format("Process {} wrote {} for dyno.", pid, request.location().path())
                : fmt::format("Process {} has no trace for dyno. {}", pid, request.state().remark));
    }
    entry = is_forgotten ? captures_.erase(entry) : std::next(entry);
  }
}

void KinetoTracer::Update() {
  const std::lock_guard lock(mutex_);
  FollowAll();
}

bool KinetoTracer::HasCaller() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(captures_, [](const auto& entry) {
    return !entry.second.is_for_dyno && SteadyClock() - entry.second.last_contact < 3 * kSecond;
  });
}

KinetoTracer::Capture& KinetoTracer::Find(const std::string& id) {
  const auto entry = captures_.find(id);
  if (entry == captures_.end() || entry->second.is_for_dyno)
    throw Error("The daemon knows no such capture. It may have been restarted; try again.");
  entry->second.last_contact = SteadyClock();
  return entry->second;
}

KinetoTracer::Capture& KinetoTracer::FindOrAdd(const std::string& id) {
  if (!captures_.contains(id) && captures_.size() >= kMostCaptures)
    throw Error("Too many captures are waiting. Try again later.");
  captures_[id].last_contact = SteadyClock();
  return captures_[id];
}

bool KinetoTracer::IsNew() const {
  return SteadyClock() - born_ < 11 * kSecond;
}  // PyTorch's longest pause.

HostReport KinetoTracer::ReportOn(const std::string& id) {
  HostReport report{.is_new = IsNew()};
  for (const auto& [pid, request] : Find(id).requests) {
    JobProcess& state = report.processes.emplace_back(request.state());
    for (const auto& [other_id, other] : captures_) {
      const auto rival = other.requests.find(pid);
      if (state.stage == Stage::kReady && other_id != id && rival != other.requests.end() &&
          !rival->second.is_over() && (other_id < id || other.is_started))
        state.stage = Stage::kQueued;
    }
  }
  return report;
}

HostReport KinetoTracer::List() {
  const std::lock_guard lock(mutex_);
  FollowAll();
  return {.is_new = IsNew(), .processes = Describe(processes_)};
}

HostReport KinetoTracer::Reserve(const std::string& id, const Reservation& reservation) {
  CheckOptions(reservation.options);
  const std::lock_guard lock(mutex_);
  FollowAll();
  if (Capture& capture = FindOrAdd(id); !capture.is_started) {
    capture.requests.clear();
    for (const JobProcess& process : Describe(processes_)) {
      if (IsChosen(process, reservation.choice))
        capture.requests.try_emplace(process.pid, process, reservation.options);
    }
  }
  return ReportOn(id);
}

void KinetoTracer::Start(const std::string& id, Nanos delay) {
  const Nanos start = WallClock() + delay;
  const std::lock_guard lock(mutex_);
  Capture& capture = Find(id);
  capture.is_started = true;
  for (auto& [pid, request] : capture.requests) request.Start(start);
}

HostReport KinetoTracer::Watch(const std::string& id) {
  const std::lock_guard lock(mutex_);
  FollowAll();
  if (std::ranges::any_of(Find(id).requests,
                          [](const auto& entry) { return entry.second.is_in_flight(); }))
    telemetry_.Watch(3 * kSecond);
  return ReportOn(id);
}

std::function<void(const Output&)> KinetoTracer::Fetch(const std::string& id, pid_t pid) {
  const std::lock_guard lock(mutex_);
  const std::map<pid_t, TraceRequest>& requests = Find(id).requests;
  const auto request = requests.find(pid);
  if (request == requests.end() || request->second.state().stage != Stage::kDone)
    throw Error("That process has no finished trace.");
  return [this, process = request->second.state(),
          file = std::make_shared<Descriptor>(request->second.location().Open())](
             const Output& output) { SendCompleted(*file, process, telemetry_, output); };
}

void KinetoTracer::Release(const std::string& id) {
  const std::lock_guard lock(mutex_);
  Capture& capture = Find(id);
  // A trace under way cannot be called off, and its file must still be removed.
  std::erase_if(capture.requests, [](const auto& entry) { return !entry.second.is_in_flight(); });
  capture.last_contact -= kTracesKept;
}

KinetoTracer::DynoOutcome KinetoTracer::RequestForDyno(const DynoRequest& request,
                                                       const std::vector<pid_t>& pids,
                                                       std::int64_t job, std::size_t most) {
  const std::lock_guard lock(mutex_);
  FollowAll();
  Capture& capture = FindOrAdd(fmt::format("{:020}-dyno", WallClock()));
  capture.is_started = capture.is_for_dyno = true;
  const auto is_named = [&](pid_t pid) { return std::ranges::find(pids, pid) != pids.end(); };
  DynoOutcome outcome;
  for (const JobProcess& process : Describe(processes_)) {
    const bool is_below = pids.empty() || is_named(0) ||
                          std::ranges::any_of(processes_.at(process.pid).ancestors, is_named);
    if (process.role != "rank" || !(is_named(process.pid) || is_below) ||
        ParseInteger(process.job).value_or(0) != job)
      continue;
    outcome.matched.push_back(process.pid);
    if (std::ranges::any_of(captures_, [&](const auto& other) {
          const auto rival = other.second.requests.find(process.pid);
          return rival != other.second.requests.end() && rival->second.is_due();
        })) {
      ++outcome.busy;
    } else if (outcome.triggered.size() < most) {
      outcome.triggered.push_back(process.pid);
      capture.requests.try_emplace(process.pid, process, request);
    }
  }
  return outcome;
}

}  // namespace stepscope
