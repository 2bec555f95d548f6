#pragma once

#include <string>
#include <vector>

#include "findings/engine/disagreement.h"
#include "findings/engine/inquiry.h"
#include "findings/engine/standstill.h"
#include "symptoms/last_position.h"

namespace stepscope {

// How each worker's last trace ends. For Inquiry::Shared.
struct JobEnding {
  explicit JobEnding(const Inquiry& inquiry) : JobEnding(inquiry.run, inquiry.query) {}
  JobEnding(const Run& run, const Query& query);
  static PartSpecs Parts();

  [[nodiscard]] const LastPosition& PositionOf(std::size_t index) const {
    return files[index]->digest->Get<LastPosition>();
  }
  // As in "Ranks 0, 2 and 3".
  [[nodiscard]] std::string Names(const std::vector<std::size_t>& indices) const;
  // With no evidence yet.
  [[nodiscard]] Finding FindingAt(std::size_t index, std::size_t ranks) const;

  std::vector<const RunFile*> files;  // Of one copy of the job: the first that went wrong.
  std::vector<RankLog> logs;          // One for each of them.
  std::int64_t world_size = 0;
  Standstill standstill;
  std::optional<Disagreement> disagreement;
  const RunFile* first_crash = nullptr;  // Null if none failed, or a hang was the cause.
  std::size_t failures = 0;
};

// Each worker's last trace, in the first copy of the job that went wrong. Needs LastPosition.
[[nodiscard]] std::vector<const RunFile*> FilesAtTheEnd(const Run& run, const Query& query);

[[nodiscard]] std::string NameRanks(const std::vector<std::int64_t>& ranks);

}  // namespace stepscope
