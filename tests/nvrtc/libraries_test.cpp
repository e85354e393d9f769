#include "tests/nvrtc/module.hpp"

// What libraries that were written for nvcc expect of the standard headers.
namespace kiln::test {
namespace {

NVRTC_TEST("a library may declare the FP_ names beside <cmath>") {
  (void)with_body("out[i] = lib::FP_ZERO;", "#include <cmath>\nnamespace lib { enum { FP_NAN, FP_ZERO }; }").build();
}

NVRTC_TEST("a library may specialise the standard traits") {
  (void)with_body("", R"(
    #include <functional>
    #include <iterator>
    #include <limits>
    #include <type_traits>
    struct Real {};
    namespace std {
    template <> struct is_floating_point<Real> : true_type {};
    template <> struct make_unsigned<Real> { using type = char; };
    template <> struct common_type<Real, int> { using type = Real; };
    template <> struct iterator_traits<Real> { using value_type = int; };
    template <> struct hash<Real> {};
    template <> class numeric_limits<Real> { public: static constexpr int digits = 7; };
    }
    static_assert(std::is_floating_point_v<Real> && std::is_floating_point_v<float> && !std::is_floating_point_v<int>);
    static_assert(sizeof(std::make_unsigned_t<Real>) == 1 && std::is_same_v<std::common_type_t<int, long>, long>);
    static_assert(std::numeric_limits<Real>::digits == 7 && std::numeric_limits<long double>::digits == 53);)")
      .build();
}

NVRTC_TEST("a library may define stream operators, but a kernel can't have a stream") {
  constexpr std::string_view library = R"(
    #include <iomanip>
    #include <ostream>
    struct Point { int x; };
    template <class C, class T> std::basic_istream<C, T>& operator>>(std::basic_istream<C, T>& in, Point& p) {
      in.flags(std::ios_base::dec);
      return in >> p.x;
    }
    inline std::ostream& operator<<(std::ostream& out, Point p) { return out << std::setw(3) << p.x << std::endl; })";
  (void)with_body("out[i] = Point{1}.x;", library).build();
  CHECK(!with_body("std::cout << Point{1};", library).compile().image);
  CHECK(!with_body("std::ostream stream; stream << Point{1};", library).compile().image);
}

RECENT_CCCL_TEST("Thrust's complex numbers and random numbers compile") {
  const backend::CompileResult result = with_body(R"(
    thrust::minstd_rand engine(i);
    const thrust::complex<float> z(out[0], thrust::normal_distribution<float>()(engine));
    out[i] = thrust::abs(thrust::sqrt(z) * thrust::exp(z)) + thrust::uniform_real_distribution<float>()(engine);)",
                                                  "#include <thrust/complex.h>\n#include <thrust/random.h>")
                                            .compile();
  CHECK_MESSAGE(result.image, result.log);
}

}  // namespace
}  // namespace kiln::test
