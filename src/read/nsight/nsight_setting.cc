#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "read/model/passes.h"
#include "read/nsight/nsight_export.h"

namespace stepscope {
namespace {

std::string AsNsightJson(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void NameNsightThreads(NsightExport& file) {
  for (SqliteRows rows = file.database().Select("ThreadNames", {"globalTid", "nameId"});
       rows.Next();) {
    NsightProcess* const process = file.FindProcess(rows.Integer(0));
    if (process == nullptr) continue;
    const auto thread = process->threads.find(NsightThreadOf(rows.Integer(0)));
    if (thread != process->threads.end())
      process->out.NameThread(process->name, thread->second, file.String(rows.Integer(1)));
  }
}

// Events number devices as their process does, which CUDA_VISIBLE_DEVICES changes.
void DescribeNsightDevices(NsightExport& file) {
  std::map<std::int64_t, nlohmann::json> gpus;
  for (SqliteRows rows = file.database().Select(
           "TARGET_INFO_GPU",
           {"id", "name", "totalMemory", "smCount", "computeMajor", "computeMinor"});
       rows.Next();) {
    nlohmann::json& gpu = gpus[rows.Integer(0)];
    gpu = {{"id", rows.Integer(0)}, {"name", rows.Text(1)}};
    int column = 2;
    for (const char* key : {"totalGlobalMem", "numSms", "computeMajor", "computeMinor"}) {
      if (!rows.IsNull(column)) gpu[key] = rows.Integer(column);
      ++column;
    }
  }
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> gpu_of_device;
  for (SqliteRows rows =
           file.database().Select("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"});
       rows.Next();)
    gpu_of_device[{rows.Integer(0), rows.Integer(1)}] = rows.Integer(2);
  for (auto& [id, process] : file.processes()) {
    std::map<std::int64_t, nlohmann::json> used;
    for (const auto& [context, device] : process.device_of_context) {
      const auto mapped = gpu_of_device.find({process.pid, device});
      const auto gpu = gpus.find(mapped == gpu_of_device.end() ? device : mapped->second);
      if (gpu != gpus.end()) (used[device] = gpu->second)["id"] = device;
    }
    nlohmann::json list = nlohmann::json::array();
    for (const auto& [device, gpu] : used) list.push_back(gpu);
    if (!list.empty()) process.out.AddMetadata("deviceProperties", AsNsightJson(list));
  }
}

// The numbers in the environment of the command that Nsight started.
class NsightEnvironment {
 public:
  explicit NsightEnvironment(SqliteDatabase& database) {
    for (SqliteRows rows = database.Select("META_DATA_CAPTURE", {"name", "value"}); rows.Next();) {
      if (rows.Text(0) == "PROCESS_0:ENVIRONMENT_VARIABLE") Add(rows.Text(1));
    }
    for (SqliteRows rows = database.Select("TARGET_INFO_SYSTEM_ENV", {"name", "value"});
         rows.Next();) {
      if (rows.Text(0) == "Hostname") host = rows.Text(1);
      if (rows.Text(0) != "DeviceEnvironment") continue;
      for (const std::string_view setting : Split(rows.Text(1), ';')) Add(setting);
    }
  }

  [[nodiscard]] std::optional<std::int64_t> First(Words names) const {
    for (const std::string_view name : names) {
      if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    }
    return std::nullopt;
  }

  std::string host;

 private:
  void Add(std::string_view setting) {
    constexpr std::int64_t kMostRanks = 1 << 24;
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) return;
    std::string_view value = setting.substr(equals + 1);
    if (value.size() > 1 && value.front() == '"') value = value.substr(1, value.size() - 2);
    if (const auto number = ParseInteger(value); number >= 0 && number < kMostRanks)
      numbers_.emplace(setting.substr(0, equals), *number);
  }

  std::map<std::string, std::int64_t, std::less<>> numbers_;
};

void StateNsightRank(NsightProcess& process, std::int64_t rank, std::optional<std::int64_t> world,
                     std::string_view source) {
  nlohmann::json info = {{"rank", rank}};
  if (world > rank) info["world_size"] = *world;
  process.out.AddMetadata("distributedInfo", info.dump());
  Report(
      process.trace, "rank_inferred", 1,
      fmt::format("Nsight Systems records no ranks. Process {} was taken to be rank {}, from {}.",
                  process.pid, rank, source));
}

bool Communicates(const NsightProcess* process) {
  return std::ranges::any_of(process->trace.forms, [](const Form& form) {
    return form.role == Role::kCollectiveKernel || form.role == Role::kCollectiveRange ||
           form.role == Role::kHostCollective || form.role == Role::kCollectiveCall;
  });
}

bool RankByMpi(NsightExport& file, const std::vector<NsightProcess*>& processes) {
  std::map<const NsightProcess*, std::int64_t> ranks;
  for (SqliteRows rows = file.database().Select("MPI_RANKS", {"globalTid", "rank"}); rows.Next();)
    ranks[file.FindProcess(rows.Integer(0))] = rows.Integer(1);
  if (!std::ranges::all_of(processes, [&](const NsightProcess* p) { return ranks.contains(p); }))
    return false;
  for (NsightProcess* process : processes)
    StateNsightRank(*process, ranks[process], std::nullopt, "MPI's records");
  return true;
}

// The largest communicator may be a subgroup. Then ranks repeat, or its size is not the stated one.
bool RankByNccl(const std::vector<NsightProcess*>& processes, std::optional<std::int64_t> world) {
  std::map<std::int64_t, NsightProcess*> by_rank;
  for (NsightProcess* process : processes) {
    const auto membership = process->nccl.World();
    if (!membership || membership->size != world.value_or(membership->size) ||
        !by_rank.emplace(membership->rank, process).second)
      return false;
    world = membership->size;
  }
  for (const auto& [rank, process] : by_rank)
    StateNsightRank(*process, rank, world, "its largest NCCL communicator");
  return true;
}

void RankNsightProcesses(NsightExport& file, const NsightEnvironment& environment) {
  std::vector<NsightProcess*> processes;
  for (auto& [id, process] : file.processes()) processes.push_back(&process);
  if (processes.size() > 1)
    std::erase_if(processes, [](const NsightProcess* process) { return !Communicates(process); });
  if (processes.empty() || RankByMpi(file, processes)) return;
  if (file.processes().size() == 1) {
    const auto rank =
        environment.First({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"});
    const auto world =
        environment.First({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS"});
    if (rank && world > 1) {
      StateNsightRank(*processes[0], *rank, world, "its environment");
    } else {
      RankByNccl(processes, world > 1 ? world : std::nullopt);
    }
    return;
  }
  if (RankByNccl(processes, std::nullopt) || processes.size() == 1) return;
  // Launchers give local rank N device N, or hide all other devices and start the ranks in order.
  std::ranges::stable_sort(processes, {}, [](const NsightProcess* process) {
    const auto& devices = process->device_of_context;
    std::map<std::int64_t, std::int64_t> forms_by_device;
    for (const Form& form : process->trace.forms) {
      if (form.kind == Kind::kKernel) ++forms_by_device[process->trace.tracks[form.track].device];
    }
    if (forms_by_device.empty()) return devices.empty() ? 0 : devices.begin()->second;
    return std::ranges::max_element(forms_by_device, {},
                                    [](const auto& entry) { return entry.second; })
        ->first;
  });
  std::int64_t rank = std::ssize(processes) *
                      environment.First({"GROUP_RANK", "NODE_RANK", "SLURM_NODEID"}).value_or(0);
  for (NsightProcess* process : processes)
    StateNsightRank(*process, rank++, std::nullopt, "the order of GPUs and process ids");
}

}  // namespace

void ReadNsightSetting(NsightExport& file) {
  NameNsightThreads(file);
  DescribeNsightDevices(file);
  const NsightEnvironment environment(file.database());
  RankNsightProcesses(file, environment);
  SqliteRows start = file.database().Select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"});
  const Nanos base_time = start.Next() ? start.Integer(0) : 0;
  for (auto& [id, process] : file.processes()) {
    process.out.AddMetadata("baseTimeNanoseconds", std::to_string(base_time));
    if (!environment.host.empty())
      process.out.AddMetadata("host_name", AsNsightJson(environment.host));
  }
}

}  // namespace stepscope
