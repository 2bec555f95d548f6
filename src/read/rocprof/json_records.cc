#include "read/rocprof/json_records.h"

#include <fmt/format.h>

#include "read/kineto/json_cursor.h"
#include "read/kineto/text_search.h"
#include "read/rocprof/text_window.h"

namespace stepscope {
namespace {

class JsonRecordWalker {
 public:
  JsonRecordWalker(TextWindow& window, RocprofLosses& losses, const JsonRecordVisitor& visit)
      : window_(window), losses_(losses), visit_(visit) {}

  void Run() {
    const bool is_whole = WalkValue("", 0);
    if (is_whole) {
      losses_.has_trailing_data = Peek().has_value();
    } else if (window_.is_oversized()) {
      losses_.oversized = "The file";
    } else if (hit_end_) {
      losses_.cut = "The file";
    } else {
      losses_.Skip(fmt::format("near byte {}, and nothing after it was read", window_.offset()));
    }
  }

 private:
  static constexpr std::size_t kLongestPath = 1024;

  // The next byte that is not white space.
  std::optional<char> Peek() {
    do {
      const std::string_view rest = window_.rest();
      const std::size_t first = std::min(rest.find_first_not_of(kSpace), rest.size());
      window_.Drop(first);
      if (first < rest.size()) return rest[first];
    } while (window_.Grow());
    hit_end_ = true;
    return std::nullopt;
  }

  bool Take(char wanted) {
    if (Peek() != wanted) return false;
    window_.Drop(1);
    return true;
  }

  // Starts again whenever the value runs past the window.
  template <typename Read>
  bool Parse(Read read) {
    while (true) {
      const std::string_view rest = window_.rest();
      JsonCursor cursor(rest, Quoting::kAsWritten);
      cursor.Peek();
      if (read(cursor)) {
        window_.Drop(static_cast<std::size_t>(cursor.position() - rest.data()));
        return true;
      }
      if (!cursor.hit_end()) return false;
      hit_end_ = !window_.Grow();
      if (hit_end_) return false;
    }
  }

  bool Flatten(JsonCursor& cursor, JsonPlace place, int depth) {
    const char first = cursor.Peek();
    if (first == '[') return cursor.ReadJson(place, record_.Add(key_), depth);
    if (first != '{') {
      scalar_.text.clear();
      if (!cursor.ReadScalar(place, scalar_)) return false;
      record_.Add(key_) = scalar_.text;
      return true;
    }
    const std::size_t length = key_.size();
    return depth < kMaxNesting && cursor.ReadObject([&](const std::string& key) {
      key_.resize(length);
      key_.append(length == 0 ? "" : ".").append(key);
      return key_.size() < kLongestPath && ++fields_ < kMostFields &&
             Flatten(cursor, JsonPlace::kMember, depth + 1);
    });
  }

  bool ReadRecord(std::string_view path, JsonPlace place) {
    const std::uint64_t offset = window_.offset();
    const bool is_read = Parse([&](JsonCursor& cursor) {
      record_.Clear();
      key_.clear();
      fields_ = 0;
      return Flatten(cursor, place, 0);
    });
    if (is_read && !visit_(process_, path, record_))
      losses_.Skip(fmt::format("near byte {}", offset));
    return is_read;
  }

  // To the list's next object, or to its end.
  void SkipDamage() {
    losses_.Skip(fmt::format("near byte {}", window_.offset()));
    while (const std::optional<char> next = Peek()) {
      if (next == ']') return;
      window_.Drop(1);
      if (next == ',' && Peek() == '{') return;
    }
  }

  bool WalkList(const std::string& path, int depth) {
    while (!Take(']')) {
      if (hit_end_) return false;
      if (Take(',')) continue;
      const std::uint64_t start = window_.offset();
      if (depth == 1 && path == "rocprofiler-sdk-tool") {
        if (!WalkValue("", depth + 1)) return false;
        ++process_;
      } else {
        ReadRecord(path, JsonPlace::kElement);
      }
      // Neither a broken value nor a missing one takes any text.
      if (window_.offset() == start && !hit_end_) SkipDamage();
    }
    return true;
  }

  bool WalkValue(const std::string& path, int depth) {
    if (depth > kMaxNesting || path.size() > kLongestPath) return false;
    if (Take('[')) return WalkList(path, depth);
    if (!Take('{')) return ReadRecord(path, JsonPlace::kMember);
    while (!Take('}')) {
      if (Take(',')) continue;
      std::string key;
      const auto read_key = [&](JsonCursor& cursor) {
        key.clear();
        return cursor.ReadString(JsonPlace::kKey, key);
      };
      if (Peek() != '"' || !Parse(read_key) || !Take(':') ||
          !WalkValue(path.empty() ? key : fmt::format("{}.{}", path, key), depth + 1))
        return false;
    }
    return true;
  }

  static constexpr int kMostFields = 4096;

  TextWindow& window_;
  RocprofLosses& losses_;
  const JsonRecordVisitor& visit_;
  FlatJsonRecord record_;
  Scalar scalar_;
  std::string key_;
  int fields_ = 0;
  std::size_t process_ = 0;
  bool hit_end_ = false;
};

}  // namespace

std::string_view FlatJsonRecord::Text(std::string_view key) const {
  for (std::size_t field = 0; field < size_; ++field) {
    if (fields_[field].first == key) return fields_[field].second;
  }
  return {};
}

std::optional<std::int64_t> FlatJsonRecord::Count(std::string_view key) const {
  return ParseRocprofCount(Text(key));
}

std::string& FlatJsonRecord::Add(std::string_view key) {
  if (size_ == fields_.size()) fields_.emplace_back();
  auto& [name, value] = fields_[size_++];
  name = key;
  value.clear();
  return value;
}

void ForEachJsonRecord(Source& source, const ReadOptions& options, RocprofLosses& losses,
                       const JsonRecordVisitor& visit) {
  TextWindow window(source, options.block_bytes);
  JsonRecordWalker(window, losses, visit).Run();
  losses.fault = source.Fault();
}

}  // namespace stepscope
