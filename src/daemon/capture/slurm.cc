#include "daemon/capture/slurm.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "process/child.h"

namespace stepscope {

namespace {

struct RunningJob {
  std::string id;    // Its SLURM_JOB_ID. Each element of an array has its own.
  std::string name;  // As in 4711, 4711_3 or 4711+1.
  std::string hosts;
};

std::vector<RunningJob> RunningJobs(const std::string& name) {
  const std::string lines =
      OutputOf({"squeue", "--noheader", "--format=%A %i %N", "--jobs=" + name});
  std::vector<RunningJob> jobs;
  for (const std::string_view line : Split(lines, '\n')) {
    // A job that still waits has no hosts.
    if (const auto fields = Split(Trim(line), ' '); fields.size() == 3)
      jobs.push_back({std::string(fields[0]), std::string(fields[1]), std::string(fields[2])});
  }
  return jobs;
}

RunningJob FindJob(const std::string& name) {
  if (!IsDigit(name[0]) || name.find_first_not_of("0123456789_+") != std::string::npos)
    throw UsageError(fmt::format("\"{}\" is no Slurm job id. squeue lists them.", name));
  const std::vector<RunningJob> jobs = RunningJobs(name);
  if (jobs.empty())
    throw Error(fmt::format("Slurm job {} is not running. squeue lists those that are.", name));
  if (jobs.size() > 1)
    throw UsageError(fmt::format("Slurm job {} has {} running parts. Choose one, such as {}.", name,
                                 jobs.size(), jobs[0].name));
  return jobs[0];
}

}  // namespace

void ResolveSlurmJob(std::string& job, std::string& hosts) {
  if (job.empty() || (!hosts.empty() && ParseInteger(job))) return;
  RunningJob found = FindJob(job);
  job = std::move(found.id);
  if (hosts.empty()) hosts = std::move(found.hosts);
}

}  // namespace stepscope
