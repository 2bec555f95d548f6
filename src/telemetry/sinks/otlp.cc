#include "telemetry/sinks/otlp.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "telemetry/sinks/otlp_headers.h"
#include "telemetry/sinks/otlp_json.h"

namespace stepscope {

namespace {

constexpr ConnectionLimits kLimits{
    .silence = 5 * kSecond, .reading_ends = 10 * kSecond, .writing_ends = 10 * kSecond};

bool LacksTrust(const HttpOutcome& outcome) {
  return outcome.fault == NetFault::kNoTls || outcome.fault == NetFault::kUntrusted;
}

// The statuses are those that OTLP's specification calls retryable.
bool MayPassLater(const HttpOutcome& outcome) {
  return outcome.status == 0
             ? !LacksTrust(outcome)
             : outcome.status == 429 || (outcome.status >= 502 && outcome.status <= 504);
}

// With jitter, so that a cluster's hosts do not all return at once.
Nanos PauseBeforeRetry(const HttpOutcome& outcome, int tries) {
  constexpr std::int64_t kMostSeconds = 300;
  const Nanos most = 250 * kMillisecond << tries;
  std::random_device random;
  const std::int64_t asked = ParseInteger(outcome.retry_after).value_or(0);
  return std::max(std::clamp<std::int64_t>(asked, 0, kMostSeconds) * kSecond,
                  std::uniform_int_distribution<Nanos>(most / 2, most)(random));
}

std::string TroubleWithCollector(const HttpOutcome& outcome) {
  if (outcome.status != 0) return fmt::format("answers with HTTP status {}", outcome.status);
  return LacksTrust(outcome) ? "does not offer TLS with a certificate that this system trusts"
                             : "does not answer";
}

}  // namespace

OtlpSender::Target OtlpSender::Parse(std::string_view url) {
  constexpr const char* kAdvice = "--otlp needs a URL such as http://localhost:4318.";
  if (!StartsWithAny(url, {"http://", "https://"}) || ContainsAny(url, {" ", "\r", "\n"}))
    throw UsageError(kAdvice);
  const bool is_secure = url.starts_with("https");
  url.remove_prefix(url.find("//") + 2);
  std::string_view host = url.substr(0, url.find('/'));
  const std::string_view path =
      url.size() > host.size() + 1 ? url.substr(host.size()) : "/v1/metrics";
  std::int64_t port = is_secure ? 443 : 80;
  if (const std::size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    port = ParseInteger(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || ContainsAny(host, {"@", "?", "[", "]"}) || port < 1 || port > 65535)
    throw UsageError(kAdvice);
  return {{.address = {std::string(host), static_cast<int>(port)},
           .tls = is_secure ? ClientTls("") : nullptr,
           .limits = kLimits,
           .headers = OtlpHeaders()},
          std::string(path)};
}

OtlpSender::OtlpSender(const std::string& url, Say say)
    : target_(Parse(url)), say_(std::move(say)), thread_([this] { Run(); }) {}

OtlpSender::~OtlpSender() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(500),
                    [this] { return waiting_.empty() && !is_posting_; });
  stop_.request_stop();
  lock.unlock();
  changed_.notify_all();
  thread_.join();
}

void OtlpSender::Offer(const Sample& sample) {
  std::string body = OtlpJsonOf(sample);
  const std::lock_guard lock(mutex_);
  waiting_ = std::move(body);
  changed_.notify_all();
}

void OtlpSender::Run() {
  constexpr int kMostTries = 5;
  bool has_complained = false;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stop_.stop_requested() || !waiting_.empty(); });
    if (stop_.stop_requested()) return;
    std::string body;
    is_posting_ = true;
    for (int tries = 1; !stop_.stop_requested(); ++tries) {
      if (!waiting_.empty()) body = std::exchange(waiting_, {});
      lock.unlock();
      const HttpOutcome outcome = Post(body);
      const bool may_pass = MayPassLater(outcome);
      if (!outcome.is_accepted() && !std::exchange(has_complained, true))
        say_(fmt::format("The OTLP collector at {} {}. Samples are {}dropped while that lasts.",
                         target_.collector.address.Text(), TroubleWithCollector(outcome),
                         may_pass ? "tried again, and then " : ""));
      lock.lock();
      if (!may_pass) break;
      changed_.wait_for(lock, std::chrono::nanoseconds(PauseBeforeRetry(outcome, tries)),
                        [this] { return stop_.stop_requested(); });
      if (tries == kMostTries) break;
    }
    is_posting_ = false;
    changed_.notify_all();
  }
}

HttpOutcome OtlpSender::Post(const std::string& body) const {
  return AskHttp(
      target_.collector, {"POST", target_.path, body}, [](std::string_view /*reply*/) {},
      stop_.get_token());
}

}  // namespace stepscope
