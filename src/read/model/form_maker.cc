#include "read/model/form_maker.h"

#include "base/error.h"
#include "base/text.h"
#include "read/dialect/dialect.h"
#include "read/dialect/traits.h"
#include "read/limits.h"

namespace stepscope {

FormId FormMaker::Add(RawForm raw) {
  StringPool& strings = trace_.strings;
  const Kind kind = KindOf(raw);
  const std::string name = CanonicalName(raw, kind);
  raw.name = name;
  trace_.forms.push_back({kind, RoleOf(raw, kind), raw.phase, strings.Intern(raw.name),
                          strings.Intern(raw.category), TrackOf(raw, kind),
                          static_cast<std::uint32_t>(trace_.args.size()),
                          static_cast<std::uint32_t>(raw.args.size())});
  AddTraits(raw, trace_.forms.back());
  std::uint32_t own_numbers = 0;
  for (const RawArg& argument : raw.args) {
    const bool is_own = argument.type >= ArgType::kInteger;
    trace_.args.push_back({strings.Intern(CanonicalKey(argument.key, kind)), argument.type,
                           is_own ? own_numbers++ : strings.Intern(argument.value)});
  }
  form_bytes_ += raw.bytes;
  if (strings.size() > kMaxNames || form_bytes_ > kMaxFormBytes)
    throw Error(
        "has over 4 million distinct names and text arguments, or over 1 GiB of them. Record fewer "
        "steps per file, or keep counters out of names.");
  return static_cast<FormId>(trace_.forms.size() - 1);
}

TrackId FormMaker::TrackOf(const RawForm& raw, Kind kind) {
  const bool on_device = IsOnDevice(kind);
  const StringId process = trace_.strings.Intern(raw.process);
  const StringId thread = trace_.strings.Intern(raw.thread);
  const StreamId id = on_device ? StreamOf(raw) : StreamId{process, thread};
  // In a merged file, the devices of several ranks have one number and different labels.
  const auto [entry, is_new] = tracks_.try_emplace(
      {on_device, on_device && !ParseInteger(raw.process) ? process : 0, id.device, id.stream},
      static_cast<TrackId>(trace_.tracks.size()));
  if (is_new) {
    Track& track = trace_.tracks.emplace_back();
    track.on_device = on_device;
    track.process = process;
    track.thread = thread;
    track.device = on_device ? id.device : 0;
    track.stream = on_device ? id.stream : 0;
  }
  return entry->second;
}

}  // namespace stepscope
