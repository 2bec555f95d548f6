#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "facts/facts.h"
#include "facts/host/sampled_frames.h"
#include "trace/ancestor_search.h"

namespace stepscope {

// Where in the user's program the host is. Either part is empty if unknown.
struct Place {
  // As in "aten::item in train.py(12): main".
  [[nodiscard]] std::string Text() const;
  auto operator<=>(const Place&) const = default;

  std::string_view op;    // The outermost operator, else the innermost annotation.
  std::string_view line;  // The innermost Python function outside the common libraries.
};

class Places {
 public:
  explicit Places(const Facts& facts)
      : facts_(facts), trace_(facts.trace), samples_(facts.Shared<FrameSamples>()) {}

  [[nodiscard]] bool IsUserCode(EventId frame) const {
    return trace_.FormOf(frame).Has(Trait::kUserCode);
  }
  [[nodiscard]] Place Of(EventId call) const;

  // Cuts `window` where `thread` enters or leaves an operator. While it is in none, the step's own
  // thread answers for it.
  using Visit = std::function<void(const Place&, Interval)>;
  void Split(TrackId thread, Interval window, const Visit& visit) const;

 private:
  [[nodiscard]] std::string_view LineOf(EventId frame) const;
  [[nodiscard]] std::string_view LineOver(TrackId thread, Interval span) const;
  [[nodiscard]] Place Between(TrackId thread, Interval span) const;

  const Facts& facts_;
  const Trace& trace_;
  const FrameSamples& samples_;

  AncestorSearch user_code_;
};

}  // namespace stepscope
