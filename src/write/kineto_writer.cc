#include "write/kineto_writer.h"

#include <nlohmann/json.hpp>

namespace stepscope {
namespace {

std::string IdAsJson(std::string_view id) {
  const std::optional<std::int64_t> number = ParseInteger(id);
  return number && std::to_string(*number) == id ? std::string(id) : JsonString(id).json();
}

[[gnu::always_inline]] inline char* PutText(char* out, std::string_view text) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

// Names are short, and calling memcpy for each would cost more than the copying.
[[gnu::always_inline]] inline char* PutName(char* out, std::string_view name) {
  const std::size_t size = name.size();
  if (size < 8 || size > 32) return PutText(out, name);
  if (size < 16) {
    std::memcpy(out, name.data(), 8);
    std::memcpy(out + size - 8, name.data() + size - 8, 8);
  } else {
    std::memcpy(out, name.data(), 16);
    std::memcpy(out + size - 16, name.data() + size - 16, 16);
  }
  return out + size;
}

[[gnu::always_inline]] inline char* PutMicroseconds(char* out, Nanos time) {
  if (time < 0) *out++ = '-';
  const auto bits = static_cast<std::uint64_t>(time);
  const std::uint64_t size = time < 0 ? 0 - bits : bits;
  out = PutDecimal(out, size / kMicrosecond);
  const auto fraction = static_cast<std::uint32_t>(size % kMicrosecond);
  *out++ = '.';
  *out++ = static_cast<char>('0' + fraction / 100);
  *out++ = static_cast<char>('0' + fraction / 10 % 10);
  *out++ = static_cast<char>('0' + fraction % 10);
  return out;
}

}  // namespace

KinetoTrack::KinetoTrack(std::string_view process, std::string_view thread)
    : json_(fmt::format(R"(,"pid":{},"tid":{})", IdAsJson(process), IdAsJson(thread))) {}

KinetoWriter::KinetoWriter(const nlohmann::ordered_json& metadata, const Output& output)
    : output_(output) {
  // Indented, since HolisticTraceAnalysis looks for the rank with a space after its colon.
  const std::string object =
      metadata.dump(1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  Put(std::string_view(object).substr(0, object.rfind("\n}")));
  Put(",\n\"traceEvents\": [");
}

void KinetoWriter::Flush() {
  output_({text_.data(), static_cast<std::size_t>(end_ - text_.data())});
  end_ = text_.data();
}

void KinetoWriter::Grow(std::size_t size) {
  const auto used = static_cast<std::size_t>(end_ - text_.data());
  text_.resize(2 * (used + size));
  end_ = text_.data() + used;
  limit_ = text_.data() + text_.size();
}

void KinetoWriter::Head(const Event& event) {
  constexpr std::ptrdiff_t kFull = 24 << 10;  // It stays in the nearest cache.
  constexpr std::size_t kRoomForTheRest = 128 + 2 * kDecimalRoom;
  if (end_ - text_.data() >= kFull) Flush();
  char* out = Room(event.category.json().size() + event.name.json().size() +
                   event.track.json().size() + event.flow_id.size() + kRoomForTheRest);
  if (std::exchange(has_events_, true)) *out++ = ',';
  out = PutText(out, "\n{\"ph\":");
  if (const char lower = static_cast<char>(event.phase | 0x20); lower >= 'a' && lower <= 'z') {
    *out++ = '"';
    *out++ = event.phase;
    *out++ = '"';
  } else {
    out = PutText(out, JsonString({&event.phase, 1}).json());
  }
  if (event.category) out = PutName(PutText(out, R"(,"cat":)"), event.category.json());
  if (event.phase == 'i') out = PutText(out, event.is_process_wide ? R"(,"s":"p")" : R"(,"s":"t")");
  if (event.phase == 'f') out = PutText(out, R"(,"bp":"e")");
  out = PutName(PutText(out, R"(,"name":)"), event.name.json());
  out = PutName(out, event.track.json());
  if (event.start) out = PutMicroseconds(PutText(out, R"(,"ts":)"), *event.start);
  if (event.duration) out = PutMicroseconds(PutText(out, R"(,"dur":)"), *event.duration);
  if (!event.flow_id.empty()) out = PutText(PutText(out, R"(,"id":)"), event.flow_id);
  end_ = out;
}

KinetoWriter& KinetoWriter::Begin(const Event& event) {
  Head(event);
  Put(R"(,"args":{)");
  has_arguments_ = false;
  return *this;
}

KinetoWriter& KinetoWriter::Argument(PlainKey key, double number) {
  Key(key);
  constexpr std::size_t kLongestDouble = 32;
  end_ = fmt::format_to(Room(kLongestDouble), "{}", number);
  return *this;
}

KinetoWriter& KinetoWriter::Argument(PlainKey key, const JsonString& text) {
  Key(key);
  Put(text.json());
  return *this;
}

KinetoWriter& KinetoWriter::JsonArgument(const JsonString& key, std::string_view json) {
  NextArgument();
  Put(key.json());
  Put(":");
  Put(json);
  return *this;
}

KinetoWriter& KinetoWriter::JsonArguments(std::string_view members) {
  if (members.empty()) return *this;
  NextArgument();
  Put(members);
  return *this;
}

void KinetoWriter::Flow(char phase, const JsonString& kind, std::int64_t id, FlowEnd end) {
  const fmt::format_int digits(id);
  Head({phase, kind, kind, end.track, end.time, std::nullopt, {digits.data(), digits.size()}});
  Put("}");
}

void KinetoWriter::Finish() {
  Put("\n]\n}\n");
  Flush();
}

}  // namespace stepscope
