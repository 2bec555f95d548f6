#include "daemon/api/tracer.h"

#include "base/selection.h"

namespace stepscope {

bool IsChosen(const JobProcess& process, const Choice& choice) {
  const bool is_wanted = choice.pids.empty()
                             ? process.role == "rank"
                             : std::ranges::find(choice.pids, process.pid) != choice.pids.end();
  return is_wanted && Selection::Parse(choice.ranks).Holds(process.rank) &&
         (choice.job.empty() || choice.job == process.job);
}

}  // namespace stepscope
