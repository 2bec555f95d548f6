#include "analysis/facts.h"

namespace stepscope {

Facts::Facts(const Trace& of, const Query& asked, int threads)
    : trace(of), query(asked), steps(FindSteps(of)) {
  FillParts(trace, steps, threads);
}

}  // namespace stepscope
