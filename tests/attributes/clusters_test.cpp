// Launches in clusters of blocks.

#include <vector>

#include "tests/support/devices.hpp"

namespace kiln::test {
namespace {

/// Each block reads the shared memory of the next one in its cluster.
constexpr std::string_view rotating = R"(
  #include <cooperative_groups.h>
  __device__ void rotate(int* out) {
    __shared__ int mine;
    auto cluster = cooperative_groups::this_cluster();
    mine = blockIdx.x;
    cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync();
  }
  __global__ void plain(int* out) { rotate(out); }
  template <int Blocks> __global__ void __cluster_dims__(Blocks, 1, 1) fixed(int* out) { rotate(out); }
  __global__ void __cluster_dims__() any_size(int* out) { rotate(out); }
  __global__ void __launch_bounds__(32, 1, 2) at_most_two(int* out) { rotate(out); })";

[[nodiscard]] bool has_clusters() {
  if (!has_gpu()) return false;
  const std::string target = Engine({.disk_cache = false}).device("cuda").target();
  if (std::stoi(target.substr(3)) >= 90) return true;
  MESSAGE("skipped: this GPU has no clusters");
  return false;
}

[[nodiscard]] std::vector<int> rotated(std::string_view entry, const Range& blocks) {
  const Engine engine({.disk_cache = false});
  const Device device = engine.device("cuda");
  const Buffer<int> out = device.zeros<int>(static_cast<std::size_t>(blocks.extent(0)));
  engine.kernel(rotating, entry)(device.stream(), blocks, out);
  return out.download();
}

TEST_CASE("only a grid that divides into clusters has them") {
  CHECK_CONTAINS(error_of([] { return range(8).cluster(2); }), "only a kiln::grid has clusters");
  CHECK_CONTAINS(error_of([] { return grid({4, 3}, 1).cluster({2, 2}); }),
                 "a grid of 4 x 3 x 1 blocks doesn't divide into clusters of 2 x 2 x 1");
  CHECK_CONTAINS(error_of([] { return grid(4, 1).cluster(0); }), "doesn't divide");
}

TEST_CASE("each form of cluster attribute compiles, with no warning") {
  if (!has_nvrtc()) return;
  const Engine engine({.disk_cache = false});
  for (const char* entry : {"fixed<2>", "any_size", "at_most_two"})
    CHECK(engine.kernel(rotating, entry).plan("sm_90", grid(4, 1), Buffer<int>()).compiler_output == "");
}

TEST_CASE("the range or the source sets the size of a cluster") {
  if (!has_clusters()) return;
  CHECK(rotated("plain", grid(4, 1)) == std::vector{0, 1, 2, 3});
  CHECK(rotated("plain", grid(4, 1).cluster({2, 1, 1})) == std::vector{1, 0, 3, 2});
  CHECK(rotated("plain", grid(4, 1).cluster(4).cooperative()) == std::vector{1, 2, 3, 0});
  CHECK(rotated("fixed<3>", grid(6, 1)) == std::vector{1, 2, 0, 4, 5, 3});
  CHECK(rotated("fixed<2>", grid(2, 1).cluster(2)) == std::vector{1, 0});
  CHECK(rotated("any_size", grid(4, 1).cluster(2)) == std::vector{1, 0, 3, 2});
  CHECK(rotated("plain", grid(16, 1).cluster(16)).back() == 0);
}

TEST_CASE("clusters that can't be had are refused") {
  if (!has_clusters()) return;
  CHECK_CONTAINS(error_of([] { return rotated("fixed<3>", grid(4, 1)); }), "doesn't divide into clusters of 3 x 1 x 1");
  CHECK_CONTAINS(error_of([] { return rotated("fixed<2>", grid(4, 1).cluster(4)); }), "remove one of the two");
  CHECK_CONTAINS(error_of([] { return rotated("any_size", grid(4, 1)); }), "give the grid a cluster");
  CHECK_CONTAINS(error_of([] { return rotated("plain", grid(64, 1).cluster(64)); }), "use a smaller one");
  CHECK_CONTAINS(error_of([] { return rotated("at_most_two", grid(4, 1).cluster(4)); }), "use a smaller one");
}

}  // namespace
}  // namespace kiln::test
