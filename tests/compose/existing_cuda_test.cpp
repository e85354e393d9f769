#include <limits>
#include <numeric>
#include <vector>

#include "tests/compose/fixture.hpp"

namespace kiln::test {
namespace {

constexpr std::string_view plain_cuda = R"(
  extern "C" __global__ void __launch_bounds__(128) scale(float* __restrict__ x, float a, int n, int first = 0) {
    const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= a;
  }
  template <class T, auto Value, bool Twice>
  __global__ void put(T* out) { *out = Twice ? 2 * Value : Value; }
  template <class T>
  __global__ void deduced(T* out, T value) { *out = value; }
  __global__ void overloaded(float* out) { *out = 1; }
  __global__ void overloaded(float* out, int value) { *out = value; })";

constexpr std::string_view block_sums = R"(
  #include <cub/block/block_reduce.cuh>
  template <class T, int Threads>
  __global__ void __launch_bounds__(Threads) block_sums(const T* in, T* out, int n) {
    using Reduce = cub::BlockReduce<T, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    const int i = blockIdx.x * Threads + threadIdx.x;
    const T sum = Reduce(storage).Sum(i < n ? in[i] : T{});
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
  })";

struct Container {
  virtual ~Container() = default;
};
template <class>
struct Box : Container {};

TEST_CASE("template arguments are spelt from host types and values") {
  CHECK(template_name("f", type<float>, 256, true) == "f<float, 256, true>");
  CHECK(template_name("f", type<const unsigned char*>, type<bodies::Pair<float>>, bodies::Kind::rock) ==
        "f<unsigned char const*, bodies::Pair<float>, bodies::Kind::rock>");
  CHECK(template_name("f", -3, ~0UL, std::numeric_limits<long long>::min()) ==
        "f<-3, 18446744073709551615UL, -9223372036854775807LL - 1>");
  CHECK_CONTAINS(error_of([] { return template_name("f", bodies::Kind{9}); }), "9 is no enumerator of bodies::Kind");
  static_assert(!TemplateArgument<const char*> && !TemplateArgument<double>);
}

TEST_CASE("typeid gives an object's type at run time as a template argument") {
  const Box<int> box;
  const Container& container = box;
  CHECK(template_name("f", typeid(container), typeid(short)) == "f<kiln::test::Box<int>, short>");
}

TEST_CASE("any host type can be a template argument, if the source declares its names") {
  constexpr std::string_view source = R"(
    namespace kiln::test { template <class> struct Box { char bytes[5]; }; }
    template <class T> constexpr int code = sizeof(T);
    template <> constexpr int code<const volatile short&> = -1;
    template <> constexpr int code<long (*)(int)> = -2;
    template <class... T> __global__ void codes(int* out) { ((*out++ = code<T>), ...); })";
  on_each_device([&](const Engine& engine, const Device& device) {
    const Buffer<int> out = device.zeros<int>(4);
    const std::string entry = template_name("codes", type<Box<float>>, type<const double[3]>,
                                            type<const volatile short&>, type<long (*)(int)>);
    engine.kernel(source, entry)(device.stream(), grid(1, 1), out);
    CHECK(out.download() == std::vector{5, 24, -1, -2});
    for (const char* unbalanced : {"codes<int(>", "codes<int[2)>", "codes<int>()", "codes<int)(>"})
      CHECK_CONTAINS(error_of([&] { return engine.kernel(source, unbalanced); }), "can't be an entry");
  });
}

TEST_CASE("an unmodified __global__ function or template runs over a grid") {
  on_each_device([](const Engine& engine, const Device& device) {
    const Buffer<float> x = device.upload(std::vector<float>{1, 2, 3, 4});
    engine.kernel(plain_cuda, "scale")(device.stream(), grid(2, 2), x, 10.0F, short{3});
    CHECK(x.download() == std::vector<float>{10, 20, 30, 4});
    engine.kernel(plain_cuda, template_name("put", type<float>, -4, true))(device.stream(), grid(1, 1), x);
    engine.kernel(plain_cuda, "deduced")(device.stream(), grid(1, 1), x.data() + 1, 5.0F);
    engine.kernel(plain_cuda, "overloaded")(device.stream(), grid(1, 1), x.subspan(2), 6);
    CHECK(x.download() == std::vector<float>{-8, 5, 6, 4});
  });
}

TEST_CASE("the parameter list of a grid's entry is checked") {
  for_each_target([](const Engine& engine, std::string_view target) {
    const Kernel scale = engine.kernel(plain_cuda, "scale");
    const auto error_with = [&](const auto&... arguments) {
      return error_of([&] { return scale.plan(target, grid(1, 1), arguments...); });
    };
    const Buffer<float> x;
    CHECK(error_with(x, 1.0F, 1) == "(nothing was thrown)");
    CHECK_CONTAINS(error_with(x, 1.0, 1), "argument 2 is of type double, which parameter 2 of scale would narrow");
    CHECK(error_with(x, 1.0F, x.size()) == "(nothing was thrown)");
    CHECK_CONTAINS(error_with(x, 1.0F, fold(1UL << 31U)), "argument 3 is of type unsigned long, and its value doesn't");
    CHECK_CONTAINS(error_with(Buffer<double>(), 1.0F, 1), "argument 1 is a buffer of double, which parameter 1");
    CHECK_CONTAINS(error_with(Buffer<const float>(), 1.0F, 1), "argument 1 is a buffer of const float");
    CHECK_CONTAINS(error_with(std::vector{1.0F}, 1.0F, 1), "upload it to a kiln::Buffer");
    CHECK_CONTAINS(error_with(x, 1.0F), "gives 2 arguments, but scale has more parameters");
    CHECK_CONTAINS(error_with(x, 1.0F, 1, 0, 0), "gives 5 arguments, but scale has fewer parameters");
    const Kernel put = engine.kernel(plain_cuda, template_name("put", type<int>, 1, false));
    CHECK_CONTAINS(error_of([&] { return put.plan(target, grid(1, 1), x); }), "parameter 1 of put<int, 1, false>");
  });
}

TEST_CASE("a kernel with CUB's BlockReduce") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  const Kernel kernel = engine.kernel(block_sums, template_name("block_sums", type<int>, 128));
  const Range blocks = grid(3, 128).launch_bounds(128);
  CHECK(kernel.plan("sm_90", blocks, Buffer<int>(), Buffer<int>(), 300).shared_bytes >= 4 * sizeof(int));
  if (!has_gpu()) return;
  const Device device = engine.device("cuda");
  std::vector<int> numbers(300);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Buffer<int> sums = device.zeros<int>(3);
  kernel(device.stream(), blocks, device.upload(numbers), sums, 300);
  CHECK(sums.download() == std::vector{8128, 24512, 12210});
}

}  // namespace
}  // namespace kiln::test
