#pragma once

#include <fmt/format.h>

#include <concepts>
#include <cstring>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/output.h"
#include "base/text.h"
#include "base/time.h"
#include "write/digits.h"

namespace stepscope {

// Texts repeat in millions of events, so callers have them escaped once and keep them.
class JsonString {
 public:
  JsonString() = default;  // Absent.
  explicit JsonString(std::string_view text) { AppendJsonString(json_, text); }

  [[nodiscard]] const std::string& json() const { return json_; }
  explicit operator bool() const { return !json_.empty(); }

 private:
  std::string json_;
};

// A process and a thread. Ids that spell integers are written as numbers.
class KinetoTrack {
 public:
  KinetoTrack(std::string_view process, std::string_view thread);

  [[nodiscard]] const std::string& json() const { return json_; }

 private:
  std::string json_;
};

// An argument's name, which the compiler has seen to need no escapes.
struct PlainKey {
  template <std::convertible_to<std::string_view> Text>
  consteval PlainKey(const Text& key) : text(key) {  // NOLINT(google-explicit-constructor)
    for (const char letter : text) {
      if (letter < ' ' || letter == '"' || letter == '\\') std::abort();
    }
  }

  std::string_view text;
};

// Streams a file of Kineto JSON. An event is Begin, any number of arguments, and End.
class KinetoWriter {
 public:
  struct Event {
    char phase;
    const JsonString& category;
    const JsonString& name;
    const KinetoTrack& track;
    std::optional<Nanos> start;
    std::optional<Nanos> duration;
    std::string_view flow_id;      // As JSON, or empty.
    bool is_process_wide = false;  // For an instant.
  };
  struct FlowEnd {
    const KinetoTrack& track;
    Nanos time;
  };

  // `metadata` has the top-level members other than the events, and at least one.
  KinetoWriter(const nlohmann::ordered_json& metadata, const Output& output);
  KinetoWriter(const KinetoWriter&) = delete;
  KinetoWriter& operator=(const KinetoWriter&) = delete;

  KinetoWriter& Begin(const Event& event);
  template <std::integral Integer>
  [[gnu::always_inline]] KinetoWriter& Argument(PlainKey key, Integer number) {
    Key(key);
    if constexpr (std::same_as<Integer, bool>) {
      Put(number ? "true" : "false");
    } else {
      const bool is_negative = number < Integer{0};
      const auto bits = static_cast<std::uint64_t>(number);
      if (is_negative) Put("-");
      end_ = PutDecimal(Room(kDecimalRoom), is_negative ? 0 - bits : bits);
    }
    return *this;
  }
  KinetoWriter& Argument(PlainKey key, double number);  // It must be finite.
  KinetoWriter& Argument(PlainKey key, const JsonString& text);
  KinetoWriter& JsonArgument(const JsonString& key, std::string_view json);
  // Any number of arguments, as the inside of a JSON object.
  KinetoWriter& JsonArguments(std::string_view members);
  void End() { Put("}}"); }

  // The two ends of an arrow, by which other tools join events.
  void StartFlow(const JsonString& kind, std::int64_t id, FlowEnd from) {
    Flow('s', kind, id, from);
  }
  void FinishFlow(const JsonString& kind, std::int64_t id, FlowEnd to) { Flow('f', kind, id, to); }

  void Finish();

 private:
  void Head(const Event& event);
  void Flow(char phase, const JsonString& kind, std::int64_t id, FlowEnd end);
  void Flush();
  void Grow(std::size_t size);
  // Where the next `size` bytes can go.
  [[gnu::always_inline]] char* Room(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - end_)) [[unlikely]]
      Grow(size);
    return end_;
  }
  // Inline, unlike std::string's appending, which made the recorder slower.
  [[gnu::always_inline]] void Put(std::string_view piece) {
    char* const out = Room(piece.size());
    std::memcpy(out, piece.data(), piece.size());
    end_ = out + piece.size();
  }
  void NextArgument() {
    if (std::exchange(has_arguments_, true)) Put(",");
  }
  [[gnu::always_inline]] void Key(PlainKey key) {
    NextArgument();
    Put("\"");
    Put(key.text);
    Put("\":");
  }

  const Output& output_;
  std::vector<char> text_;
  char* end_ = nullptr;  // Of what has been put there.
  char* limit_ = nullptr;
  bool has_arguments_ = false;  // The present event.
  bool has_events_ = false;
};

}  // namespace stepscope
