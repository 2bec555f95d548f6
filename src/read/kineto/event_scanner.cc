#include "read/kineto/event_scanner.h"

#include <algorithm>

#include "read/kineto/landmarks.h"
#include "read/kineto/text_search.h"

namespace stepscope {

EventScanner::Result EventScanner::Scan(Stretch stretch, std::size_t stop, Batch& batch) {
  const char* const text = stretch.text.data();
  stop = std::min(stop, stretch.text.size());
  std::size_t at = 0;
  while (true) {
    at = static_cast<std::size_t>(cache_.Scan(text + at, text + stop, text + stretch.text.size(),
                                              stretch.offset + at, batch) -
                                  text);
    if (at >= stop) return {at};
    if (text[at] == ']') {
      const std::optional<bool> ends = EndsEventList(stretch.text.substr(at), stretch.is_final);
      if (ends != false) return {at, ends.has_value()};
    }
    const std::size_t taken = ScanSlowly(stretch.From(at), batch);
    if (taken == 0) return {at};
    at += taken;
  }
}

std::size_t EventScanner::ScanSlowly(Stretch stretch, Batch& batch) {
  if (stretch.text.front() == '{') {
    const EventParser::Outcome outcome = parser_.Parse(stretch.text, Quoting::kAsWritten);
    if (outcome == EventParser::Outcome::kParsed)
      return TakeParsed(stretch, Quoting::kAsWritten, batch);
    if (outcome == EventParser::Outcome::kHitEnd && !stretch.is_final) return 0;
  }
  return ScanDamaged(stretch, batch);
}

// Guessing never looks past the start of the next event, so damage cannot spread to it.
std::size_t EventScanner::ScanDamaged(Stretch stretch, Batch& batch) {
  std::size_t next = FindNextEvent(stretch.text);
  if (next == kNotFound && !stretch.is_final) return 0;

  if (stretch.text.front() == '{') {
    for (const Quoting quoting : {Quoting::kBalanced, Quoting::kFirstFit}) {
      if (parser_.Parse(stretch.text.substr(0, next), quoting) == EventParser::Outcome::kParsed) {
        return TakeParsed(stretch, quoting, batch);
      }
    }
  }
  if (next == kNotFound) next = FindEndOfEventList(stretch.text);
  batch.damage.Add(Bit(next == kNotFound ? Flaw::kTruncated : Flaw::kUnreadableEvent),
                   stretch.offset);
  return std::min(next, stretch.text.size());
}

// Takes the event just parsed and the separator behind it.
std::size_t EventScanner::TakeParsed(Stretch stretch, Quoting quoting, Batch& batch) {
  const ParsedEvent& event = parser_.event();
  const auto event_size = static_cast<std::size_t>(event.end - stretch.text.data());
  const std::size_t next = stretch.text.find_first_not_of(", \n\r\t", event_size);
  if (next == kNotFound && !stretch.is_final) return 0;

  const RawFormId form = event.is_launch_flow ? 0 : forms_.Intern(event.packed_form);
  if (!event.is_launch_flow) {
    batch.events.push_back(
        {event.start, event.duration, form, static_cast<std::uint32_t>(batch.numbers.size())});
    batch.numbers.Append(event.numbers);
  }
  FlawSet flaws = event.flaws;
  if (next != kNotFound) {
    const auto commas = std::count(event.end, stretch.text.data() + next, ',');
    if (commas != (stretch.text[next] == ']' ? 0 : 1)) {
      flaws |= Bit(Flaw::kComma);
    } else if (stretch.text[next] == '{' && quoting == Quoting::kAsWritten) {
      cache_.Learn(stretch.text.substr(0, next + 1), event, form);
    }
  }
  batch.damage.Add(flaws, stretch.offset);
  return std::min(next, stretch.text.size());
}

}  // namespace stepscope
