#include "read/kineto/document_scanner.h"
#include "read/bytes/text_start.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "read/kineto/text_search.h"
#include "read/limits.h"

namespace stepscope {
namespace {

constexpr std::string_view kSeparators = ", \n\r\t";
constexpr std::string_view kEventsKey = "\"traceEvents\"";

// Whether the next member, or the end of the document, is at the start of `text`.
bool IsMemberBorder(std::string_view text) {
  const std::size_t next = text.find_first_not_of(kSeparators);
  if (next == kNotFound) return true;
  if (text[next] == '"') return next > 0;
  const std::size_t after = text.find_first_not_of(kSpace, next + 1);
  return text[next] == '}' && (after == kNotFound || !Contains(",\"}]", text.substr(after, 1)));
}

// Where a value that is not JSON seems to end: before the next key outside its brackets.
std::size_t FindNextMember(std::string_view text) {
  int depth = 0;
  std::size_t first_key = kNotFound;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' || text[at] == '[') ++depth;
    if (text[at] == '}' || text[at] == ']') --depth;
    if (depth < 0 && text.find_first_not_of(kSpace, at + 1) == kNotFound) return at;
    if (text[at] != ',') continue;
    const std::size_t next = text.find_first_not_of(kSpace, at + 1);
    if (next == kNotFound || KeyLength(text.substr(next)) == 0) continue;
    if (depth <= 0) return at;
    first_key = std::min(first_key, at);
  }
  return std::min(first_key, text.find_last_not_of(kSpace));
}

}  // namespace

std::size_t DocumentScanner::Scan(Stretch stretch, std::size_t stop, Batch& batch) {
  std::size_t at = 0;
  while (at < stretch.text.size() && !stopped() && !(in_events() && at >= stop)) {
    const std::optional<std::size_t> taken =
        Advance(stretch.From(at), stop - std::min(stop, at), batch);
    if (!taken) break;
    at += *taken;
  }
  if (!stopped() && stretch.text.size() - at > kMaxValueBytes && !(in_events() && at >= stop)) {
    batch.damage.Add(Bit(Flaw::kOversized), stretch.offset + at);
    state_ = State::kStopped;
  }
  if (stretch.is_final) Finish(stretch.offset + at, batch.damage);
  return at;
}

void DocumentScanner::Finish(std::uint64_t offset, Damage& damage) {
  // The trace event format lets a bare list go without its closing bracket.
  const bool whole = state_ == State::kAfterDocument || stopped() || is_bare_list_;
  if (!whole && !list_was_cut_) damage.Add(Bit(Flaw::kTruncated), offset);
  state_ = State::kStopped;
}

std::optional<std::size_t> DocumentScanner::Advance(Stretch stretch, std::size_t stop,
                                                    Batch& batch) {
  switch (state_) {
    case State::kStart:
      return ScanStart(stretch);
    case State::kMembers:
      return ScanMember(stretch, batch.damage);
    case State::kListStart:
      return ScanListStart(stretch, batch.damage);
    case State::kEvents:
      return ScanEvents(stretch, stop, batch);
    default:
      break;
  }
  const std::size_t data = stretch.text.find_first_not_of(std::string_view(" \n\r\t\0\x1A", 6));
  if (data != kNotFound) {
    batch.damage.Add(Bit(Flaw::kTrailingData), stretch.offset + data);
    state_ = State::kStopped;
  }
  return stretch.text.size();
}

std::optional<std::size_t> DocumentScanner::ScanStart(Stretch stretch) {
  if (stretch.text.starts_with(kByteOrderMark)) return kByteOrderMark.size();
  if (kByteOrderMark.starts_with(stretch.text)) return std::nullopt;
  const char first = stretch.text.front();
  if (IsSpace(first)) return 1;
  if (first != '{' && first != '[')
    throw Error(
        "starts with blank space, but no JSON follows. Pass the file as the profiler wrote it.");
  is_bare_list_ = first == '[';
  state_ = is_bare_list_ ? State::kListStart : State::kMembers;
  return 1;
}

std::optional<std::size_t> DocumentScanner::ScanMember(Stretch stretch, Damage& damage) {
  const std::string_view text = stretch.text;
  const std::size_t first = text.find_first_not_of(kSeparators);
  if (first == kNotFound) return std::nullopt;
  const bool closes = text[first] == '}';
  const auto commas = std::ranges::count(text.substr(0, first), ',');
  FlawSet flaws = commas == (closes || first_member_ ? 0 : 1) ? 0 : Bit(Flaw::kComma);

  std::size_t taken = first + 1;
  if (closes) {
    state_ = State::kAfterDocument;
  } else {
    // The key runs to the first colon behind a quote, which allows for stray quotes in it.
    const std::size_t key_size =
        FindClosingQuote(text.substr(first + 1), JsonPlace::kKey, Quoting::kFirstFit);
    if (key_size == kNotFound) return std::nullopt;
    const std::size_t value =
        text.find_first_not_of(kSpace, text.find(':', first + 1 + key_size) + 1);
    if (value == kNotFound) return std::nullopt;
    std::string key;
    flaws |= DecodeString(text.substr(first + 1, key_size), key);
    if (text[first] != '"') flaws |= Bit(Flaw::kMetadata);

    if ((key == "traceEvents" || key.ends_with("\"traceEvents")) && text[value] == '[') {
      state_ = State::kListStart;
      taken = value + 1;
    } else if (const auto value_size = ScanValue(stretch.From(value), std::move(key), damage)) {
      taken = value + *value_size;
    } else {
      return std::nullopt;
    }
  }
  first_member_ = false;
  damage.Add(flaws, stretch.offset + first);
  return taken;
}

std::optional<std::size_t> DocumentScanner::ScanValue(Stretch stretch, std::string key,
                                                      Damage& damage) {
  constexpr std::size_t kLookahead = 8;
  std::string_view text = stretch.text;
  std::string json;
  for (const Quoting quoting : kQuotings) {
    if (quoting == Quoting::kBalanced) {
      // Guessing needs all of the metadata in view, and must stay out of the events.
      const std::size_t events = text.find(kEventsKey);
      if (events == kNotFound && !stretch.is_final) return std::nullopt;
      if (events != kNotFound) text = text.substr(0, events + kEventsKey.size());
    }
    json.clear();
    JsonCursor cursor(text, quoting);
    const bool read = cursor.ReadJson(JsonPlace::kMember, json);
    const std::string_view rest(cursor.position(), text.data() + text.size());
    if (quoting == Quoting::kAsWritten && !stretch.is_final) {
      const bool border_in_view = Trim(rest).size() > kLookahead;
      if (read ? !border_in_view : cursor.hit_end()) return std::nullopt;
    }
    if (read && IsMemberBorder(rest)) {
      damage.Add(cursor.flaws(), stretch.offset);
      metadata_.emplace_back(std::move(key), std::move(json));
      return text.size() - rest.size();
    }
  }

  const bool holds_events = text.ends_with(kEventsKey);
  if (!holds_events && !Trim(text).ends_with('}')) return std::nullopt;  // The file is cut off.
  const std::size_t size =
      FindNextMember(holds_events ? text.substr(0, text.size() - kEventsKey.size()) : text);
  if (size == kNotFound) return 0;
  json.clear();
  AppendJsonString(json, Trim(text.substr(0, size)));
  damage.Add(Bit(Flaw::kMetadata), stretch.offset);
  metadata_.emplace_back(std::move(key), std::move(json));
  return size;
}

std::optional<std::size_t> DocumentScanner::ScanListStart(Stretch stretch, Damage& damage) {
  const std::size_t first = stretch.text.find_first_not_of(kSeparators);
  if (first == kNotFound) return std::nullopt;
  if (is_bare_list_ && stretch.text[first] != '{' && stretch.text[first] != ']') {
    throw Error("is not a list of trace events. Pass the file that torch.profiler wrote.");
  }
  if (Contains(stretch.text.substr(0, first), ",")) damage.Add(Bit(Flaw::kComma), stretch.offset);
  found_events_ = true;
  state_ = State::kEvents;
  return first;
}

std::optional<std::size_t> DocumentScanner::ScanEvents(Stretch stretch, std::size_t stop,
                                                       Batch& batch) {
  const EventScanner::Result result = events_.Scan(stretch, stop, batch);
  list_was_cut_ = batch.damage.Count(Flaw::kTruncated) > 0;
  if (result.at_end_of_list) {
    state_ = is_bare_list_ ? State::kAfterDocument : State::kMembers;
    return result.consumed + 1;
  }
  return result.consumed == 0 ? std::nullopt : std::optional(result.consumed);
}

}  // namespace stepscope
