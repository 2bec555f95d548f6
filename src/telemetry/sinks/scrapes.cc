#include "telemetry/sinks/scrapes.h"

#include <fmt/format.h>

#include "control/net/http.h"

namespace stepscope {

void ServeScrapes(std::optional<Listener>& listener, const Address& address,
                  const Telemetry& telemetry, const Say& say) {
  listener.emplace(address, nullptr, ServeHttp("", [&telemetry](const HttpRequest& request) {
                     return request.path == "/metrics"
                                ? HttpReply{200, telemetry.PrometheusText(),
                                            "text/plain; version=0.0.4"}
                                : HttpReply{404, "Only /metrics is served.", "text/plain"};
                   }));
  say(fmt::format("Metrics are at http://{}/metrics.", listener->address().Text()));
}

}  // namespace stepscope
