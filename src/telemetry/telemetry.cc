#include "telemetry/telemetry.h"

#include <condition_variable>
#include <csignal>
#include <limits>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "telemetry/history.h"
#include "telemetry/rates.h"
#include "telemetry/sinks/json_lines.h"
#include "telemetry/sinks/otlp.h"
#include "telemetry/sinks/prometheus.h"
#include "telemetry/sources/machine.h"

namespace stepscope {

namespace {

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();
constexpr Nanos kWatchInterval = 100 * kMillisecond;

// Keeps the rhythm, but does not catch up after a stall.
Nanos NextAfter(Nanos due, Nanos interval) {
  const Nanos now = SteadyClock();
  return due + interval > now ? due + interval : now + interval;
}

}  // namespace

// Only its thread touches the machine and the sinks, and never under the lock, so a driver that
// hangs cannot hold up a capture.
class Telemetry::Sampler {
 public:
  Sampler(const TelemetryOptions& options, Say say)
      : interval_(options.interval), source_(options.source), machine_(options.root, say) {
    if (interval_ <= 0) throw UsageError("--interval must be more than zero.");
    if (!options.otlp.empty()) otlp_ = std::make_unique<OtlpSender>(options.otlp, say);
    if (!options.jsonl.empty()) jsonl_ = std::make_unique<JsonLines>(options.jsonl, std::move(say));
    if (otlp_ || jsonl_) {
      std::signal(SIGPIPE, SIG_IGN);  // A sink's reader may leave.
      push_due_ = SteadyClock();
    }
    has_sinks_ = otlp_ || jsonl_ || options.is_scraped;
    is_scrape_wanted_ = options.is_scraped;
    thread_ = std::thread([this] { Run(); });
  }

  ~Sampler() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  // Prometheus dates values by the scrape, so rates from an older sample would wobble.
  std::string Scrape() {
    std::unique_lock lock(mutex_);
    const Nanos oldest = SteadyClock() - std::min(interval_, kSecond);
    const auto is_fresh = [&] { return scraped_at_ > oldest; };
    if (!is_fresh()) {
      is_scrape_wanted_ = true;
      changed_.notify_all();
    }
    return changed_.wait_for(lock, std::chrono::seconds(4), is_fresh) ? scraped_ : "";
  }

  void Watch(Nanos duration) {
    const std::lock_guard lock(mutex_);
    watch_ends_ = std::max(watch_ends_, SteadyClock() + duration);
    if (watch_due_ != kNever) return;
    watch_due_ = SteadyClock();
    changed_.notify_all();
  }

  std::vector<CounterSample> Between(Interval span, pid_t pid) {
    const std::lock_guard lock(mutex_);
    return history_.Between(span, pid);
  }

  bool PauseGpuCounters(Nanos duration) {
    const std::lock_guard lock(mutex_);
    pause_ends_ = SteadyClock() + duration;
    return has_gpu_counters_;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Run() {
    Lock lock(mutex_);
    while (!is_stopping_) {
      const Nanos due = is_scrape_wanted_ ? 0 : std::min(push_due_, watch_due_);
      if (due == kNever) {
        changed_.wait(lock);
      } else if (const Nanos left = due - SteadyClock(); left > 0) {
        changed_.wait_for(lock, std::chrono::nanoseconds(left));
      } else {
        TakeSample(lock);
      }
    }
    // Otherwise a job shorter than the interval would leave no rates.
    if (push_due_ == kNever) return;
    push_due_ = SteadyClock();
    TakeSample(lock);
  }

  void TakeSample(Lock& lock) {
    const Nanos now = SteadyClock();
    const bool is_pushed = now >= push_due_;
    const bool is_watched = now >= watch_due_;
    const bool is_scraped = std::exchange(is_scrape_wanted_, false);
    const bool may_use_gpu_counters = now >= pause_ends_;
    lock.unlock();
    Sample sample = source_ ? Sample{WallClock(), SteadyClock(), source_()}
                            : machine_.Read(may_use_gpu_counters);
    if (is_pushed || is_scraped) LabelJobs(sample);
    lock.lock();

    has_gpu_counters_ = machine_.HasGpuCounters();
    if (is_scraped) Publish(sample);
    if (is_watched) Remember(sample);
    if (is_pushed) push_due_ = NextAfter(push_due_, interval_);
    const bool is_idle = !has_sinks_ && watch_due_ == kNever;
    if (is_idle) has_gpu_counters_ = false;

    lock.unlock();
    if (is_pushed) Push(sample);
    if (is_idle) machine_.Close();
    lock.lock();
  }

  void Publish(Sample sample) {
    scrape_rates_.Complete(sample);
    scraped_ = PrometheusTextOf(sample);
    scraped_at_ = SteadyClock();
    changed_.notify_all();
  }

  void Remember(Sample sample) {
    watch_rates_.Complete(sample);
    // A watch's first sample is only a baseline: its averages reach back before the watch.
    if (last_watched_) history_.Add(sample, *last_watched_);
    last_watched_ = sample.time;
    watch_due_ = NextAfter(watch_due_, kWatchInterval);
    if (sample.steady_time < watch_ends_) return;
    watch_due_ = kNever;
    last_watched_.reset();
  }

  void Push(Sample& sample) {
    push_rates_.Complete(sample);
    if (jsonl_) jsonl_->Write(sample);
    if (otlp_) otlp_->Offer(sample);
  }

  const Nanos interval_;
  const std::function<std::vector<Reading>()> source_;
  bool has_sinks_ = false;
  Machine machine_;
  std::unique_ptr<JsonLines> jsonl_;
  std::unique_ptr<OtlpSender> otlp_;
  Rates push_rates_;
  Rates scrape_rates_;
  Rates watch_rates_;
  std::optional<Nanos> last_watched_;

  std::mutex mutex_;  // Guards all below. Times are on the steady clock.
  std::condition_variable changed_;
  Nanos push_due_ = kNever;
  Nanos watch_due_ = kNever;
  Nanos watch_ends_ = 0;
  Nanos pause_ends_ = 0;
  Nanos scraped_at_ = std::numeric_limits<Nanos>::min();
  std::string scraped_;
  WatchedSamples history_;
  bool is_scrape_wanted_ = false;
  bool has_gpu_counters_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

Telemetry::Telemetry(const TelemetryOptions& options, Say say)
    : sampler_(std::make_unique<Sampler>(options, std::move(say))) {}

Telemetry::~Telemetry() = default;

std::string Telemetry::PrometheusText() const { return sampler_->Scrape(); }

void Telemetry::Watch(Nanos duration) { sampler_->Watch(duration); }

std::vector<CounterSample> Telemetry::Between(Interval span, pid_t pid) const {
  return sampler_->Between(span, pid);
}

bool Telemetry::PauseGpuCounters(Nanos duration) { return sampler_->PauseGpuCounters(duration); }

}  // namespace stepscope
