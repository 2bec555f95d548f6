#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/interval_set.h"
#include "facts/facts.h"

namespace stepscope {

using TaskId = std::uint32_t;
inline constexpr TaskId kNoTask = ~TaskId{0};

enum class TaskKind : std::uint8_t {
  kHost,      // Host time between two points at which it launches or waits. Never a wait itself.
  kWork,      // A kernel, copy or memset that does not communicate.
  kComm,      // A collective's device work, or its range on the host.
  kBoundary,  // The start or end of a step's span. Takes no time.
};

struct Task {
  Interval span;
  EventId event = kNoEvent;  // The work or range; on the host, the call that it returns from.
  TrackId track = 0;
  std::uint32_t first_edge = 0;
  TaskKind kind = TaskKind::kHost;
  WorkClass work_class = WorkClass::kCompute;
};

// Why one task cannot begin before another has ended.
enum class Link : std::uint8_t {
  kThread,
  kHandOver,  // From one host thread to another, as to autograd's and back.
  kLaunch,
  kStream,
  kEventWait,       // Between streams.
  kSync,            // The host blocks on the device, or polls it.
  kFullQueue,       // The host blocks in a launch until there is room for it.
  kHostCollective,  // The host waits for a collective that runs on the host.
  kStep,
};

struct Edge {
  // How much later `from` could have ended without delaying the task. At most 78 hours.
  [[nodiscard]] Nanos slack() const { return Nanos{slack_high} << 32 | slack_low; }
  void SetSlack(Nanos slack) {
    slack = std::clamp<Nanos>(slack, 0, (Nanos{1} << 48) - 1);
    slack_high = static_cast<std::uint16_t>(slack >> 32);
    slack_low = static_cast<std::uint32_t>(slack);
  }

  TaskId from = kNoTask;
  Link link = Link::kThread;
  bool is_inferred = false;
  std::uint16_t slack_high = 0;
  std::uint32_t slack_low = 0;
};

// A task for some of a trace's events. Those lie close together, so only their pages take room.
class TaskByEvent {
 public:
  explicit TaskByEvent(EventId events) : pages_(events / kPage + 1, 0), tasks_(kPage, kNoTask) {}

  TaskId operator[](EventId event) const { return tasks_[pages_[event / kPage] + event % kPage]; }
  void Set(EventId event, TaskId task) {
    std::size_t& page = pages_[event / kPage];
    if (page == 0) {
      page = tasks_.size();
      tasks_.resize(page + kPage, kNoTask);
    }
    tasks_[page + event % kPage] = task;
  }

 private:
  static constexpr EventId kPage = 128;

  BigVector<std::size_t> pages_;  // Where each begins. The first page is for those without a task.
  BigVector<TaskId> tasks_;
};

// What waits for what in one trace. A task comes after all that it waits for.
//
//   host    [H1: launch A] [H2: launch B] ... sync ........ [H3]
//   stream                 [A .............] [B ..........]
//
// B waits for A with no slack, and for H2 with much. H3 waits for B with none, and for H2 with
// much.
struct Graph {
  explicit Graph(const Facts& facts);

  // The first is the one that really held the task up, and has no slack.
  [[nodiscard]] std::span<const Edge> EdgesInto(TaskId task) const {
    const std::size_t end = task + 1 == tasks.size() ? edges.size() : tasks[task + 1].first_edge;
    return std::span(edges).subspan(tasks[task].first_edge, end - tasks[task].first_edge);
  }
  [[nodiscard]] TaskId size() const { return static_cast<TaskId>(tasks.size()); }

  BigVector<Task> tasks;
  BigVector<Edge> edges;
  TaskByEvent task_of;  // For device work and host collectives.
  // For each kBlock tasks, the time in which those on the host lie. Starts after its end if none
  // is.
  static constexpr TaskId kBlock = 64;
  BigVector<Interval> host_time_of_block;
  struct Bounds {
    TaskId start = kNoTask;
    TaskId end = kNoTask;
  };
  std::vector<Bounds> steps;
  IntervalSet blocked;  // When the threads that run the steps wait for the device.
};

}  // namespace stepscope
