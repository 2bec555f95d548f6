#include "daemon/kineto/protocol.h"

#include <cstdint>
#include <cstring>

namespace stepscope {

namespace {

// The header is the payload's length in 8 bytes and a type in 32, all in native byte order.
constexpr std::size_t kTypeAt = 8, kHeaderBytes = 40;

template <typename T>
T At(std::string_view bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Datagram(std::string_view type, std::string_view payload) {
  std::string bytes = BytesOf<std::uint64_t>(payload.size()).append(type);
  bytes.resize(kHeaderBytes);
  return bytes.append(payload);
}

}  // namespace

std::optional<KinetoMessage> ParseKinetoMessage(std::string_view datagram) {
  // A poll has a mask, a number of pids, a job id and the pids; a context a GPU, a pid and a job
  // id.
  constexpr std::size_t kFixedBytes = 16;
  constexpr int kTakesTraces = 2;
  if (datagram.size() < kHeaderBytes + kFixedBytes) return std::nullopt;
  const std::string_view payload = datagram.substr(kHeaderBytes);
  if (At<std::uint64_t>(datagram, 0) != payload.size()) return std::nullopt;
  std::string_view type = datagram.substr(kTypeAt, kHeaderBytes - kTypeAt);
  type = type.substr(0, type.find('\0'));
  if (type == "ctxt") return KinetoMessage{};
  if (type != "req" || payload.size() < kFixedBytes + sizeof(std::int32_t)) return std::nullopt;
  return KinetoMessage{true, (At<std::int32_t>(payload, 0) & kTakesTraces) != 0,
                       At<std::int32_t>(payload, kFixedBytes)};
}

std::string PollReply(std::string_view config) { return Datagram("req", config); }

// How many of the job's processes share the GPU, which matters only to Kineto's event profiler.
std::string ContextReply() { return Datagram("ctxt", BytesOf<std::int32_t>(1)); }

}  // namespace stepscope
