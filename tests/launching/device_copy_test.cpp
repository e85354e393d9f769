#include <thread>

#include "tests/bench/launch_closures.hpp"
#include "tests/launching/fixtures.hpp"

namespace kiln::test {
struct Forcing {
  double time = 0;
  Doubles table;
};
struct Sharer {
  double weight = 1;
  std::shared_ptr<const Forcing> forcing;
};
}  // namespace kiln::test
KILN_ADAPT(kiln::test::Forcing, time, table);
KILN_ADAPT(kiln::test::Sharer, weight, forcing);

namespace kiln::test {
namespace {

constexpr std::size_t megabyte_of_doubles = 131'072;

[[nodiscard]] std::uint64_t uploaded_by(const Engine& engine, std::invocable auto action) {
  const std::uint64_t before = engine.stats().uploaded_bytes;
  action();
  return engine.stats().uploaded_bytes - before;
}

TEST_CASE("only what changes is sent again") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    const Kernel read =
        engine.kernel("void read(kiln::index, auto out, const auto& f) { out[0] = f.time + f.table[70000]; }", "read");
    Forcing forcing{0, ramp(megabyte_of_doubles)};
    // By reference, so that the scalar lies beside the table and not in parameter space.
    const auto launch = [&] { read(device.stream(), range(1), out, by_ref(forcing)); };
    CHECK(uploaded_by(engine, launch) == 8 + 8 * megabyte_of_doubles);
    CHECK(uploaded_by(engine, launch) == 0);
    for (const double time : {1.0, 0.0, 1.0, 2.0}) {
      forcing.time = time;
      CHECK(uploaded_by(engine, launch) == 8);
      CHECK(out.download()[0] == time + 70'000);
    }
    forcing.table[70'000] = -10;
    CHECK(uploaded_by(engine, launch) <= 2048);
    CHECK(out.download()[0] == -8);
    forcing.table = Doubles(forcing.table);
    CHECK_MESSAGE(uploaded_by(engine, launch) == 0, "equal bytes at another address");
  });
}

TEST_CASE("a launch sees its closure as it was at the call") {
  on_each_device([](const Engine& engine, const Device& device) {
    for (const std::size_t length : {100U, 400U, 5000U, 131'072U}) {
      const auto out = device.zeros<double>(20);
      Doubles table = ramp(length);
      Doubles expected;
      for (index n = 0; n < 20; ++n) {
        total_kernel(engine)(device.stream(), range(Interval{n, n + 1}), out, table, 1.0);
        expected.push_back(sum_of(table));
        table[static_cast<std::size_t>(n) * 7919 % length] += 1000;
        if (n % 3 == 0) table.back() += 1;
      }
      CHECK(out.download() == expected);
    }
  });
}

TEST_CASE("a large table that is new at each launch reaches each one, also behind a slow kernel, and may settle") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel ends = engine.kernel(R"(
      void ends(kiln::index i, auto out, const auto& table, int delay) {
        for (int n = 0; n < delay; ++n) kiln::atomic_add(&out[i], 0.0);
        out[i] = table.front() + table[20'001] + table.back();
      })",
                                      "ends");
    const auto out = device.zeros<double>(34);
    Doubles table;
    Doubles expected;
    const auto launch = [&](int delay = 0) {
      const auto n = static_cast<index>(expected.size());
      ends(device.stream(), range(Interval{n, n + 1}), out, table, delay);
      expected.push_back(table.front() + table[20'001] + table.back());
    };
    for (const std::size_t length : {40'001U, 50'000U}) {
      for (int n = 0; n < 14; ++n) {
        table = ramp(length, 1e6 * n);
        launch(n == 6 ? 500'000 : 0);
        if (n > 10) device.synchronize();
      }
      CHECK(uploaded_by(engine, launch) == 0);
      table[20'001] = -1;
      CHECK(uploaded_by(engine, launch) <= 4096);
      table = ramp(length, 5);
      launch();
    }
    CHECK(out.download() == expected);
  });
}

TEST_CASE("a closure that goes round a few states is soon sent no more") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    for (const std::size_t states : {2U, 3U}) {
      const Stream stream = device.new_stream();
      const Kernel last = engine.kernel(bench::wrapped::model_source, "last");
      std::vector<bench::wrapped::Model> models;
      while (models.size() < states)
        models.push_back(bench::wrapped::make_model(device, static_cast<double>(models.size())));
      const auto go_round = [&] {
        for (const auto& model : models) {
          last(stream, range(1), out, model);
          CHECK(out.download()[0] == model.fields.back().offset);
        }
      };
      CHECK(uploaded_by(engine, go_round) > 5600);
      for (std::size_t round = 2; round < 2 * states - 1; ++round) go_round();
      CHECK(uploaded_by(engine, go_round) == 0);
    }
  });
}

TEST_CASE("buffers that go round four states are sent no more, and a value beside them is sent alone") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    const Kernel last = engine.kernel(bench::wrapped::model_source, "last");
    std::vector<bench::wrapped::Model> models;
    while (models.size() < 4) models.push_back(bench::wrapped::make_model(device, 0));
    const auto go_round = [&] {
      for (const auto& model : models) {
        last(device.stream(), range(1), out, model);
        CHECK(out.download()[0] == model.fields.back().offset);
      }
    };
    go_round();
    CHECK(uploaded_by(engine, go_round) == 0);
    for (int round = 0; round < 3; ++round) {
      for (auto& model : models) ++model.fields.back().offset;
      CHECK(uploaded_by(engine, go_round) == models.size() * sizeof(double));
    }
  });
}

TEST_CASE("an edit of a table is sent alone while the buffers beside it swap") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Kernel store =
        engine.kernel("void store(kiln::index, const auto& both) { both.first[0] = both.second[9000]; }", "store");
    const std::array outs{device.zeros<double>(1), device.zeros<double>(1)};
    std::pair both(outs[0], ramp(20'000));
    store(device.stream(), range(1), by_ref(both));
    for (std::size_t step = 1; step < 10; ++step) {
      both.first = outs[step % 2];
      ++both.second[9000];
      CHECK(uploaded_by(engine, [&] { store(device.stream(), range(1), by_ref(both)); }) < 4096);
      CHECK(both.first.download()[0] == both.second[9000]);
    }
  });
}

TEST_CASE("two tables that take turns are soon sent no more") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    for (const auto& tables : {std::array{ramp(1000), ramp(1000, 5)}, std::array{ramp(100'000), ramp(100'001)}}) {
      const auto go_round = [&] {
        for (const Doubles& table : tables) {
          total_kernel(engine)(device.stream(), range(1), out, table, 1.0);
          CHECK(out.download()[0] == sum_of(table));
        }
      };
      go_round();
      go_round();
      CHECK(uploaded_by(engine, go_round) == 0);
    }
  });
}

TEST_CASE("a Frozen that many elements hold is stored once") {
  on_each_device([](const Engine& engine, const Device& device) {
    const std::vector holders(3000, Frozen(ramp(megabyte_of_doubles)));
    const auto out = device.zeros<double>(holders.size());
    engine.kernel("void f(kiln::index i, auto out, const auto& all) { out[i] = all[i][i]; }", "f")(
        device.stream(), range(out.size()), out, holders);
    CHECK(out.download() == ramp(holders.size()));
    CHECK(engine.stats().uploaded_bytes == 8 * (megabyte_of_doubles + holders.size()));
  });
}

TEST_CASE("an object that many members share is stored once") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto forcing = std::make_shared<Forcing>(Forcing{0.5, ramp(megabyte_of_doubles)});
    std::vector<Sharer> sharers(2000, {2, forcing});
    const auto out = device.zeros<double>(sharers.size());
    const Kernel read = engine.kernel(R"(
      void read(kiln::index i, auto out, const auto& sharers, const auto& again) {
        out[i] = sharers[i].weight * sharers[i].forcing.table[i] + sharers[i].forcing.time + again.table[1];
      })",
                                      "read");
    const auto launch = [&] { read(device.stream(), range(sharers.size()), out, sharers, forcing); };
    CHECK(uploaded_by(engine, launch) < 8 * megabyte_of_doubles + 64 * sharers.size());
    CHECK(out.download()[1999] == 3998 + 0.5 + 1);

    forcing->table[1999] = 1;
    CHECK(uploaded_by(engine, launch) <= 2048);
    CHECK(out.download()[1999] == 2 + 0.5 + 1);

    sharers[7].forcing = std::make_shared<Forcing>(Forcing{0, ramp(megabyte_of_doubles, 100)});
    launch();
    CHECK(out.download()[7] == 214 + 1);
    CHECK(out.download()[8] == 16 + 0.5 + 1);
    CHECK(engine.stats().compiles == 1);
  });
}

TEST_CASE("a Frozen is a copy, told from others by identity") {
  on_each_device([](const Engine& engine, const Device& device) {
    const auto out = device.zeros<double>(1);
    const Kernel read =
        engine.kernel("void read(kiln::index, auto out, const auto& f) { out[0] = f.time + f.table.back(); }", "read");
    const auto original = std::make_shared<Forcing>(Forcing{0.5, ramp(megabyte_of_doubles)});
    const Frozen frozen(original);
    original->time = original->table.back() = 0;
    read(device.stream(), range(1), out, frozen);
    CHECK_MESSAGE(out.download()[0] == 131'071.5, "it was read once, when it was made");
    CHECK(uploaded_by(engine, [&] { read(device.stream(), range(1), out, Frozen(frozen)); }) == 0);

    // Each of these may take the address of the one before.
    for (const double time : {1.0, 2.0, 3.0}) {
      read(device.stream(), range(1), out, Frozen(Forcing{time, ramp(megabyte_of_doubles, time)}));
      CHECK(out.download()[0] == 131'071 + 2 * time);
    }
    CHECK(engine.stats().compiles == 1);
    read(device.stream(), range(1), out, fold(Frozen(Forcing{0.25, ramp(100)})));
    CHECK(out.download()[0] == 99.25);
  });
}

TEST_CASE("threads launch one kernel with their own spills, on their own streams and on one" *
          doctest::test_suite("threads")) {
  on_each_device([](const Engine& engine, const Device& device) {
    constexpr std::size_t threads = 8;
    constexpr std::size_t launches = 50;
    const auto out = device.zeros<double>(threads * launches);
    {
      std::vector<std::jthread> running;
      running.reserve(threads);
      for (std::size_t t = 0; t < threads; ++t) {
        running.emplace_back([&, t] {
          const Stream stream = t % 2 == 0 ? device.new_stream() : device.stream();
          for (std::size_t n = t * launches; n < (t + 1) * launches; ++n) {
            total_kernel(engine)(stream, range(1), out.subspan(n, 1), ramp(1000, static_cast<double>(n)), 1.0);
          }
        });
      }
    }
    Doubles expected = ramp(threads * launches);
    for (double& value : expected) value = 499'500 + 1000 * value;
    CHECK(out.download() == expected);
    CHECK(engine.stats().compiles == 1);
  });
}

}  // namespace
}  // namespace kiln::test
