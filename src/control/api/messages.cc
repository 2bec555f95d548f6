#include "control/api/messages.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace stepscope {

namespace {

using Json = nlohmann::json;

// Each message lists its members once, for both directions.
void Members(auto&& member, Reservation& request) {
  member("pids", request.choice.pids);
  member("ranks", request.choice.ranks);
  member("job", request.choice.job);
  TraceOptions& options = request.options;
  member("duration_ns", options.duration);
  member("warm_up_ns", options.warm_up);
  member("steps", options.steps);
  member("round_up", options.round_up);
  member("shapes", options.shapes);
  member("stacks", options.stacks);
  member("memory", options.memory);
  member("flops", options.flops);
  member("modules", options.modules);
  member("settings", options.settings);
}

void Members(auto&& member, JobProcess& process) {
  member("pid", process.pid);
  member("rank", process.rank);
  member("world_size", process.world_size);
  member("job", process.job);
  member("role", process.role);
  member("command", process.command);
  member("notice_ns", process.lead_time);
  member("stage", process.stage);
  member("remark", process.remark);
  member("missed_start", process.missed_start);
}

void Members(auto&& member, HostReport& report) {
  member("host", report.host);
  member("is_new", report.is_new);
  member("is_recorder", report.is_recorder);
  member("neighbours", report.neighbours);
  member("processes", report.processes);
}

template <typename T>
Json Encode(T value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Json(*value) : Json();
  } else if constexpr (requires { value.begin(); }) {
    Json items = Json::array();
    for (const auto& item : value) items.push_back(Encode(item));
    return items;
  } else {
    Json object;
    Members([&](const char* key, const auto& member) { object[key] = Encode(member); }, value);
    return object;
  }
}

void Require(bool is_valid) {
  if (!is_valid) throw Error("The message is not one of Stepscope's.");
}

// Absent members keep their defaults, and unknown ones are passed over, so versions can differ.
template <typename T>
void Decode(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    Require(json.type() == Json(value).type());
    json.get_to(value);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    Require(json.is_number_integer());
    value = static_cast<T>(json.get<std::int64_t>());
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) Decode(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    Require(json.is_array());
    for (const Json& item : json) Decode(item, value.emplace_back());
  } else {
    Require(json.is_object());
    Members(
        [&](const char* key, auto& member) {
          if (json.contains(key)) Decode(json[key], member);
        },
        value);
  }
}

template <typename T>
T Parse(std::string_view text) {
  T value;
  Decode(Json::parse(text, nullptr, false), value);
  return value;
}

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string ToJson(const Reservation& reservation) { return Dump(Encode(reservation)); }
std::string ToJson(const HostReport& report) { return Dump(Encode(report)); }
Reservation ParseReservation(std::string_view json) { return Parse<Reservation>(json); }
HostReport ParseHostReport(std::string_view json) { return Parse<HostReport>(json); }

}  // namespace stepscope
