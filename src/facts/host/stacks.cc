#include "facts/host/stacks.h"

#include "base/text.h"
#include "read/dialect/frame_names.h"

namespace stepscope {

Stacks::Stacks(const Trace& trace) : trace_(trace), samples_(trace) {
  if (trace.info.Count(Kind::kPythonCall) == 0) return;
  of_frame_.resize(trace.size());
  std::unordered_map<std::string, StringId> spellings;
  std::vector<StringId> name_of_form(trace.forms.size());
  std::vector<bool> is_worker_loop(trace.forms.size());
  std::vector<bool> is_worker(trace.tracks.size());
  for (std::size_t form = 0; form < trace.forms.size(); ++form) {
    const StringId name = trace.forms[form].name;
    is_worker_loop[form] =
        trace.forms[form].Has(Trait::kSampled) && IsWorkerLoop(trace.strings[name]);
    if (is_worker_loop[form]) is_worker[trace.forms[form].track] = true;
    if (trace.forms[form].kind == Kind::kPythonCall)
      name_of_form[form] =
          spellings.try_emplace(WithoutAddress(trace.strings[name]), name).first->second;
  }
  std::unordered_map<std::uint64_t, std::uint32_t> children;
  for (const Track& track : trace.tracks) {
    for (const EventId frame : track.frames) {
      const std::uint32_t parent = OfFrame(trace.parent[frame]);
      of_frame_[frame] = 0;
      if (parent == 0 && is_worker[trace.TrackIdOf(frame)] && !is_worker_loop[trace.form[frame]])
        continue;
      const StringId name = name_of_form[trace.form[frame]];
      const auto [child, is_new] =
          children.try_emplace(std::uint64_t{parent} << 32 | name, nodes_.size());
      if (is_new) nodes_.push_back({parent, name, nodes_[parent].depth + 1});
      of_frame_[frame] = child->second;
    }
  }
}

std::string Stacks::Text(std::uint32_t stack) const {
  constexpr std::size_t kMostFrames = 200;
  std::vector<std::string> frames;
  for (; stack != 0 && frames.size() < kMostFrames; stack = nodes_[stack].parent)
    frames.push_back(Name(stack));
  if (stack != 0) frames.emplace_back("...");
  std::ranges::reverse(frames);
  return Join(frames, ";");
}

}  // namespace stepscope
