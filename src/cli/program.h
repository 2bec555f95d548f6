#pragma once

namespace stepscope {

enum ExitCode : int { kDone = 0, kFailed = 1, kWrongUsage = 2, kGateTripped = 3 };

int RunProgram(int argc, char** argv);

}  // namespace stepscope
