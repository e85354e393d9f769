#include "engine/backends/cuda/driver/launch_attributes.hpp"

#include <kiln/error.hpp>

#include <span>

#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

/// Every GPU with clusters takes this many blocks in one. More need the kernel's consent.
constexpr std::size_t portable_cluster_blocks = 8;

[[nodiscard]] std::size_t product(const Extents& extents) { return std::size_t{extents[0]} * extents[1] * extents[2]; }

[[nodiscard]] std::string extents_text(const Extents& extents) { return join(extents, " x "); }

[[nodiscard]] CUlaunchAttribute cluster_attribute(const Extents& cluster) {
  CUlaunchAttribute attribute{};
  attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  attribute.value.clusterDim = {cluster[0], cluster[1], cluster[2]};
  return attribute;
}

[[nodiscard]] CUlaunchConfig config_for(const GridShape& shape, CUstream stream,
                                        std::span<CUlaunchAttribute> attributes) {
  const auto& [grid, block, shared_bytes] = shape;
  return {grid[0],  grid[1],      grid[2], block[0],          block[1],
          block[2], shared_bytes, stream,  attributes.data(), static_cast<unsigned>(attributes.size())};
}

}  // namespace

LaunchAttributes::LaunchAttributes(const Context& context, CUfunction function, bool has_grid_barrier)
    : context_(context), function_(function), has_grid_barrier_(has_grid_barrier) {
  if (context.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0) {
    const auto read = [function](CUfunction_attribute which) {
      int value = 0;
      check(api().function_attribute(&value, which, function), "read the size of the kernel's clusters");
      return static_cast<unsigned>(value);
    };
    source_cluster_ = {read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                       read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    needs_cluster_ = read(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) != 0;
  }
  always_needed_ = has_grid_barrier_ || needs_cluster_ || source_cluster_[0] != 0;
}

Extents LaunchAttributes::cluster_for(const Range::Control& control) const {
  if (control.cluster.x == 0) {
    if (needs_cluster_ && source_cluster_[0] == 0)
      throw Error("its __cluster_dims__ leaves the size of a cluster to the launch: give the grid a cluster(...)");
    return source_cluster_;
  }
  const Extents asked{static_cast<unsigned>(control.cluster.x), static_cast<unsigned>(control.cluster.y),
                      static_cast<unsigned>(control.cluster.z)};
  if (source_cluster_[0] != 0 && asked != source_cluster_) {
    throw Error(concat("the grid asks for clusters of ", extents_text(asked), " blocks, and __cluster_dims__ for ",
                       extents_text(source_cluster_), ": remove one of the two"));
  }
  return asked;
}

std::size_t LaunchAttributes::concurrent_blocks(const Range::Control& control, const GridShape& shape) const {
  const Extents cluster = cluster_for(control);
  int count = 0;
  if (cluster[0] == 0) {
    check(api().active_blocks(&count, function_, static_cast<int>(product(shape.block)), shape.shared_bytes),
          "compute the occupancy");
    return static_cast<std::size_t>(count) *
           static_cast<std::size_t>(context_.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  }
  if (context_.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0)
    throw Error("this GPU has no clusters of blocks: they need sm_90 or later");
  if (shape.grid[0] % cluster[0] != 0 || shape.grid[1] % cluster[1] != 0 || shape.grid[2] % cluster[2] != 0) {
    throw Error(concat("a grid of ", extents_text(shape.grid), " blocks doesn't divide into clusters of ",
                       extents_text(cluster), ", which __cluster_dims__ asks for"));
  }
  if (product(cluster) > portable_cluster_blocks) {
    check(api().set_function_attribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
          "allow large clusters");
  }
  CUlaunchAttribute attribute = cluster_attribute(cluster);
  const CUlaunchConfig config = config_for(shape, nullptr, {&attribute, 1});
  const CUresult result = api().active_clusters(&count, function_, &config);
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE || (result == CUDA_SUCCESS && count == 0)) {
    throw Error(concat("a cluster of ", extents_text(cluster),
                       " blocks is more than this GPU or the kernel's __launch_bounds__ allow: use a smaller one"));
  }
  check(result, "compute the occupancy of clusters");
  return static_cast<std::size_t>(count) * product(cluster);
}

void LaunchAttributes::check_fit(const Request& request, std::size_t concurrent) const {
  if (request.cooperative && product(request.shape.grid) > concurrent) {
    throw Error(concat(has_grid_barrier_ ? "it has a grid-wide barrier" : "the launch is cooperative", ", so all ",
                       with_commas(product(request.shape.grid)), " blocks must run at once, and this GPU holds ",
                       with_commas(concurrent), " of them. Launch fewer, and loop in the kernel"));
  }
}

void LaunchAttributes::launch(const Range::Control& control, const GridShape& shape, CUstream stream,
                              void** arguments) {
  const Request request{shape, cluster_for(control), has_grid_barrier_ || control.cooperative};
  std::array<CUlaunchAttribute, 2> attributes{};
  std::size_t count = 0;
  if (request.cluster[0] != 0) attributes.at(count++) = cluster_attribute(request.cluster);
  if (const std::lock_guard lock(mutex_); request != checked_) {
    check_fit(request, concurrent_blocks(control, shape));
    checked_ = request;
  }
  if (request.cooperative) {
    CUlaunchAttribute& attribute = attributes.at(count++);
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
  }
  const CUlaunchConfig config = config_for(shape, stream, std::span(attributes).first(count));
  check(api().launch_with_attributes(&config, function_, arguments, nullptr), "launch");
}

}  // namespace kiln::cuda
