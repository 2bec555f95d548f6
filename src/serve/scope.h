#pragma once

#include "serve/request.h"
#include "workspace/load.h"

namespace stepscope {

// What a request chooses. Each of these throws UsageError if there is no such thing.
[[nodiscard]] Query QueryOf(const Settings& settings, const Parameters& parameters);
[[nodiscard]] const Run& FindRun(const Loaded& loaded, std::string_view name);
[[nodiscard]] const Run& FindRun(const Loaded& loaded, std::string_view name, const Query& query);
// A run, or one trace file as the run that it would be alone.
[[nodiscard]] Run FindSide(const Loaded& loaded, const std::string& name);
void CheckRun(const Run& run, const Query& query);

// Whether the request counts workers, files and instants as in another version of the traces.
[[nodiscard]] bool IsOutdated(const Parameters& parameters, std::int64_t version);
// Names the page's own controls where the command line would name flags.
[[nodiscard]] std::string MessageForPage(const std::exception& failure);

}  // namespace stepscope
