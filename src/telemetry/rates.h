#pragma once

#include "telemetry/sample.h"

namespace stepscope {

// Compares each sample with the one before. Readers with different rhythms each need their own.
class Rates {
 public:
  // Fills in the counters' rates and the CPU's utilisation. A device that is new, was absent last
  // time or has been reset gets none.
  void Complete(Sample& sample);

 private:
  Sample previous_;
};

}  // namespace stepscope
