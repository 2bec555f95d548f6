#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/version.h"
#include "cli/jobs/commands.h"
#include "process/job_files.h"

namespace stepscope {

// The checks run in the job's own Python, which sees what the job would.
ExitCode RunDoctor(const std::string& python) {
  const std::string script = JobFiles() / "doctor" / "stepscope_doctor.py";
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const std::string version(Version());
  const auto become = [&](const char* name) {
    execlp(name, name, "-B", script.c_str(), program.c_str(), version.c_str(), nullptr);
  };
  if (python.empty()) become("python");
  const std::string last = python.empty() ? "python3" : python;
  become(last.c_str());
  throw Error(
      fmt::format("{} cannot be run: {}. Name the job's Python with --python.", last, LastError()));
}

}  // namespace stepscope
