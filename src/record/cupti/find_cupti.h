#pragma once

namespace stepscope::cupti {

// Opens the CUPTI that suits the job, whichever headers we were built with. Throws if there is
// none.
void* OpenCupti(int driver_major_version);

}  // namespace stepscope::cupti
