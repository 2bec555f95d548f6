#include "telemetry/sinks/otlp.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <httplib.h>

#include "base/error.h"
#include "base/text.h"
#include "telemetry/sinks/otlp_json.h"

namespace stepscope {

namespace {

constexpr int kPatienceSeconds = 5;

}  // namespace

OtlpSender::Target OtlpSender::Parse(std::string_view url) {
  constexpr const char* kAdvice = "--otlp needs a URL such as http://localhost:4318.";
  if (!StartsWithAny(url, {"http://", "https://"}) || ContainsAny(url, {" ", "\r", "\n"}))
    throw UsageError(kAdvice);
  Target target{url.starts_with("https")};
  url.remove_prefix(url.find("//") + 2);
  std::string_view host = url.substr(0, url.find('/'));
  target.path = url.size() > host.size() + 1 ? url.substr(host.size()) : "/v1/metrics";
  std::int64_t port = target.is_secure ? 443 : 80;
  if (const std::size_t colon = host.rfind(':');
      colon != std::string_view::npos && !host.ends_with(']')) {
    port = ParseInteger(host.substr(colon + 1)).value_or(0);
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || ContainsAny(host, {"@", "?", "[", "]"}) || port < 1 || port > 65535)
    throw UsageError(kAdvice);
  target.host = host;
  target.port = static_cast<int>(port);
  return target;
}

OtlpSender::OtlpSender(const std::string& url, Say say)
    : target_(Parse(url)), say_(std::move(say)), thread_([this] { Run(); }) {}

OtlpSender::~OtlpSender() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(500),
                    [this] { return waiting_.empty() && !posting_since_; });
  is_stopping_ = true;
  if (socket_) shutdown(socket_.get(), SHUT_RDWR);
  lock.unlock();
  changed_.notify_all();
  thread_.join();
}

void OtlpSender::Offer(const Sample& sample) {
  std::string body = OtlpJsonOf(sample);
  const std::lock_guard lock(mutex_);
  if (socket_ && posting_since_ < SteadyClock() - 2 * kPatienceSeconds * kSecond)
    shutdown(socket_.get(), SHUT_RDWR);
  waiting_ = std::move(body);
  changed_.notify_all();
}

void OtlpSender::Run() {
  // Kept, since a new one would spend 40 ms on loading the trusted certificates.
  const std::unique_ptr<httplib::ClientImpl> client = MakeClient();
  bool has_complained = false;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return is_stopping_ || !waiting_.empty(); });
    if (is_stopping_) return;
    const std::string body = std::exchange(waiting_, {});
    posting_since_ = SteadyClock();
    lock.unlock();
    const std::string trouble = Post(*client, body);
    if (!trouble.empty() && !std::exchange(has_complained, true))
      say_(fmt::format("The OTLP collector at {}:{} {}. Samples are dropped while that lasts.",
                       target_.host, target_.port, trouble));
    lock.lock();
    socket_ = Descriptor();
    posting_since_.reset();
    changed_.notify_all();
  }
}

std::unique_ptr<httplib::ClientImpl> OtlpSender::MakeClient() {
  std::unique_ptr<httplib::ClientImpl> client =
      target_.is_secure ? std::make_unique<httplib::SSLClient>(target_.host, target_.port)
                        : std::make_unique<httplib::ClientImpl>(target_.host, target_.port);
  client->set_connection_timeout(2);
  client->set_read_timeout(kPatienceSeconds);
  client->set_write_timeout(kPatienceSeconds);
  client->set_socket_options([this](int socket) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);  // The job must not inherit it.
    const std::lock_guard lock(mutex_);
    socket_ = Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  });
  return client;
}

std::string OtlpSender::Post(httplib::ClientImpl& client, const std::string& body) const {
  int status = 0;
  httplib::Request request;
  request.method = "POST";
  request.path = target_.path;
  request.body = body;
  request.set_header("Content-Type", "application/json");
  request.response_handler = [&](const httplib::Response& response) {
    status = response.status;
    return true;
  };
  request.content_receiver = [](const char* /*data*/, auto... /*sizes*/) { return true; };
  const httplib::Result result = client.send(request);
  if (result) status = result->status;
  if (status / 100 == 2) return "";
  if (status != 0) return fmt::format("answers with HTTP status {}", status);
  return Contains(httplib::to_string(result.error()), "SSL")
             ? "does not offer TLS with a certificate that this system trusts"
             : "does not answer";
}

}  // namespace stepscope
