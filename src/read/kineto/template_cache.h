#pragma once

#include <string_view>
#include <vector>

#include "read/kineto/batch.h"
#include "read/kineto/event_parser.h"
#include "read/kineto/stencil.h"
#include "read/options.h"

namespace stepscope {

// The fast path. A job repeats itself, so nearly every event's text equals an earlier one's except
// for a few numbers. A template is that text with holes for the numbers, and the form it parsed
// to. Reading an event is then a few vector comparisons and digit conversions, with no tokenizing.
//
// Templates also come in the order in which they came before, so a log of that order is followed
// for as long as it is right. When it is wrong, a hash of the text without its numbers finds the
// template, and the last few templates find the place in the log at which to go on.
class TemplateCache {
 public:
  explicit TemplateCache(ScanPath path) : path_(path) { Clear(); }

  // Reads events from `at` while they fit a template and begin before `stop`, and returns where
  // it stopped. `offset` is the place of `at` in the file.
  const char* Scan(const char* at, const char* stop, const char* end, std::uint64_t offset,
                   Batch& batch);

  // Call for the event at which Scan stopped. `text` runs from its opening brace to the next
  // event's, inclusive.
  void Learn(std::string_view text, const ParsedEvent& event, RawFormId form);

 private:
  using TemplateId = std::uint16_t;  // 0 is none.
  using LogPlace = std::uint16_t;    // Wraps around, as the log does.

  // Literal text and the hole behind it. The last piece has no hole.
  struct Piece {
    std::uint16_t size;
    HoleType hole;
  };
  // Of the templates in a bucket. The rest of the fingerprint spares most a look at their text.
  struct Link {
    TemplateId older = 0;
    std::uint16_t rest = 0;
  };
  struct Template {
    std::uint32_t text = 0;  // In `text_`.
    std::uint32_t first_piece = 0;
    RawFormId form = 0;
    std::uint8_t holes = 0;
    bool is_stored = false;
    FlawSet flaws = 0;
    std::uint16_t stencil = 0;  // 0 is none.
    bool fits_stencil = false;  // Until an event does not.
    std::uint8_t matches = 0;   // Without the stencil, since that was last cut.
  };

  struct Order {
    std::uint64_t history = 0;  // A byte for each of the last eight templates.
    LogPlace end = 0;
    LogPlace next = 0;  // Of the prediction.
  };

  struct Found {
    TemplateId id = 0;
    const char* next = nullptr;  // The event behind it. Null if no template fits.
  };

  void Clear();
  // Returns what followed the same history before.
  LogPlace Log(Order& order, TemplateId id);
  void LogAndPredict(TemplateId id);
  template <typename Ops>
  const char* ScanWith(const char* at, const char* stop, const char* end, std::uint64_t offset,
                       Batch& batch);
  const char* ScanWithAvx2(const char* at, const char* stop, const char* end, std::uint64_t offset,
                           Batch& batch);
  template <typename Ops>
  const char* Match(const Template& pattern, const char* at, const char* end, Batch::Event& event,
                    std::int64_t*& numbers) const;
  template <typename Ops>
  Found Search(const char* at, const char* end, Batch::Event& event, std::int64_t*& numbers);
  template <typename Ops>
  const char* FollowStencils(const char* at, const char* stop, const char* end, Batch& batch);
  void CutStencil(Template& pattern, std::string_view text);

  ScanPath path_;
  std::vector<Template> templates_;
  std::vector<Piece> pieces_;
  BigVector<char> text_;
  std::vector<Stencil> stencils_;

  Order order_;
  std::vector<TemplateId> log_;
  std::vector<LogPlace> by_history_;  // What followed when it was last seen.
  std::vector<TemplateId> by_fingerprint_;
  std::vector<Link> links_;  // By template.
  std::uint32_t missed_fingerprint_ = 0;
};

}  // namespace stepscope
