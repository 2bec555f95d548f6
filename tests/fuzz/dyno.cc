// The JSON that reaches the daemon: dyno's remote calls, and the messages of our own API.

#include "daemon/dyno.h"

#include "base/error.h"
#include "daemon/kineto/config.h"
#include "target.h"

namespace stepscope {
namespace {

void Ignore(const std::string& /*message*/) {}

// No process polls and nothing is sampled, so neither folder is ever opened.
void AnswerDyno(std::string_view request) {
  static Telemetry telemetry({.root = "/nonexistent"}, Ignore);
  KinetoTracer tracer(telemetry, kSecond, Ignore);
  if (const auto reply = DynoService(tracer, telemetry, "/traces", Ignore).Answer(request))
    CheckJson(*reply);
}

// Null if it is refused.
template <typename Message>
std::optional<Message> RoundTrip(std::string_view input, Message (*parse)(std::string_view)) {
  std::optional<Message> message;
  try {
    message = parse(input);
  } catch (const Error&) {
    return std::nullopt;
  }
  const std::string json = ToJson(*message);
  Check(ToJson(parse(json)) == json, "a message survives the round trip", json);
  return message;
}

void Run(std::string_view input) {
  AnswerDyno(input);
  RoundTrip(input, ParseHostReport);
  const std::optional<Reservation> reservation = RoundTrip(input, ParseReservation);
  if (!reservation) return;
  try {
    CheckOptions(reservation->options);
    static_cast<void>(IsChosen({.pid = 7, .rank = 3, .role = "rank"}, reservation->choice));
  } catch (const UsageError&) {
    return;
  }
  Check(!ConfigFor(reservation->options, 0).empty(), "checked options make a config");
}

std::vector<std::string> Seeds() {
  return {R"({"fn": "getStatus"})",
          R"({"fn": "getVersion"})",
          R"({"fn": "dcgmProfPause", "duration_s": 300})",
          R"({"fn": "dcgmProfResume"})",
          R"({"fn": "setKinetOnDemandRequest", "job_id": 0, "pids": [0, 7], "process_limit": 3,
"config": "ACTIVITIES_LOG_FILE=/traces/a.json\nPROFILE_START_TIME=0 # now\nA_DIR=b"})",
          ToJson(Reservation{{{7}, "0,3,8-11", "job"},
                             {.duration = kSecond, .steps = 2, .settings = {"A=b"}}}),
          ToJson(HostReport{"host", true, false, {1779}, {{7, 0, 2, "job", "rank", "python"}}})};
}

}  // namespace

FuzzTarget DynoTarget() { return {"dyno", Run, Seeds, MutateJson}; }

}  // namespace stepscope
