#include "read/rocprof/rocprof_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "read/dialect/nvtx_label.h"
#include "read/model/event_writer.h"
#include "read/model/passes.h"
#include "trace/args.h"

namespace stepscope {
namespace {

// Times are never negative, so this cannot overflow.
Nanos LengthOfRecord(const RocprofRecords::Timed& record) { return record.end - record.start; }

std::int64_t DeviceOfAgent(const RocprofRecords& records, std::int64_t agent) {
  const auto gpu = records.gpus.find(agent);
  return gpu == records.gpus.end() ? agent : gpu->second.index;
}

// Old versions know no streams, and newer ones write 0 for a stream that they do not know.
bool KnowsHipStreams(const RocprofRecords& records) {
  return std::ranges::any_of(records.kernels, [](const auto& one) { return one.stream > 0; }) ||
         std::ranges::all_of(records.kernels, [&](const auto& one) {
           return one.stream && one.queue == records.kernels[0].queue;
         });
}

void WriteDispatches(const RocprofRecords& records, EventWriter& out) {
  const bool has_streams = KnowsHipStreams(records);
  using Sizes = std::array<std::uint32_t, 3>;
  std::map<std::tuple<StringId, std::int64_t, std::int64_t, Sizes, Sizes, std::int64_t>, FormId>
      forms;
  for (const RocprofRecords::Kernel& kernel : records.kernels) {
    const std::int64_t stream = has_streams ? kernel.stream.value_or(0) : kernel.queue;
    const auto [form, is_new] =
        forms.try_emplace({kernel.name, kernel.agent, stream, kernel.grid, kernel.workgroup,
                           kernel.shared_bytes.value_or(-1)});
    if (is_new) {
      const std::int64_t device = DeviceOfAgent(records, kernel.agent);
      out.Shared("device", device).Shared("stream", stream).Own(arg::kCorrelation);
      const Sizes& block = kernel.workgroup;
      if (std::ranges::count(block, 0U) + std::ranges::count(kernel.grid, 0U) == 0) {
        const auto blocks = [&](std::size_t axis) {
          return (kernel.grid[axis] - 1) / block[axis] + 1;
        };
        out.SharedJson(arg::kGrid, fmt::format("[{}, {}, {}]", blocks(0), blocks(1), blocks(2)))
            .SharedJson(arg::kBlock, fmt::format("[{}, {}, {}]", block[0], block[1], block[2]));
      }
      if (kernel.shared_bytes) out.Shared(arg::kSharedMemory, *kernel.shared_bytes);
      form->second = out.Span(records.names[kernel.name], "kernel", std::to_string(device),
                              std::to_string(stream));
    }
    out.Add(form->second, kernel.start, LengthOfRecord(kernel), {kernel.correlation});
  }
}

void WriteAgentCopies(const RocprofRecords& records, EventWriter& out) {
  const bool has_streams = KnowsHipStreams(records);
  for (const RocprofRecords::Copy& copy : records.copies) {
    const std::string_view direction = records.names[copy.name];
    if (copy.bytes) out.Own(arg::kBytes);
    out.Own(arg::kCorrelation);
    FormId form = 0;
    if (direction.ends_with("HOST_TO_HOST")) {
      form = out.Span("Memcpy HtoH", "host_memcpy", records.process, "copies");
    } else {
      const bool to_device = direction.ends_with("HOST_TO_DEVICE");
      const std::int64_t device =
          DeviceOfAgent(records, to_device ? copy.to_agent : copy.from_agent);
      const std::int64_t stream = has_streams ? copy.stream.value_or(-1) : -1;
      std::string_view name = to_device ? "Memcpy HtoD" : "Memcpy";
      if (direction.ends_with("DEVICE_TO_HOST")) name = "Memcpy DtoH";
      if (direction.ends_with("DEVICE_TO_DEVICE"))
        name = copy.from_agent == copy.to_agent ? "Memcpy DtoD" : "Memcpy PtoP";
      if (name == "Memcpy PtoP")
        out.Shared(arg::kFromDevice, device)
            .Shared(arg::kToDevice, DeviceOfAgent(records, copy.to_agent));
      form = out.Shared("device", device)
                 .Shared("stream", stream)
                 .Span(name, "gpu_memcpy", std::to_string(device), std::to_string(stream));
    }
    const std::array numbers = {copy.bytes.value_or(0), copy.correlation};
    out.Add(form, copy.start, LengthOfRecord(copy), std::span(numbers).subspan(copy.bytes ? 0 : 1));
  }
}

// As PyTorch marks it. RCCL's kernels all have one name, so only this tells what they do.
std::string_view RangeOfRcclCall(std::string_view call) {
  constexpr std::pair<std::string_view, std::string_view> kRanges[] = {
      {"ncclAllReduce", "nccl:all_reduce"},
      {"ncclAllGather", "nccl:all_gather"},
      {"ncclReduceScatter", "nccl:reduce_scatter"},
      {"ncclAllToAll", "nccl:all_to_all"},
      {"ncclAllToAllv", "nccl:all_to_all"},
      {"ncclBroadcast", "nccl:broadcast"},
      {"ncclReduce", "nccl:reduce"},
      {"ncclGather", "nccl:gather"},
      {"ncclScatter", "nccl:scatter"}};
  for (const auto& [function, range] : kRanges) {
    if (call == function) return range;
  }
  return call;
}

void WriteRoctx(const RocprofRecords& records, const RocprofRecords::Call& call, EventWriter& out) {
  const std::string_view text = records.names[call.name];
  const std::string thread = std::to_string(call.thread);
  if (call.start == call.end) {
    out.Add(out.Finish('i', text, "user_annotation", records.process, thread), call.start, 0);
    return;
  }
  const NvtxLabel label = NvtxLabel::Parse(text);
  if (IsListOfSizes(label.sizes)) out.SharedJson(arg::kInputDims, label.sizes);
  out.Add(out.Span(label.name, label.IsOperator() ? "cpu_op" : "user_annotation", records.process,
                   thread),
          call.start, LengthOfRecord(call));
}

void WriteHostCalls(const RocprofRecords& records, EventWriter& out) {
  using enum RocprofRecords::Domain;
  const bool marks_collectives = std::ranges::any_of(records.calls, [&](const auto& call) {
    return call.domain == kMarker && records.names[call.name].starts_with("nccl:");
  });
  std::map<std::pair<StringId, std::int64_t>, FormId> forms;
  for (const RocprofRecords::Call& call : records.calls) {
    const std::string_view name = records.names[call.name];
    if (call.domain == kMarker) {
      WriteRoctx(records, call, out);
    } else if (call.domain == kRccl && marks_collectives) {
      // As a span, it would come between PyTorch's own range and the launch.
      out.Add(
          out.Finish('i', name, "user_annotation", records.process, std::to_string(call.thread)),
          call.start, 0);
    } else if (call.domain == kRccl) {
      out.Add(out.Span(RangeOfRcclCall(name), "user_annotation", records.process,
                       std::to_string(call.thread)),
              call.start, LengthOfRecord(call));
    } else {
      const auto [form, is_new] = forms.try_emplace({call.name, call.thread});
      if (is_new)
        form->second =
            out.Own(arg::kCorrelation)
                .Span(name, "cuda_runtime", records.process, std::to_string(call.thread));
      out.Add(form->second, call.start, LengthOfRecord(call), {call.correlation});
    }
  }
}

void WriteAgents(const RocprofRecords& records, EventWriter& out) {
  const auto text = [](const nlohmann::json& json) {
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  nlohmann::json devices = nlohmann::json::array();
  for (const auto& [agent, gpu] : records.gpus) {
    nlohmann::json device = {{"id", gpu.index}, {"name", gpu.name}};
    if (gpu.compute_units) device["numSms"] = *gpu.compute_units;
    if (gpu.gfx_version) {
      device["computeMajor"] = *gpu.gfx_version / 10'000;
      device["computeMinor"] = *gpu.gfx_version / 100 % 100;
    }
    devices.push_back(std::move(device));
  }
  if (!devices.empty()) out.AddMetadata("deviceProperties", text(devices));
  if (!records.host.empty()) out.AddMetadata("host_name", text(records.host));
}

void ReportRocprofLosses(const RocprofLosses& losses, Trace& trace) {
  trace.info.truncated = !losses.cut.empty() || !losses.oversized.empty();
  Report(trace, "unreadable_events", losses.unreadable,
         fmt::format("Left out {} that could not be read, so totals are low. The first is {}.",
                     Counted(losses.unreadable, "record"), losses.first_unreadable));
  Report(trace, "truncated", losses.cut.empty() ? 0 : 1,
         fmt::format("{} ends early. Every whole record was kept, but totals are low. Copy it "
                     "again, or let rocprofv3 finish writing.",
                     losses.cut));
  Report(trace, "oversized_value", losses.oversized.empty() ? 0 : 1,
         fmt::format("{} holds a value of over 64 MiB. Reading stopped there.", losses.oversized));
  Report(trace, "trailing_data", losses.has_trailing_data ? 1 : 0,
         "Data follows the trace, and was not read. Keep each process in its own file.");
  Report(trace, "damaged_archive", losses.fault.empty() ? 0 : 1,
         fmt::format("The file is damaged: {}. What could be unpacked was read, but may be wrong "
                     "or incomplete. Copy it again from its source.",
                     losses.fault));
}

// The model's own advice is for torch.profiler.
void AdviseOnRocprof(Trace& trace) {
  for (Defect& defect : trace.info.defects) {
    if (defect.kind == "no_operators")
      defect.message =
          "The trace has device work but no operators, so nothing says what launched it. Run the "
          "job inside torch.autograd.profiler.emit_nvtx(), and give rocprofv3 --marker-trace.";
    if (defect.kind == "unlinked_device_work" && trace.info.Count(Kind::kRuntimeCall) == 0)
      defect.message =
          "The trace has no HIP calls, so no device work has a launch and idle time has no cause. "
          "Give rocprofv3 --hip-runtime-trace.";
    if (defect.kind == "lost_kernels")
      defect.message = fmt::format(
          "Found {} with no kernel, so the device was busier than shown. Give rocprofv3 "
          "--kernel-trace without a filter, and keep a process's files together.",
          Counted(defect.count, "launch"));
  }
}

std::string WhyNoRocprofRecords(const RocprofLosses& losses) {
  if (!losses.fault.empty())
    return fmt::format("holds no readable records: {}. Copy it again from its source.",
                       losses.fault);
  if (!losses.cut.empty())
    return "ends before its first record. Copy it again, or let rocprofv3 finish writing.";
  if (!losses.oversized.empty()) return "holds a value of over 64 MiB before its first record.";
  if (losses.unreadable > 0)
    return fmt::format(
        "holds no readable records. The first fault is {}. Pass the file as "
        "rocprofv3 wrote it.",
        losses.first_unreadable);
  return "is from rocprofv3, but holds no kernels, copies or calls. Record with --kernel-trace "
         "--hip-runtime-trace --memory-copy-trace --marker-trace.";
}

}  // namespace

std::optional<RocprofRecords::Domain> RocprofRecords::DomainNamed(std::string_view name) {
  if (StartsWithAny(name, {"HIP_RUNTIME_API", "HIP_COMPILER_API"})) return Domain::kHip;
  if (name.starts_with("MARKER_CORE")) return Domain::kMarker;
  if (name.starts_with("RCCL_API")) return Domain::kRccl;
  return std::nullopt;
}

std::optional<std::int64_t> ParseRocprofCount(std::string_view text) {
  if (text.ends_with(".0")) text.remove_suffix(2);
  const std::optional<std::int64_t> number = ParseInteger(text);
  return number >= 0 ? number : std::nullopt;
}

std::vector<Trace> BuildRocprofTraces(std::vector<RocprofRecords> processes,
                                      const RocprofLosses& losses, const std::string& file,
                                      const ReadOptions& options) {
  std::erase_if(processes, [](const RocprofRecords& records) { return records.empty(); });
  if (processes.empty()) throw Error(WhyNoRocprofRecords(losses));
  std::vector<Trace> traces(processes.size());
  for (std::size_t index = 0; index < traces.size(); ++index) {
    Trace& trace = traces[index];
    trace.info.file = file;
    {
      const RocprofRecords records = std::move(processes[index]);
      trace.info.process = records.process;
      EventWriter out(trace);
      WriteHostCalls(records, out);
      WriteDispatches(records, out);
      WriteAgentCopies(records, out);
      WriteAgents(records, out);
    }
    ReportRocprofLosses(losses, trace);
    BuildModel(trace, options.threads);
    AdviseOnRocprof(trace);
  }
  return traces;
}

}  // namespace stepscope
