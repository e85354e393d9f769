#include <algorithm>
#include <array>

#include "tests/bench/bare/cuda.hpp"

namespace kiln::bench {
namespace {

constexpr std::string_view column_solver =
#include "embedded/solver.cu.inc"
    ;

constexpr std::string_view column_baselines = R"(
  struct Interleaved {
    float* first;
    long stride;
    float& operator[](int k) const { return first[k * stride]; }
  };
  #define KERNEL(name, ...)                                                                                   \
    extern "C" __global__ void name(float* __restrict__ field, const float* __restrict__ numbers,             \
                                    float* __restrict__ work, long columns, long count) {                     \
      const long column = blockIdx.x * blockDim.x + threadIdx.x;                                              \
      if (column >= count) return;                                                                            \
      const auto run = [&](auto&& upper, auto&& right) {                                                      \
        solve(field + column, columns, DEPTH, numbers[column], upper, right);                                 \
      };                                                                                                      \
      __VA_ARGS__;                                                                                            \
    }
  KERNEL(fixed, float upper[DEPTH], right[DEPTH]; run(upper, right))
  KERNEL(interleaved, run(Interleaved{work + column, columns}, Interleaved{work + DEPTH * columns + column, columns}))
  KERNEL(heap, float* both = static_cast<float*>(malloc(2 * DEPTH * sizeof(float))); run(both, both + DEPTH); free(both))
)";

constexpr std::string_view column_support = R"(
  void start(kiln::index i, auto field, auto numbers) {
    field[i] = i % 97;
    if (i < numbers.size()) numbers[i] = 0.5F + i % 7;
  }
  float difference(kiln::index i, auto one, auto other) { return fabsf(one[i] - other[i]); })";

/// In-kernel malloc is so slow that it is timed on only a few columns. kiln is timed on the same number for comparison.
constexpr index heap_columns = 8192;
constexpr std::size_t heap_bytes = std::size_t{512} << 20U;

void columns_of_depth(Session& session, const Engine& engine, const Device& device, int depth, index columns) {
  const Stream& stream = device.stream();
  const Range cells = range(columns * depth);
  const auto size = static_cast<std::size_t>(cells.size());
  const auto field = device.zeros<float>(size);
  const auto expected = device.zeros<float>(size);
  const auto numbers = device.zeros<float>(static_cast<std::size_t>(columns));
  const auto work = device.zeros<float>(2 * size);
  const bare::Module module(bare::compile(
      "namespace kiln { using index = long; }\n" + std::string(column_solver) + std::string(column_baselines),
      device.target(), {"--device-as-default-execution-space", "-DDEPTH=" + std::to_string(depth)}));

  using Step = std::function<void()>;
  const auto by_hand = [&](const char* name, index count) -> Step {
    return [&, function = module.function(name), count]() mutable {
      constexpr unsigned threads = 256;
      std::array pointers{field.data(), numbers.data(), work.data()};
      std::array<void*, 5> arguments{pointers.data(), &pointers[1], &pointers[2], &columns, &count};
      BARE_CUDA(cuLaunchKernel, function, static_cast<unsigned>(count) / threads, 1, 1, threads, 1, 1, 0,
                bare::native(stream), arguments.data(), nullptr);
    };
  };
  const Kernel diffuse = engine.kernel(column_solver, "diffuse");
  const auto with_kiln = [&](const Scratch<float>& array, const Range& over) -> Step {
    return [&, array, over] { diffuse(stream, over, field, numbers, array, array); };
  };
  const auto time = [&](int repeats, int launches, const std::vector<Step>& steps) {
    std::vector<Trial> trials;
    for (const Step& step : steps) {
      engine.kernel(column_support, "start")(stream, cells, field, numbers);
      step();
      if (trials.empty()) stream.copy(expected, field);
      require(engine.kernel(column_support, "difference").reduce(stream, cells, max<float>, field, expected) < 1e-3F,
              "every form of the solver gives the same field, to rounding");
      trials.push_back(train(launches, step, [&] { stream.synchronize(); }));
    }
    return medians(repeats, trials);
  };

  const std::string name = "GPU column solver, depth " + std::to_string(depth);
  const std::vector<double> times =
      time(7, 5,
           {with_kiln(scratch<float>(fold(depth)), range(columns)), with_kiln(scratch<float>(depth), range(columns)),
            by_hand("fixed", columns), by_hand("interleaved", columns)});
  const auto target_if = [](bool best) { return best ? at_most(1.1) : Target{}; };
  session.add({name, times[0], "fixed local array", times[2], target_if(times[2] <= times[3])});
  session.add({name, times[0], "hand-interleaved buffer", times[3], target_if(times[3] < times[2])});
  session.add({name + ", not folded", times[1], "the better of those", std::min(times[2], times[3])});
  const std::vector<double> few =
      time(3, 1, {with_kiln(scratch<float>(depth), range(heap_columns)), by_hand("heap", heap_columns)});
  session.add({name + ", 8,192 columns", few[0], "in-kernel malloc", few[1]});
}

void column_solver_storage(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  bare::enter_primary_context();
  BARE_CUDA(cuCtxSetLimit, CU_LIMIT_MALLOC_HEAP_SIZE, heap_bytes);
  columns_of_depth(session, engine, device, 16, index{1} << 22U);
  columns_of_depth(session, engine, device, 128, index{1} << 20U);
  columns_of_depth(session, engine, device, 1024, index{1} << 19U);
}

const Registration column_entry({"gpu-column", "a tridiagonal solver's work arrays as scratch, and by hand",
                                 column_solver_storage});

}  // namespace
}  // namespace kiln::bench
