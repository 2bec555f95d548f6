#include "record/collect/pass_finder.h"

#include <algorithm>
#include <map>
#include <utility>

namespace stepscope {

namespace {

constexpr std::size_t kFewestPasses = 4;
constexpr std::size_t kLargestSample = 50'000;

bool RunsModel(const PassCall& call) { return call.work >= ModelCall::kEmbedding; }

}  // namespace

void PassFinder::Add(const PassCall& call) {
  if (!is_settled_ && sample_.size() < 2 * kLargestSample &&
      (!sample_.empty() || RunsModel(call))) {
    sample_.push_back(call);
  }
  if (rule_) Apply(call);
}

void PassFinder::Apply(const PassCall& call) {
  if (call.name == rule_->anchor && (has_product_ || !has_anchor_)) {
    if (countdown_ && has_anchor_) ends_.push_back(previous_);  // A pass with fewer calls.
    countdown_ = rule_->calls_after;
    has_anchor_ = true;
    has_product_ = false;
  }
  has_product_ = has_product_ || call.work == ModelCall::kProduct;
  previous_ = {std::max(call.end, previous_.ticks + 1), call.thread};
  if (countdown_ && (*countdown_)-- == 0) {
    ends_.push_back(previous_);
    countdown_.reset();
  }
}

// `anchors` are places in the sample.
std::optional<PassFinder::Rule> PassFinder::RuleFor(const std::vector<std::size_t>& anchors) const {
  std::map<std::size_t, std::vector<std::size_t>> alike;  // Passes, by their calls' names.
  for (std::size_t pass = 0; pass + 1 < anchors.size(); ++pass) {
    std::size_t hash = 0;
    for (std::size_t at = anchors[pass]; at < anchors[pass + 1]; ++at)
      hash = hash * 31 + sample_[at].name;
    alike[hash].push_back(pass);
  }
  const std::vector<std::size_t>& usual = std::ranges::max_element(alike, {}, [](const auto& kind) {
                                            return kind.second.size();
                                          })->second;
  const std::size_t first = anchors[usual[0]], length = anchors[usual[0] + 1] - first;
  // A model's layers repeat too, but not across the end of a pass.
  if (sample_[first].work != ModelCall::kEmbedding &&
      usual.size() * 100 < (anchors.size() - 1) * 97)
    return std::nullopt;

  // Places in a usual pass count from its anchor, and go round.
  const auto runs_model = [&](std::size_t place) {
    return RunsModel(sample_[first + place % length]);
  };
  std::size_t start = 2 * length;
  const auto earlier = std::count_if(sample_.data(), sample_.data() + anchors[0], RunsModel);
  for (std::ptrdiff_t left = earlier; left > 0 && start > length;)
    left -= runs_model(--start) ? 1 : 0;
  // Between one pass's last product and the next one's first, the loop turns at the longest pause.
  std::pair<Word, std::size_t> longest{0, start - 1};
  for (std::size_t place = start; place-- > 0;) {
    std::vector<Word> pauses;
    pauses.reserve(usual.size());
    for (const std::size_t pass : usual) {
      const std::size_t at = std::min(anchors[pass] + place % length, sample_.size() - 2);
      pauses.push_back(sample_[at + 1].start - std::min(sample_[at].end, sample_[at + 1].start));
    }
    std::ranges::nth_element(pauses, pauses.begin() + std::ssize(pauses) / 2);
    longest = std::max(longest, std::pair(pauses[pauses.size() / 2], place));
    if (runs_model(place)) break;
  }
  return Rule{sample_[first].name, longest.second % length, longest.second + length - start};
}

std::optional<PassFinder::Rule> PassFinder::BestRule() const {
  struct Occurrences {
    std::vector<std::size_t> places;  // With a product between each two.
    std::size_t products = 0;         // Before the last.
    ModelCall work = ModelCall::kNone;
  };
  std::map<std::size_t, Occurrences> by_name;
  std::size_t products = 0;
  for (std::size_t at = 0; at < sample_.size(); ++at) {
    Occurrences& own = by_name[sample_[at].name];
    if (own.places.empty() || own.products < products) own.places.push_back(at);
    own.products = products;
    own.work = std::max(own.work, sample_[at].work);
    products += sample_[at].work == ModelCall::kProduct ? 1 : 0;
  }
  std::vector<const Occurrences*> candidates;
  std::size_t rarest_part = sample_.size();
  bool has_embedding = false;
  for (const auto& [name, own] : by_name) {
    if (own.work >= ModelCall::kEmbedding) rarest_part = std::min(rarest_part, own.places.size());
    has_embedding = has_embedding || own.work == ModelCall::kEmbedding;
    if (own.places.size() >= kFewestPasses) candidates.push_back(&own);
  }
  std::ranges::sort(candidates, {}, [](const Occurrences* own) {
    return std::pair(~own->places.size(), own->places[0]);
  });
  // A generated token ends a pass, however much the passes differ.
  for (const Occurrences* own : candidates) {
    const auto feeds = [&](const Occurrences* other) {
      return other->work == ModelCall::kEmbedding &&
             other->places.size() + 1 >= own->places.size() &&
             other->places.size() <= 2 * own->places.size();
    };
    if (own->work == ModelCall::kChoice && has_embedding && std::ranges::any_of(candidates, feeds))
      return Rule{sample_[own->places[0]].name, 0, std::nullopt};
  }
  for (const Occurrences* own : candidates) {
    // Each part of the model runs in each pass, and the passes cover the sample.
    const std::size_t length = (own->places.back() - own->places[0]) / (own->places.size() - 1);
    const bool covers = (own->places.back() - own->places[0] + length) * 4 >= sample_.size() * 3;
    if (!covers || own->places.size() > rarest_part + rarest_part / 4 + 1) continue;
    if (const std::optional<Rule> rule = RuleFor(own->places)) return rule;
  }
  return std::nullopt;
}

bool PassFinder::Learn(bool is_last_chance) {
  // A first rule may have seen only the layers of one pass, so later samples may overturn it.
  const std::size_t due = rule_ ? 2 * examined_ : examined_ + examined_ / 16 + 1;
  if (is_settled_ || sample_.size() < (is_last_chance ? examined_ + 1 : due)) {
    is_settled_ = is_settled_ || (rule_ && sample_.size() >= kLargestSample);
    return false;
  }
  examined_ = sample_.size();
  const std::optional<Rule> rule = BestRule();
  bool is_replaced = false;
  if (rule) {
    PassFinder other;
    other.rule_ = rule;
    other.countdown_ = rule->calls_in_the_first;
    for (const PassCall& call : sample_) other.Apply(call);
    is_replaced = !rule_ || other.count() * 3 < count() * 2;
    if (is_replaced) {
      other.sample_ = std::move(sample_);
      other.examined_ = examined_;
      *this = std::move(other);
    }
  }
  if (sample_.size() >= kLargestSample) {
    is_settled_ = rule_.has_value();
    sample_.resize(is_settled_ ? 1 : 0);
    sample_.shrink_to_fit();
    examined_ = 0;
  }
  return is_replaced;
}

void PassFinder::ForgetBefore(Word ticks) {
  constexpr std::ptrdiff_t kAlwaysKept = SegmentHeader::kRecentSteps;
  const std::ptrdiff_t old =
      std::ranges::lower_bound(ends_, ticks, {}, &End::ticks) - ends_.begin() - kAlwaysKept;
  if (old * 2 <= std::ssize(ends_)) return;
  ends_.erase(ends_.begin(), ends_.begin() + old);
  forgotten_ += static_cast<Word>(old);
}

}  // namespace stepscope
