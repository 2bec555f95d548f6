#include "analysis/launch_settings.h"

#include "trace/args.h"

namespace stepscope {

LaunchSettings LaunchSettings::Of(const Trace& trace, EventId kernel) {
  const Form& form = trace.FormOf(kernel);
  const EventId launch = trace.parent[kernel];
  const auto holder = [&](std::string_view key) -> const Form& {
    return launch == kNoEvent || SharedText(trace, form, key) ? form : trace.FormOf(launch);
  };
  LaunchSettings settings;
  settings.grid = SharedText(trace, holder(arg::kGrid), arg::kGrid);
  settings.block = SharedText(trace, holder(arg::kBlock), arg::kBlock);
  settings.registers = SharedInteger(trace, form, arg::kRegisters);
  settings.shared_memory = SharedInteger(trace, holder(arg::kSharedMemory), arg::kSharedMemory);
  settings.blocks_per_sm = SharedReal(trace, form, arg::kBlocksPerSm);
  // Kineto writes 0 where its calculator does not know the device or the kernel's shared memory.
  if (const double percent = SharedReal(trace, form, arg::kOccupancy).value_or(0); percent > 0)
    settings.occupancy = percent / 100;
  return settings;
}

}  // namespace stepscope
