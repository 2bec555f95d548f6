#include "record/cupti/api.h"

#include <stdexcept>
#include <string>

namespace stepscope::cupti {
namespace {

// CUDA 12.1 to 13.5. Before raising this, raise the versions in pyproject.toml: the tests hold
// the fields that we read against the newest records of those headers.
constexpr std::uint32_t kOldestVersion = 18;
constexpr std::uint32_t kNewestVersion = 13'05'99;

}  // namespace

Api::Api(void* library) : library_(library) {
  std::uint32_t version = 0;
  Check(get_version(&version), "tell its version");
  if (version < kOldestVersion || version > kNewestVersion) {
    throw std::runtime_error("the job's CUPTI has version " + std::to_string(version) +
                             ", and only the records of CUDA 12 to 13.5 are known");
  }
}

void Api::Check(CUptiResult result, const char* action) const {
  if (result == CUPTI_SUCCESS) return;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw TakenError("another profiler or debugger has subscribed to CUPTI");
  const char* name = nullptr;
  const bool is_named = get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr;
  throw std::runtime_error(std::string("CUPTI failed to ") + action + " (" +
                           (is_named ? name : "error " + std::to_string(result)) + ")");
}

}  // namespace stepscope::cupti
