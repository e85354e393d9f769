#include <array>
#include <fstream>
#include <iterator>
#include <tuple>

#include "tests/bench/bare/cuda.hpp"
#include "tests/bench/harness/bench.hpp"

namespace unmodified {

struct Field {
  const float* values;
  int width;
  int height;
};
enum class Edge : int { clamped, periodic };
struct Polynomial {
  std::array<float, 64> coefficients;
  int degree;
};

}  // namespace unmodified

KILN_ADAPT(unmodified::Field, values, width, height);
KILN_ADAPT(unmodified::Polynomial, coefficients, degree);

namespace kiln::bench {
namespace {

constexpr std::string_view unmodified_source =
#include "embedded/unmodified.cu.inc"
    ;
constexpr std::string_view unmodified_cubin = KILN_BENCH_UNMODIFIED_CUBIN;

/// Times kernels of that source, as kiln compiles them and as nvcc did.
class BothBuilds {
 public:
  static constexpr int count = 1 << 25;

  BothBuilds(Session& session, const Engine& engine, const Device& device, const std::string& cubin)
      : session_(session),
        device_(device),
        program_(engine.program(unmodified_source)),
        differs_(engine.kernel("int differs(kiln::index i, const float* a, const float* b) { return a[i] != b[i]; }",
                               "differs")),
        module_(cubin),
        out_(device.zeros<float>(count)),
        other_(device.zeros<float>(count)) {}

  /// kiln and the driver get the same arguments, after `out`.
  void compare(const char* name, std::string_view feature, Dim3 extent, Dim3 block, auto... arguments) const {
    const Stream& stream = device_.stream();
    const Kernel kernel = program_.kernel(name);
    CUfunction function = module_.function(name);
    float* out = out_.data();
    std::array<void*, 1 + sizeof...(arguments)> addresses{static_cast<void*>(&out), static_cast<void*>(&arguments)...};
    const auto with_kiln = [&] { kernel(stream, grid(extent, block), out, arguments...); };
    const auto with_nvcc = [&] {
      const auto to = [](auto number) { return static_cast<unsigned>(number); };
      const auto shape = std::tuple(function, to(extent.x), to(extent.y), 1U, to(block.x), to(block.y), 1U, 0U,
                                    bare::native(stream), addresses.data());
      const auto plain = [](auto... each) { BARE_CUDA(cuLaunchKernel, each..., nullptr); };
      const auto cooperative = [](auto... each) { BARE_CUDA(cuLaunchCooperativeKernel, each...); };
      std::string_view(name) == "with_barrier" ? std::apply(cooperative, shape) : std::apply(plain, shape);
    };
    const auto differences = [&] { return differs_.reduce(stream, range(count), sum<int>, out_, other_); };
    stream.fill(out_, -1.0F);
    stream.fill(other_, -1.0F);
    with_nvcc();
    require(differences() > 0, std::string(name) + " writes results");
    stream.copy(other_, out_);
    stream.fill(out_, -1.0F);
    with_kiln();
    require(differences() == 0, std::string(name) + " gives nvcc's results");

    const auto wait = [&] { stream.synchronize(); };
    const std::vector<double> times = medians(15, {train(20, with_kiln, wait), train(20, with_nvcc, wait)});
    session_.add({"unmodified, " + std::string(feature), times[0], "nvcc -O3", times[1], at_most(1.02)});
  }

 private:
  Session& session_;
  Device device_;
  Program program_;
  Kernel differs_;
  bare::Module module_;
  Buffer<float> out_;
  Buffer<float> other_;
};

void against_nvcc(Session& session) {
  const Engine engine = session.engine();
  const Device device = session.device(engine, "cuda");
  bare::enter_primary_context();
  std::ifstream file(std::string(unmodified_cubin), std::ios::binary);
  if (!file) throw Skipped("it needs the target kiln_bench_baselines, which needs nvcc");
  if (device.target() != KILN_BENCH_ARCH) throw Skipped("configure with -DKILN_BENCH_ARCH=" + device.target());
  const BothBuilds builds(session, engine, device, {std::istreambuf_iterator<char>(file), {}});

  constexpr int n = BothBuilds::count;
  const Buffer<float> input = device.zeros<float>(n);
  engine.kernel("void start(kiln::index i, float* in) { in[i] = (i * 2654435761 >> 7) % 1024 / 2048.0F; }", "start")(
      device.stream(), range(n), input);
  const float* const in = input.data();
  const Buffer<const float*> rows = device.upload(std::vector{in, in + n / 2});
  unmodified::Polynomial polynomial{{}, 11};
  polynomial.coefficients.fill(0.5F);

  constexpr int threads = 256;
  builds.compare("plain", "pointers and numbers", n / threads, threads, in, n, 3.0F);
  builds.compare("looping", "a loop over the grid", 2048, threads, in, std::size_t{n});
  builds.compare("restricted", "__restrict__", n / 4 / threads, threads, in, n);
  builds.compare("bounded", "__launch_bounds__", n / 32 / threads, threads, in, n, 40);
  builds.compare("with_struct", "its own struct and enum", n / threads, threads, unmodified::Field{in, 4096, n / 4096},
                 unmodified::Edge::periodic);
  builds.compare("with_rows", "a pointer to pointers", n / threads, threads, rows.data(), n);
  builds.compare("with_constant", "a __constant__ table", n / threads, threads, in, n);
  builds.compare("with_variables", "__device__ variables", n / threads, threads, in, n);
  builds.compare("in_place", "__grid_constant__", n / threads, threads, in, n, polynomial);
  builds.compare("tiled", "shared memory", {64, 64}, {16, 16}, in, 1024);
  builds.compare("with_barrier", "a grid-wide barrier", 256, threads, in, n);
}

const Registration unmodified_entry({"gpu-unmodified", "ordinary CUDA against its nvcc build", against_nvcc});

}  // namespace
}  // namespace kiln::bench
