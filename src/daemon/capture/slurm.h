#pragma once

#include <string>

namespace stepscope {

// Turns `job`, as squeue shows it, into the id that its processes know, and fills in `hosts` if
// that is empty. Asks squeue only for what is missing. Throws Error.
void ResolveSlurmJob(std::string& job, std::string& hosts);

}  // namespace stepscope
