#include <numeric>

#include "tests/bench/gpu/peer_routes.hpp"
#include "tests/bench/launch_closures.hpp"

namespace kiln::bench {
namespace {

constexpr int cost_repeats = 15;
constexpr double bound_target = 1.1;
constexpr std::string_view table_source =
    "void last(kiln::index, const auto& out, const auto& table) { out[0] = table.back(); }";

/// Times trains of launches, each of which must store its closure's last value.
class LaunchCase {
 public:
  LaunchCase(Session& session, const Engine& engine, std::string name, std::size_t bytes)
      : session_(session),
        device_(session.device(engine, "cuda")),
        name_(std::move(name)),
        out_(device_.zeros<double>(1)),
        peers_(device_, bytes, out_),
        launches_(bytes > 100'000 ? 1000 : 2000),
        one(bytes / sizeof(double)),
        other(one.size()),
        third(one.size()) {
    std::iota(one.begin(), one.end(), 1.0);
    std::iota(other.begin(), other.end(), 1e7);
    std::iota(third.begin(), third.end(), 2e7);
    peers_.as_kokkos(one);
  }

  /// More states than kiln keeps of a table, so that every launch has new bytes to send.
  [[nodiscard]] const std::vector<double>& nth(int n) const { return n % 3 == 0 ? one : n % 3 == 1 ? other : third; }

  [[nodiscard]] const Stream& stream() const { return device_.stream(); }
  [[nodiscard]] const Buffer<double>& out() const { return out_; }
  [[nodiscard]] PeerRoutes& peers() { return peers_; }

  /// `launch(n)` makes the nth launch of a train, and returns what it should store.
  [[nodiscard]] Trial trial(std::invocable<int> auto launch) const {
    return [this, launch] {
      stream().fill(out_, -1.0);
      stream().synchronize();
      std::optional<double> expected;
      const double time = seconds([&] {
        for (int n = 0; n < launches_; ++n) expected = launch(n);
        stream().synchronize();
      });
      const double stored = out_.download()[0];
      require(expected ? stored == *expected : stored != -1, name_ + ": the kernel sees the closure's last value");
      return time / launches_;
    };
  }

  void unchanged(const Kernel& kernel, const auto& closure, double last, double target, bool with_peers = true) {
    const Launch bound = kernel.bind(stream(), range(1), out_, closure);
    const Trial bare_launch = trial([&](int) { return peers_.bare(), std::nullopt; });
    const std::vector<double> times =
        medians(cost_repeats, {bare_launch, trial([&](int) { return kernel(stream(), range(1), out_, closure), last; }),
                               trial([&](int) { return bound(), last; })});
    session_.add({name_ + ", call", times[1], "bare launch", times[0], at_most(target)});
    session_.add({name_ + ", bound", times[2], "bare launch", times[0], at_most(bound_target)});
    if (!with_peers) return;
    // In rounds of their own: the train after one with large parameters runs up to a tenth faster, whatever it is.
    against("Kokkos's route", trial([&](int) { return peers_.as_kokkos(one), one.back(); }), "bare launch", bare_launch,
            {});
    if (one.size() * sizeof(double) > PeerRoutes::max_param_bytes) return;
    against("Jitify2's route", trial([&](int) { return peers_.in_parameters(one), one.back(); }), "bare launch",
            bare_launch, {});
  }

  void against(const std::string& what, const Trial& ours, const std::string& route, const Trial& theirs,
               Target target = at_most(1)) {
    const std::vector<double> times = medians(cost_repeats, {ours, theirs});
    session_.add({name_ + ", " + what, times[0], route, times[1], target});
  }

  [[nodiscard]] Trial kokkos_route() {
    return trial([this](int n) { return peers_.as_kokkos(nth(n)), nth(n).back(); });
  }

 private:
  Session& session_;
  Device device_;
  std::string name_;
  Buffer<double> out_;
  PeerRoutes peers_;
  int launches_;

 public:
  /// Closures of the case's size that differ in every value.
  std::vector<double> one;
  std::vector<double> other;
  std::vector<double> third;
};

void table_cost(Session& session, const Engine& engine, const std::string& name, std::size_t bytes, double target) {
  LaunchCase test(session, engine, name, bytes);
  const Kernel kernel = engine.kernel(table_source, "last");
  // The output's span is part of the smallest closure.
  std::vector<double> table(test.one.begin() + (bytes == 64 ? 2 : 0), test.one.end());
  test.unchanged(kernel, table, table.back(), target);

  const auto launch = [&](const std::vector<double>& closure) {
    return kernel(test.stream(), range(1), test.out(), closure), closure.back();
  };
  // Where Kokkos uses parameters its route is a bare launch, and kiln has no target.
  test.against("one value changes", test.trial([&](int) { return ++table.back(), launch(table); }), "Kokkos's route",
               test.kokkos_route(), bytes == 64 ? Target{} : at_most(1));
  if (bytes == 64) return;
  test.against("every value changes", test.trial([&](int n) { return launch(test.nth(n)); }), "Kokkos's route",
               test.kokkos_route(), bytes > 32'768 ? Target{} : at_most(1));
}

void fields_cost(Session& session, const Engine& engine) {
  LaunchCase test(session, engine, "100 fields", wrapped::model_bytes);
  const Kernel kernel = engine.kernel(wrapped::model_source, "last");
  std::array models{wrapped::make_model(engine.device("cuda"), 1), wrapped::make_model(engine.device("cuda"), 2)};
  test.unchanged(kernel, models[0], 1, 1.25, false);

  const auto launch = [&](const wrapped::Model& model) {
    return kernel(test.stream(), range(1), test.out(), model), model.fields.back().offset;
  };
  test.against("two states in turn", test.trial([&](int n) { return launch(models[static_cast<std::size_t>(n % 2)]); }),
               "Jitify2's route",
               test.trial([&](int n) { return test.peers().in_parameters(test.nth(n)), test.nth(n).back(); }), {});
  wrapped::Model shorter = models[1];
  shorter.fields.erase(shorter.fields.begin());
  test.against("two lengths, in the order AAB",
               test.trial([&](int n) { return launch(n % 3 == 0 ? shorter : models[0]); }), "bare launch",
               test.trial([&](int) { return test.peers().bare(), std::nullopt; }), {});
  test.against("one value changes",
               test.trial([&](int) { return ++models[0].fields.back().offset, launch(models[0]); }), "Kokkos's route",
               test.kokkos_route());
}

/// Memory that isn't a kiln::Buffer is checked with the driver whenever its address changes.
void raw_pointer_cost(Session& session, const Engine& engine) {
  LaunchCase test(session, engine, "two raw pointers", 64);
  const Kernel kernel = engine.kernel(
      "void sum(kiln::index, const auto& out, const double* a, const double* b) { out[0] = *a + *b; }", "sum");
  const Buffer<double> values = engine.device("cuda").upload(std::vector<double>{1, 2});
  const auto launch = [&](int first) {
    return kernel(test.stream(), range(1), test.out(), values.data() + first, values.data() + 1 - first), 3.0;
  };
  const Trial bare_launch = test.trial([&](int) { return test.peers().bare(), std::nullopt; });
  test.against("unchanged", test.trial([&](int) { return launch(0); }), "bare launch", bare_launch, {});
  test.against("swapped each time", test.trial([&](int n) { return launch(n % 2); }), "bare launch", bare_launch, {});
}

void launch_cost(Session& session) {
  constexpr std::size_t megabyte = 1U << 20U;
  const Engine engine = session.engine();
  (void)session.device(engine, "cuda");
  bare::enter_primary_context();
  table_cost(session, engine, "64 B", 64, 1.15);
  table_cost(session, engine, "5,832 B", 5832, 1.25);
  fields_cost(session, engine);
  table_cost(session, engine, "60,000 B", 60'000, 1.8);
  table_cost(session, engine, "1 MB", megabyte, 15);
  LaunchCase frozen(session, engine, "1 MB frozen", megabyte);
  frozen.unchanged(engine.kernel(table_source, "last"), Frozen(frozen.one), frozen.one.back(), 1.15, false);
  raw_pointer_cost(session, engine);
}

const Registration cost_entry({"gpu-launch-cost",
                               "closures of each size against a bare launch and other engines' routes", launch_cost});

}  // namespace
}  // namespace kiln::bench
