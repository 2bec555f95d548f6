#include "facts/graph/contraction.h"

#include <array>
#include <random>

#include "facts/graph/replay_graph.h"
#include "support.h"

namespace stepscope {
namespace {

// Three steps of kernels on six streams, with waits between the streams and now and then a sync.
TraceText RandomJob(std::mt19937& random) {
  const auto up_to = [&](unsigned most) { return static_cast<double>(random() % most); };
  TraceText text;
  std::array<double, 6> free_at{};
  double host = 1;
  for (int step = 0; step < 3; ++step) {
    const double start = host;
    for (int launch = 0; launch < 40; ++launch) {
      const std::size_t stream = random() % free_at.size();
      double begin = std::max(host + 6, free_at[stream] + 1);
      if (random() % 4 == 0) begin = std::max(begin, free_at[random() % free_at.size()] + 1);
      free_at[stream] = begin + 1 + up_to(300);
      text.Kernel("work", host, begin, free_at[stream] - begin, static_cast<int>(stream));
      host += 2 + up_to(60);
      if (random() % 15 != 0) continue;
      const double length = std::max(0.0, std::ranges::max(free_at) - host) + 2;
      text.Call("cudaDeviceSynchronize", host, length);
      host += length + 1;
    }
    text.Step(step, start, host - start);
  }
  return text;
}

TEST(Contraction, ReplaysAsTheWholeGraphDoes) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const Trace trace = RandomJob(random).Read();
    const Facts facts(trace, {}, 1);
    const auto& graph = facts.Shared<Graph>();
    Change change(facts);
    std::vector<Nanos> of_task;
    for (TaskId task = 0; task < graph.size(); ++task) {
      change.ScaleTask(task, static_cast<double>(random() % 5) / 2);
      Nanos delay = graph.EdgesInto(task).empty() ? 0 : kUnlinked;
      for (const Edge& edge : graph.EdgesInto(task))
        delay = std::max(delay, of_task.at(edge.from) - edge.slack());
      of_task.push_back(delay + change.LengthOf(task) - graph.tasks[task].span.Length());
    }

    const ReplayGraph contracted = ReplayGraph::With(facts, change);
    std::vector<Nanos> of_node = {0};
    for (NodeId node = 1; node < contracted.nodes.size(); ++node) {
      Nanos delay = kUnlinked;
      for (std::size_t edge = contracted.nodes[node].first_edge; edge < contracted.EdgesEnd(node);
           ++edge)
        delay = std::max(delay, of_node.at(contracted.sources[edge]) + contracted.weights[edge]);
      of_node.push_back(delay);
    }
    EXPECT_LT(of_node.size() * 2, of_task.size());
    for (std::size_t step = 0; step < graph.steps.size(); ++step)
      EXPECT_EQ(of_node[contracted.steps[step].end], of_task[graph.steps[step].end]) << seed;
  }
}

}  // namespace
}  // namespace stepscope
