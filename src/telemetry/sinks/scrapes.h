#pragma once

#include <optional>

#include "control/net/listener.h"
#include "telemetry/telemetry.h"

namespace stepscope {

// Starts a listener that answers Prometheus, and says where. Throws Error.
void ServeScrapes(std::optional<Listener>& listener, const Address& address,
                  const Telemetry& telemetry, const Say& say);

}  // namespace stepscope
