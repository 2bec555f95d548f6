#pragma once

#include <map>
#include <string>
#include <vector>

#include "facts/host/recomputations.h"
#include "trace/ancestor_search.h"
#include "trace/trace.h"

namespace stepscope {

// The tree of a trace's nn.Modules. Node 0 stands for what is outside all of them.
class Modules {
 public:
  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t depth = 0;
    std::string_view name;
  };
  struct Call {
    EventId event = kNoEvent;
    std::uint32_t node = 0;
    std::uint32_t caller = kNoEvent;    // Among the same thread's calls.
    std::uint32_t shortcut = kNoEvent;  // Likewise, at ShortcutDepth.
    bool is_recomputed = false;
  };
  struct Owner {
    std::uint32_t node = 0;
    bool is_backward = false;
    bool is_recomputed = false;  // Then not is_backward: the work is that of a forward pass.
  };
  struct Rerun : Recomputation {
    std::uint32_t node = 0;  // The module that called what is recomputed.
  };

  explicit Modules(const Trace& trace);

  [[nodiscard]] bool empty() const { return nodes_.size() == 1; }
  // Parents come first.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Call>& CallsOn(TrackId thread) const { return calls_[thread]; }
  [[nodiscard]] const std::vector<Rerun>& RerunsOn(TrackId thread) const { return reruns_[thread]; }
  // The one in which a host event starts, or null.
  [[nodiscard]] const Rerun* RerunAround(EventId event) const;

  // The module in which a host event or a graft starts. In the backward pass, the one whose forward
  // operator it differentiates. A recomputed module has the node of its first run.
  [[nodiscard]] Owner OwnerOf(EventId event) const;
  // Names joined by slashes, outermost first. Empty for node 0.
  [[nodiscard]] std::string Path(std::uint32_t node) const;

 private:
  void ListCalls(TrackId thread, std::span<const EventId> events);
  void PlaceReruns();
  std::uint32_t ChildOf(std::uint32_t parent, EventId call);
  std::uint32_t FirstRunOf(EventId call, std::uint32_t near);
  [[nodiscard]] std::uint32_t Around(EventId event) const;

  const Trace& trace_;
  std::vector<Node> nodes_{1};
  std::vector<std::vector<Call>> calls_;    // By thread, then start.
  std::vector<std::vector<Rerun>> reruns_;  // Likewise.
  std::map<std::pair<std::uint32_t, StringId>, std::uint32_t> children_;
  std::map<StringId, std::uint32_t> first_named_;
  EventId first_graft_;
  std::vector<std::uint32_t> node_of_graft_;
  AncestorSearch backward_;
};

}  // namespace stepscope
