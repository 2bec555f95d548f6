#include "facts/host/modules.h"
#include "facts/host/module_times.h"
#include "tables/engine/table_spec.h"

namespace stepscope {
namespace {

void GatherModules(const Facts& facts, Table& table) {
  const auto& modules = facts.Shared<Modules>();
  const std::vector<Modules::Node>& nodes = modules.nodes();
  std::vector<ModuleTimes> self(nodes.size());
  ForEachModuleTime(facts, [&](std::uint32_t node, EventId event, const ModuleTimes& times) {
    if (facts.IsChosen(event)) self[node] += times;
  });
  std::vector<ModuleTimes> total = self;
  for (std::size_t node = nodes.size() - 1; node > 0; --node)
    total[nodes[node].parent] += total[node];
  for (std::uint32_t node = 1; node < nodes.size(); ++node) {
    if (total[node].calls == 0 && total[node].recompute_host == 0) continue;
    table.Add({{"path", modules.Path(node)},
               {"name", nodes[node].name},
               {"depth", nodes[node].depth},
               {"calls", self[node].calls},
               {"operators", self[node].operators},
               {"host_total_ns", total[node].host},
               {"host_self_ns", self[node].host},
               {"device_total_ns", total[node].device},
               {"device_self_ns", self[node].device},
               {"backward_host_ns", total[node].backward_host},
               {"backward_device_ns", total[node].backward_device},
               {"recompute_host_ns", total[node].recompute_host},
               {"recompute_device_ns", total[node].recompute_device}});
  }
}

}  // namespace

TableSpec ModulesTable() {
  return {
      .name = "modules",
      .row = "an nn.Module at its place in the model",
      .rows = Rows::kMerged,
      .fields =
          {
              {"path", Unit::kPath,
               "The modules that call it and its own name, joined by slashes."},
              Field("name", Unit::kText, "Its class, and its number among those of the class.")
                  .Detail(),
              Field("depth", Unit::kId, "1 for the outermost.").Detail(),
              {"calls", Unit::kCount, "Of its forward method, apart from recomputation.",
               Merge::kSum},
              Field("operators", Unit::kCount, "The outermost operators that it calls itself.",
                    Merge::kSum)
                  .Detail(),
              {"host_total_ns", Unit::kDuration, "The forward pass on the host.", Merge::kSum},
              Field("host_self_ns", Unit::kDuration, "Less that of the modules inside.",
                    Merge::kSum)
                  .Detail(),
              {"device_total_ns", Unit::kDuration,
               "The device work that the forward pass launches.", Merge::kSum},
              Field("device_self_ns", Unit::kDuration, "Less that of the modules inside.",
                    Merge::kSum)
                  .Detail(),
              {"backward_host_ns", Unit::kDuration,
               "The backward operators of its forward ones, with the modules inside.", Merge::kSum},
              {"backward_device_ns", Unit::kDuration,
               "The device work that they launch, apart from collectives.", Merge::kSum},
              {"recompute_host_ns", Unit::kDuration,
               "The forward pass that activation checkpointing repeats in the backward pass, with "
               "the modules inside. No other column counts it.",
               Merge::kSum},
              {"recompute_device_ns", Unit::kDuration, "The device work that it launches.",
               Merge::kSum},
          },
      .order = {"device_total_ns", "host_total_ns"},
      .if_empty =
          "No modules were recorded. Pass --stacks to `stepscope capture`, or with_stack=True to "
          "torch.profiler; compiled modules do not appear. Sampled stacks have their forward "
          "methods, in the stacks table.",
      .gather = GatherModules,
  };
}

}  // namespace stepscope
