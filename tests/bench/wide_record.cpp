#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/each_device.hpp"

namespace kiln::bench::wide_record {
namespace {

constexpr int few = 2'500;
constexpr int many = 10'000;
constexpr int branches = 50;

constexpr std::string_view source = R"(
  double sum(double x) { return x; }
  double sum(const auto& record) {
    double total = 0;
    kiln::for_each(record, [&](const auto& member) { total += sum(member); });
    return total;
  }
  void read_one(kiln::index i, const auto& record, double* out) { out[i] = record.m0; }
  void read_all(kiln::index i, const auto& record, double* out) { out[i] = sum(record); }
)";

[[nodiscard]] Record flat(int members) {
  Record record;
  for (int i = 0; i < members; ++i) record.add("m" + std::to_string(i), 1.0);
  return record;
}

[[nodiscard]] Record tree(int members) {
  Record record;
  for (int i = 0; i < branches; ++i) record.add("m" + std::to_string(i), flat(members / branches));
  return record;
}

struct Case {
  std::string_view name;
  Record (*make)(int);
  bool reads_all;
};

constexpr std::array cases{Case{"one member of a Record", flat, false}, Case{"for_each over a Record", flat, true},
                           Case{"for_each over a tree", tree, true}};

void compare(Session& session, const Engine& engine, const Device& device, const std::string& label) {
  const Buffer<double> out = device.zeros<double>(1);
  for (const Case& measured : cases) {
    const auto first_launch = [&](int members) -> Trial {
      return [&, members, record = measured.make(members)] {
        const Kernel kernel =
            engine.kernel(session.never_compiled(source), measured.reads_all ? "read_all" : "read_one");
        const double time = seconds([&] { kernel(device.stream(), range(1), record, out); });
        require(out.download().front() == (measured.reads_all ? members : 1), "a wide Record gave a wrong sum");
        return time;
      };
    };
    const std::vector<double> times = medians(3, {first_launch(many), first_launch(few)});
    session.add({label + " first launch, " + std::string(measured.name) + " of 10,000", times[0], "of 2,500", times[1],
                 at_most(6)});
  }
}

void run(Session& session) {
  on_each_device(session, [&](const auto&... where) { compare(session, where...); });
}

const Registration entry({"wide-record", "how a first launch grows with the members of a Record", run});

}  // namespace
}  // namespace kiln::bench::wide_record
