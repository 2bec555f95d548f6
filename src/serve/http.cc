#include "serve/http.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <charconv>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace stepscope {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using Tcp = asio::ip::tcp;

constexpr std::size_t kThreads = 32;  // A slow query holds one.
constexpr std::uint32_t kMostHeaderBytes = 64 << 10;
constexpr std::uint64_t kMostBodyBytes = 2 << 20;  // web/src/api.ts knows it too.
constexpr std::chrono::seconds kRequestTime{5};
constexpr std::chrono::seconds kBodyTime{30};

// Undoes the escapes of a query string.
std::string Unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char* digits = text.data() + at + 1;
    unsigned char byte = 0;
    if (text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      plain += static_cast<char>(byte);
      at += 2;
    } else {
      plain += text[at] == '+' ? ' ' : text[at];
    }
  }
  return plain;
}

PageRequest RequestOf(const http::request<http::string_body>& message) {
  const std::string target(message.target());
  const std::size_t mark = target.find('?');
  const std::string query = message.method() == http::verb::post ? message.body()
                            : mark == std::string::npos          ? ""
                                                                 : target.substr(mark + 1);
  std::map<std::string, std::string> values;
  for (const std::string_view pair : Split(query, '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (!name.empty())
      values.emplace(Unescaped(name),
                     Unescaped(pair.substr(std::min(pair.size(), name.size() + 1))));
  }
  return {std::string(message.method_string()), std::string(message[http::field::host]),
          target.substr(0, mark), Parameters(std::move(values))};
}

// One connection, kept alive by the operation that it waits for.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Tcp::socket socket, const LoopbackHttp::Answer& answer)
      : stream_(std::move(socket)), answer_(answer) {}

  void Read() {
    parser_.emplace().header_limit(kMostHeaderBytes);
    parser_->body_limit(kMostBodyBytes);
    stream_.expires_after(kRequestTime);
    http::async_read_header(stream_, unread_, *parser_,
                            [self = shared_from_this()](beast::error_code error, std::size_t) {
                              if (!error) self->ReadBody();
                            });
  }

 private:
  void ReadBody() {
    if (parser_->is_done() || parser_->get().method() != http::verb::post) {
      Respond();
      return;
    }
    stream_.expires_after(kBodyTime);
    http::async_read(stream_, unread_, *parser_,
                     [self = shared_from_this()](beast::error_code error, std::size_t) {
                       if (!error) self->Respond();
                     });
  }

  void Respond() {
    const auto& request = parser_->get();
    Reply reply = answer_(RequestOf(request));
    response_ = {static_cast<http::status>(reply.status), request.version(), std::move(reply.body)};
    for (const auto& [name, value] : reply.headers) response_.set(name, value);
    // A body that is left unread would pass for the next request.
    response_.keep_alive(request.keep_alive() && parser_->is_done());
    response_.prepare_payload();
    if (request.method() == http::verb::head) response_.body().clear();
    stream_.expires_never();  // A large reply may have a slow tunnel to cross.
    http::async_write(stream_, response_,
                      [self = shared_from_this()](beast::error_code error, std::size_t) {
                        if (!error && self->response_.keep_alive()) self->Read();
                      });
  }

  beast::tcp_stream stream_;
  const LoopbackHttp::Answer& answer_;
  beast::flat_buffer unread_;
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

struct LoopbackHttp::Acceptor {
  Acceptor(int port, Answer answer_with)
      : answer(std::move(answer_with)),
        socket(threads, {asio::ip::make_address(kLoopback), static_cast<std::uint16_t>(port)}) {
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);  // The browser must not inherit it.
  }

  void Accept() {
    socket.async_accept(asio::make_strand(threads.get_executor()),
                        beast::bind_front_handler(&Acceptor::Serve, this));
  }

  void Serve(beast::error_code error, Tcp::socket client) {
    // Until descriptors are free again.
    if (error) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    Accept();
    if (error) return;
    // NOLINTNEXTLINE(bugprone-unused-return-value): a broken socket fails at its first read.
    client.set_option(Tcp::no_delay(true), error);
    std::make_shared<Session>(std::move(client), answer)->Read();
  }

  Answer answer;
  asio::thread_pool threads{kThreads};
  Tcp::acceptor socket;
};

LoopbackHttp::LoopbackHttp(int port, Answer answer) {
  try {
    acceptor_ = std::make_unique<Acceptor>(port, std::move(answer));
  } catch (const beast::system_error&) {
    throw Error(fmt::format("Port {} is in use or not allowed.", port),
                {"Choose another, or leave out {}.", {{"port"}}});
  }
  port_ = acceptor_->socket.local_endpoint().port();
  acceptor_->Accept();
}

LoopbackHttp::~LoopbackHttp() {
  acceptor_->threads.stop();
  acceptor_->threads.join();
}

}  // namespace stepscope
