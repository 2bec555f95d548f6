#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "read/dialect/model_calls.h"
#include "record/segment.h"

namespace stepscope {

// An operator with no other around it.
struct PassCall {
  Word start = 0;
  Word end = 0;
  std::size_t name = 0;  // A hash.
  std::uint32_t thread = 0;
  ModelCall work = ModelCall::kNone;  // The most telling of it and those inside it.
};

// Finds where a model's passes end, in a process that has no optimizer to say so. It learns an
// operator that comes once in each pass, and how many calls later the loop turns.
class PassFinder {
 public:
  struct End {
    Word ticks = 0;
    std::uint32_t thread = 0;
  };

  void Add(const PassCall& call);
  // Looks at the calls so far, if there are enough new ones. Returns whether ends() was replaced.
  bool Learn(bool is_last_chance);
  void ForgetBefore(Word ticks);

  [[nodiscard]] Word count() const { return forgotten_ + ends_.size(); }
  [[nodiscard]] bool are_tokens() const { return rule_ && !rule_->calls_in_the_first; }
  // The last of them.
  [[nodiscard]] const std::vector<End>& ends() const { return ends_; }
  // 0 if no model has run.
  [[nodiscard]] Word first_ticks() const { return sample_.empty() ? 0 : sample_[0].start; }

 private:
  struct Rule {
    std::size_t anchor = 0;
    std::size_t calls_after = 0;                    // From the anchor to the pass's last call.
    std::optional<std::size_t> calls_in_the_first;  // The same from the sample's start.
  };

  [[nodiscard]] std::optional<Rule> BestRule() const;
  [[nodiscard]] std::optional<Rule> RuleFor(const std::vector<std::size_t>& anchors) const;
  void Apply(const PassCall& call);

  std::vector<PassCall> sample_;  // From the first that runs a model.
  std::size_t examined_ = 0;
  bool is_settled_ = false;
  std::optional<Rule> rule_;
  std::optional<std::size_t> countdown_;
  bool has_product_ = false;  // Since the last anchor.
  bool has_anchor_ = false;
  End previous_;
  std::vector<End> ends_;
  Word forgotten_ = 0;
};

}  // namespace stepscope
