#include "control/net/http.h"

#include <openssl/crypto.h>

#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "base/error.h"

namespace stepscope {

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

constexpr int kHttpVersion = 11;
constexpr std::size_t kPiece = std::size_t{64} << 10;

// A Connection in the shape of Asio's SyncReadStream and SyncWriteStream.
struct Stream {
  template <typename Buffers>
  std::size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const asio::mutable_buffer first = *asio::buffer_sequence_begin(buffers);
    const std::size_t size = connection.ReadSome({static_cast<char*>(first.data()), first.size()});
    error = size > 0 ? beast::error_code() : asio::error::eof;
    return size;
  }
  template <typename Buffers>
  std::size_t write_some(const Buffers& buffers, beast::error_code& error) {
    const std::string bytes = beast::buffers_to_string(buffers);
    error = connection.Write(bytes) ? beast::error_code() : asio::error::broken_pipe;
    return error ? 0 : bytes.size();
  }
  // The concepts name these too, but Beast calls only those above.
  std::size_t read_some(const auto& buffers);
  std::size_t write_some(const auto& buffers);

  Connection& connection;
};

using Request = http::request<http::string_body>;

bool CarriesToken(const Request& request, const std::string& token) {
  const auto given = request[http::field::authorization];
  const std::string wanted = "Bearer " + token;
  return given.size() == wanted.size() &&
         CRYPTO_memcmp(given.data(), wanted.data(), given.size()) == 0;
}

// Throws if the client leaves.
void Send(const HttpReply& reply, bool has_body, Stream& stream) {
  http::response<http::empty_body> head(static_cast<http::status>(reply.status), kHttpVersion);
  head.set(http::field::content_type, reply.type);
  head.keep_alive(false);
  reply.stream ? head.chunked(true) : head.content_length(reply.body.size());
  http::response_serializer<http::empty_body> serializer(head);
  http::write_header(stream, serializer);
  if (!has_body) return;
  if (!reply.stream) return static_cast<void>(asio::write(stream, asio::buffer(reply.body)));
  reply.stream([&](std::string_view bytes) {
    if (!bytes.empty())
      asio::write(stream, http::make_chunk(asio::buffer(bytes.data(), bytes.size())));
  });
  asio::write(stream, http::make_chunk_last());
}

Request MessageFor(const HttpPeer& server, const HttpRequest& request) {
  Request message(http::string_to_verb(request.method), request.path, kHttpVersion, request.body);
  const std::string host = server.address.Text();
  const bool has_usual_port = server.address.port == (server.tls ? 443 : 80);
  message.set(http::field::host, has_usual_port ? host.substr(0, host.rfind(':')) : host);
  message.set(http::field::user_agent, "stepscope");
  message.set(http::field::content_type, "application/json");
  if (!server.token.empty()) message.set(http::field::authorization, "Bearer " + server.token);
  for (const auto& [name, value] : server.headers) message.set(name, value);
  message.keep_alive(false);
  message.prepare_payload();
  return message;
}

HttpOutcome ReadReply(Stream& stream, beast::flat_buffer& unread, const Output& output) {
  constexpr std::size_t kLongestRefusal = 500;
  http::response_parser<http::buffer_body> parser;
  parser.header_limit(kPiece);
  parser.body_limit(UINT64_MAX);
  beast::error_code error;
  http::read_header(stream, unread, parser, error);
  HttpOutcome outcome{.status = error ? 0 : static_cast<int>(parser.get().result_int())};
  if (!error) outcome.retry_after = std::string(parser.get()[http::field::retry_after]);
  std::string piece(kPiece, '\0');
  while (!error && !parser.is_done() && outcome.refusal.size() < kLongestRefusal) {
    auto& body = parser.get().body();
    body.data = piece.data();
    body.size = piece.size();
    http::read(stream, unread, parser, error);
    if (error == http::error::need_buffer) error = {};
    const std::string_view bytes(piece.data(), piece.size() - body.size);
    if (outcome.is_accepted()) {
      output(bytes);
    } else {
      outcome.refusal = bytes.substr(0, kLongestRefusal);
    }
  }
  if (error) outcome.fault = NetFault::kBrokenOff;
  return outcome;
}

}  // namespace

Listener::Handler ServeHttp(std::string token,
                            std::function<HttpReply(const HttpRequest&)> answer) {
  return [token = std::move(token), answer = std::move(answer)](Connection& connection) {
    Stream stream{connection};
    beast::flat_buffer unread;
    http::request_parser<http::string_body> parser;
    parser.header_limit(Listener::kMostRequestBytes);
    parser.body_limit(Listener::kMostRequestBytes);
    beast::error_code fault;
    // Apart, since older parsers overlook the body's limit when they take both at once.
    http::read_header(stream, unread, parser, fault);
    const Request& request = parser.get();
    connection.is_trusted = !fault && !token.empty() && CarriesToken(request, token);
    if (!fault) http::read(stream, unread, parser, fault);

    HttpReply reply{.type = "text/plain"};
    if (fault) {
      reply.status = 400;
      reply.body = "The request is malformed, too large or too slow.";
    } else if (!token.empty() && !connection.is_trusted) {
      reply.status = 401;
      reply.body =
          "The token is not the daemon's. Copy its token file, or name it with --token-file.";
    } else {
      const std::string target(request.target());
      try {
        reply = answer({std::string(request.method_string()), target.substr(0, target.find('?')),
                        request.body()});
      } catch (const Error& error) {
        reply.status = 400;
        reply.body = error.what();
      }
    }
    Send(reply, request.method() != http::verb::head, stream);
  };
}

HttpOutcome AskHttp(const HttpPeer& server, const HttpRequest& request, const Output& output,
                    const std::stop_token& stop) {
  Descriptor socket = Connect(server.address, stop);
  if (!socket) return {NetFault::kUnreachable};
  Connection connection(std::move(socket), server.tls, server.limits);
  const std::stop_callback abort(stop, [&] { connection.Abort(); });
  if (server.tls != nullptr) {
    const NetFault fault = connection.VerifyServer(server.address.host);
    if (fault != NetFault::kNone) return {fault};
  }
  Stream stream{connection};
  beast::error_code error;
  http::write(stream, MessageFor(server, request), error);
  if (error) return {NetFault::kBrokenOff};
  beast::flat_buffer unread(2 * kPiece);
  unread.reserve(kPiece);
  HttpOutcome outcome = ReadReply(stream, unread, output);
  // Some servers send "100 Continue" unasked.
  return outcome.status == 100 ? ReadReply(stream, unread, output) : outcome;
}

}  // namespace stepscope
