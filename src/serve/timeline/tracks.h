#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "facts/device/idle.h"
#include "facts/facts.h"
#include "serve/timeline/lane.h"

namespace stepscope {

struct TimelineLabel {
  auto operator<=>(const TimelineLabel&) const = default;

  std::string name;
  std::string_view category;
};

class TimelineTracks;

// A critical path on one trace: its own, or its part of the job's.
class PathLane {
 public:
  explicit PathLane(const Trace& trace);

  // `part` is as in the critical_path table.
  void Append(const TimelineTracks& tracks, Interval span, std::string_view part, EventId event);

  [[nodiscard]] const Lane& lane() const { return lane_; }
  [[nodiscard]] const TimelineLabel& LabelAt(std::size_t index) const {
    return labels_[label_ids_[index]];
  }
  [[nodiscard]] bool Holds(EventId event) const { return event != kNoEvent && holds_[event]; }
  [[nodiscard]] std::size_t Bytes() const { return lane_.size() * 24 + holds_.size() / 8; }

 private:
  bool shows_host_;
  Lane lane_;
  BigVector<std::uint32_t> label_ids_;  // By stretch.
  std::vector<TimelineLabel> labels_;
  std::map<std::pair<const char*, std::uint32_t>, std::uint32_t> known_;
  std::vector<bool> holds_;  // By event.
};

// Lays out every event of a trace, and its steps, idle gaps and critical path, in lanes.
class TimelineTracks {
 public:
  using Label = TimelineLabel;
  struct Row {
    Lane lane;
    BigVector<std::uint32_t> labels;  // By stretch. Empty where the events' forms give them.
  };
  struct Group {
    std::string name;
    std::string_view kind;
    std::size_t first_row = 0;
    std::size_t rows = 0;
    std::optional<std::int64_t> device;
  };
  struct Location {
    std::size_t row = 0;
    std::size_t index = 0;
  };

  struct Blame {
    IdleCause cause = IdleCause::kUnknown;
    std::string_view place;  // An operator or a Python function. May be empty.
  };
  struct DeviceIdle {
    std::int64_t device = 0;
    std::size_t row = 0;
    Lane gaps;                              // Whole, each with the work that ends it.
    std::map<std::uint32_t, Blame> blames;  // By the labels of its row.
  };

  // Its lane is that of `path`, or of the job's path in its place.
  static constexpr std::size_t kPathRow = 1;

  explicit TimelineTracks(const Facts& facts);

  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] const std::deque<Row>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<Label>& labels() const { return labels_; }
  [[nodiscard]] const PathLane& path() const { return path_; }
  [[nodiscard]] const std::deque<DeviceIdle>& idle() const { return idle_; }

  [[nodiscard]] std::uint32_t LabelAt(const Row& row, std::size_t index) const {
    return row.labels.empty() ? LabelOf(row.lane.EventAt(index)) : row.labels[index];
  }
  [[nodiscard]] std::uint32_t LabelOf(EventId event) const {
    return label_of_form_[trace_.form[event]];
  }
  // Null for a row of the host.
  [[nodiscard]] std::optional<std::int64_t> DeviceOf(std::size_t row) const;
  // Of any listed event.
  [[nodiscard]] Location Locate(EventId event) const;

 private:
  std::uint32_t Intern(Label label);
  void LabelForms();
  Row& AddDerived(std::string name, std::string_view kind);
  void AddSteps(const Facts& facts);
  void AddPath(const Facts& facts);
  void AddIdle(const Facts& facts, std::int64_t device);
  void AddOthers(TrackId track);
  void AddEvents(TrackId track, std::string_view kind, std::span<const EventId> events);

  const Trace& trace_;
  std::vector<Group> groups_;
  std::deque<Row> rows_;
  std::vector<Label> labels_;
  std::map<Label, std::uint32_t> label_ids_;
  std::vector<std::uint32_t> label_of_form_;
  PathLane path_;
  std::deque<DeviceIdle> idle_;
  std::vector<std::vector<std::size_t>> groups_of_track_;
};

}  // namespace stepscope
