#include "read/kineto/template_cache.h"

#include <array>
#include <limits>
#include <utility>

#include "read/kineto/byte_ops.h"

namespace stepscope {
namespace {

constexpr int kHistoryBits = 16;
constexpr int kBucketBits = 16;  // A fingerprint's upper half.
constexpr std::uint64_t kMixer = 0x9E3779B97F4A7C15;

// These keep the cache small and each event's cost bounded in a trace that never repeats.
constexpr std::size_t kMaxTextBytes = std::size_t{16} << 20;
constexpr std::size_t kMaxEventBytes = std::size_t{32} << 10;
constexpr std::size_t kMaxHoles = 64;
constexpr int kMaxTries = 24;
// Cutting a stencil costs as much as a few matches.
constexpr int kMatchesPerCut = 32;

// Returns the first byte behind the number, or null.
[[gnu::always_inline]] inline const char* ReadHole(HoleType hole, const char* at,
                                                   Batch::Event& event, std::int64_t*& number) {
  if (hole == HoleType::kInteger) return ReadInteger(at, *number++);
  if (hole == HoleType::kStart) return ReadTime(at, event.start);
  if (hole == HoleType::kDuration) return ReadTime(at, event.duration);
  return ReadReal(at, *number++);
}

std::uint64_t Mix(std::uint64_t hash, const char* at, const char* end) {
  for (; end - at >= 8; at += 8) hash = std::rotl(hash, 7) + LoadWord(at);
  const auto spare_bits = static_cast<unsigned>(8 - (end - at)) * 4;
  return (hash ^ LoadWord(at) << spare_bits << spare_bits) * kMixer;
}

// Whether the closing brace before `at` seems to end an event. A wrong guess costs only time.
bool EndsEvent(const char* at) {
  if (*at != ',') return false;
  for (++at; IsSpace(*at);) ++at;
  return *at == '{';
}

// Hashes an event's text, leaving out the numbers that stand directly behind keys.
template <typename Ops>
std::uint32_t Fingerprint(const char* at, const char* end) {
  if (static_cast<std::size_t>(end - at) > kMaxEventBytes) end = at + kMaxEventBytes;
  std::uint64_t hash = 0;
  const char* unhashed = at;
  for (std::uint32_t carry = 0; at < end; at += 32) {
    const std::uint32_t quotes = Ops::Find(at, '"');
    std::uint32_t marks = (Ops::Find(at, ':') & (quotes << 1 | carry)) | Ops::Find(at, '}');
    carry = quotes >> 31;
    for (; marks != 0; marks &= marks - 1) {
      const char* value = at + std::countr_zero(marks) + 1;
      if (value[-1] == '}') {
        if (EndsEvent(value)) return static_cast<std::uint32_t>(Mix(hash, unhashed, value) >> 32);
        continue;
      }
      if (*value == ' ') ++value;
      if (*value == '"' || *value == '-') ++value;
      if (!IsDigit(*value)) continue;
      hash = Mix(hash, unhashed, value);
      for (unsigned count = 0; (count = digits::Count(digits::Load(value))) != 0;) {
        value += count;
        if (*value == '.') ++value;
      }
      unhashed = value;
    }
  }
  return static_cast<std::uint32_t>(hash * kMixer >> 32);
}

}  // namespace

void TemplateCache::Clear() {
  templates_.assign(1, {});
  links_.assign(1, {});
  pieces_.clear();
  text_.clear();
  stencils_.assign(1, {});
  log_.assign(std::size_t{std::numeric_limits<LogPlace>::max()} + 1, 0);
  by_history_.assign(std::size_t{1} << kHistoryBits, 0);
  by_fingerprint_.assign(std::size_t{1} << kBucketBits, 0);
}

[[gnu::always_inline]] inline TemplateCache::LogPlace TemplateCache::Log(Order& order,
                                                                         TemplateId id) {
  log_[order.end++] = id;
  order.history = (order.history << 8) + id;
  return std::exchange(by_history_[order.history * kMixer >> (64 - kHistoryBits)], order.end);
}

void TemplateCache::LogAndPredict(TemplateId id) {
  const bool was_predicted = id == log_[order_.next];
  const LogPlace sequel = Log(order_, id);
  order_.next = was_predicted ? static_cast<LogPlace>(order_.next + 1) : sequel;
}

// Returns the start of the next event, or null if this one does not fit.
template <typename Ops>
[[gnu::always_inline]] inline const char* TemplateCache::Match(const Template& pattern,
                                                               const char* at, const char* end,
                                                               Batch::Event& event,
                                                               std::int64_t*& numbers) const {
  const char* text = &text_[pattern.text];
  const Piece* piece = &pieces_[pattern.first_piece];
  std::int64_t* number = numbers;
  event.start = event.duration = 0;
  for (const Piece* last = piece + pattern.holes;; ++piece) {
    const std::uint32_t size = piece->size;
    // The zeros behind `end` stop the comparison, since no template holds one.
    if (!Ops::Equal(at, text, size)) return nullptr;
    at += size;
    text += size;
    if (piece == last) break;
    at = ReadHole(piece->hole, at, event, number);
    if (at == nullptr) return nullptr;
  }
  if (at > end) return nullptr;
  if (pattern.is_stored) numbers = number;
  return at - 1;
}

// `text` has just matched.
[[gnu::noinline]] void TemplateCache::CutStencil(Template& pattern, std::string_view text) {
  std::array<Hole, kMaxHoles> holes;
  const char* at = text.data();
  for (std::size_t index = 0; index < pattern.holes; ++index) {
    const Piece piece = pieces_[pattern.first_piece + index];
    const char* const first = at + piece.size;
    Batch::Event event{};
    std::int64_t value = 0;
    std::int64_t* number = &value;
    at = ReadHole(piece.hole, first, event, number);
    holes[index] = {piece.hole, {first, at}};
  }
  if (pattern.stencil == 0) {
    pattern.stencil = static_cast<std::uint16_t>(stencils_.size());
    stencils_.emplace_back();
  }
  pattern.fits_stencil = stencils_[pattern.stencil].Cut(text, {holes.data(), pattern.holes});
  pattern.matches = 0;
}

// Takes events for as long as each fits the predicted template's stencil.
template <typename Ops>
[[gnu::always_inline]] inline const char* TemplateCache::FollowStencils(const char* at,
                                                                        const char* stop,
                                                                        const char* end,
                                                                        Batch& batch) {
  constexpr std::size_t kRoom = 128;
  Order order = order_;
  for (bool is_full = true; is_full;) {
    batch.events.reserve(batch.events.size() + kRoom);
    batch.numbers.reserve(batch.numbers.size() + kRoom * Stencil::kMostIntegers);
    Batch::Event* event = batch.events.end();
    std::int64_t* number = batch.numbers.end();
    const Batch::Event* const limit = event + kRoom;
    for (; at < stop && event != limit; ++order.next) {
      const TemplateId id = log_[order.next];
      const Template& pattern = templates_[id];
      if (!pattern.fits_stencil) break;
      const Stencil& stencil = stencils_[pattern.stencil];
      const Stencil::Fit fit = stencil.Match<Ops>(at, end);
      if (fit.next == nullptr) break;
      if (pattern.is_stored) {
        event->form = pattern.form;
        event->duration = fit.duration;
        event->first_number = static_cast<std::uint32_t>(number - batch.numbers.data());
        event->start = stencil.Read(at, fit, number);
        ++event;
      }
      Log(order, id);
      at = fit.next;
    }
    is_full = event == limit;
    batch.events.ResizeUnfilled(static_cast<std::size_t>(event - batch.events.data()));
    batch.numbers.ResizeUnfilled(static_cast<std::size_t>(number - batch.numbers.data()));
  }
  order_ = order;
  return at;
}

// For an event that does not fit the predicted template's stencil.
template <typename Ops>
[[gnu::always_inline]] inline TemplateCache::Found TemplateCache::Search(const char* at,
                                                                         const char* end,
                                                                         Batch::Event& event,
                                                                         std::int64_t*& numbers) {
  const TemplateId predicted = log_[order_.next];
  const char* next =
      predicted == 0 ? nullptr : Match<Ops>(templates_[predicted], at, end, event, numbers);
  if (next != nullptr) {
    Template& pattern = templates_[predicted];
    pattern.fits_stencil = false;
    if (pattern.flaws == 0 && ++pattern.matches == kMatchesPerCut)
      CutStencil(pattern, {at, next + 1});
    return {predicted, next};
  }
  missed_fingerprint_ = Fingerprint<Ops>(at, end);
  TemplateId id = by_fingerprint_[missed_fingerprint_ >> kBucketBits];
  for (int tries = 0; id != 0 && tries < kMaxTries; ++tries, id = links_[id].older) {
    if (links_[id].rest != static_cast<std::uint16_t>(missed_fingerprint_)) continue;
    next = Match<Ops>(templates_[id], at, end, event, numbers);
    if (next != nullptr) break;
  }
  return {id, next};
}

template <typename Ops>
[[gnu::always_inline]] inline const char* TemplateCache::ScanWith(const char* at, const char* stop,
                                                                  const char* end,
                                                                  std::uint64_t offset,
                                                                  Batch& batch) {
  const char* const first = at;
  while (at < stop) {
    if (templates_[log_[order_.next]].fits_stencil) {
      at = FollowStencils<Ops>(at, stop, end, batch);
      if (at >= stop) break;
    }
    const std::size_t first_number = batch.numbers.size();
    batch.numbers.reserve(first_number + kMaxHoles);
    std::int64_t* numbers = batch.numbers.end();
    Batch::Event event{};

    const auto [id, next] = Search<Ops>(at, end, event, numbers);
    if (next == nullptr) break;

    const Template& pattern = templates_[id];
    LogAndPredict(id);
    if (pattern.is_stored) {
      batch.events.push_back(
          {event.start, event.duration, pattern.form, static_cast<std::uint32_t>(first_number)});
      batch.numbers.ResizeUnfilled(static_cast<std::size_t>(numbers - batch.numbers.data()));
    }
    batch.damage.Add(pattern.flaws, offset + static_cast<std::uint64_t>(at - first));
    at = next;
  }
  return at;
}

#ifdef STEPSCOPE_AVX2
[[STEPSCOPE_AVX2, gnu::flatten]] const char* TemplateCache::ScanWithAvx2(
    const char* at, const char* stop, const char* end, std::uint64_t offset, Batch& batch) {
  return ScanWith<Avx2Ops>(at, stop, end, offset, batch);
}
#endif

const char* TemplateCache::Scan(const char* at, const char* stop, const char* end,
                                std::uint64_t offset, Batch& batch) {
  if (path_ == ScanPath::kParserOnly) return at;
#ifdef STEPSCOPE_AVX2
  if (path_ == ScanPath::kFastest && Avx2Ops::Available())
    return ScanWithAvx2(at, stop, end, offset, batch);
#endif
  return ScanWith<PortableOps>(at, stop, end, offset, batch);
}

void TemplateCache::Learn(std::string_view text, const ParsedEvent& event, RawFormId form) {
  if (path_ == ScanPath::kParserOnly || text.size() > kMaxEventBytes ||
      event.holes.size() > kMaxHoles || text.find('\0') != std::string_view::npos) {
    return;
  }
  if (templates_.size() > std::numeric_limits<TemplateId>::max() || text_.size() > kMaxTextBytes)
    Clear();

  const auto id = static_cast<TemplateId>(templates_.size());
  templates_.push_back(
      {static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(pieces_.size()), form,
       static_cast<std::uint8_t>(event.holes.size()), !event.is_launch_flow, event.flaws});
  const char* at = text.data();
  const auto add_piece = [&](const char* until, HoleType hole) {
    text_.Append({at, until});
    pieces_.push_back({static_cast<std::uint16_t>(until - at), hole});
  };
  for (const Hole& hole : event.holes) {
    add_piece(hole.text.data(), hole.type);
    at = hole.text.data() + hole.text.size();
  }
  add_piece(text.data() + text.size(), {});
  text_.reserve(text_.size() + kPadding);

  TemplateId& newest = by_fingerprint_[missed_fingerprint_ >> kBucketBits];
  links_.push_back({newest, static_cast<std::uint16_t>(missed_fingerprint_)});
  newest = id;
  LogAndPredict(id);
}

}  // namespace stepscope
