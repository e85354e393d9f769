#include "tests/bench/gpu/by_hand.hpp"

#include <array>
#include <utility>

namespace kiln::bench {

std::string source_by_hand(const ocean::Config& config, const ocean::Tiling& tiling) {
  const ocean::Grid grid(config.nx, config.ny);
  std::string source;
  for (const auto& [name, value] : {std::pair{"NX", grid.nx},
                                    {"NY", grid.ny},
                                    {"PITCH", grid.pitch},
                                    {"ORIGIN", grid.origin},
                                    {"TRACERS", config.tracers},
                                    {"ORDER", config.order},
                                    {"BATCH", tiling.batch},
                                    {"RESIDENT_THREADS", tiling.resident_threads},
                                    {"BATCHES", tiling.batches(config.tracers)}}) {
    source += std::string("#define ") + name + " " + std::to_string(value) + "\n";
  }
  return source +
#include "embedded/tracers_by_hand.cu.inc"
      ;
}

KernelByHand::KernelByHand(const OceanCase& ocean, const ocean::Tiling& tiling)
    : ocean_(ocean),
      groups_(tiling.groups(ocean.config().tracers)),
      module_(std::make_shared<const bare::Module>(
          bare::compile(source_by_hand(ocean.config(), tiling), ocean.device().target()))) {}

Trial KernelByHand::trial(int launches, Dim3 block) const {
  const ocean::Flow& flow = ocean_.state().flow;
  const std::array fields{flow.transport_x.data.data(), flow.transport_y.data.data(), flow.h.now.data.data(),
                          flow.h.next.data.data()};
  const std::array threads{static_cast<unsigned>(block.x), static_cast<unsigned>(block.y)};
  const std::array blocks{static_cast<unsigned>((ocean_.grid().nx + block.x - 1) / block.x),
                          static_cast<unsigned>((ocean_.grid().ny + block.y - 1) / block.y),
                          static_cast<unsigned>(groups_)};
  CUstream stream = bare::native(ocean_.device().stream());
  const auto launch = [=, loaded = module_, function = module_->function("step_tracers"),
                       tracers = ocean_.plain_tracers()] {
    std::array<const void*, 5> arguments{&fields[0], &fields[1], &fields[2], &fields[3], tracers.data()};
    BARE_CUDA(cuLaunchKernel, function, blocks[0], blocks[1], blocks[2], threads[0], threads[1], 1, 0, stream,
              const_cast<void**>(arguments.data()), nullptr);
  };
  return train(launches, launch, [stream] { BARE_CUDA(cuStreamSynchronize, stream); });
}

std::size_t KernelByHand::registers() const {
  int count = 0;
  BARE_CUDA(cuFuncGetAttribute, &count, CU_FUNC_ATTRIBUTE_NUM_REGS, module_->function("step_tracers"));
  return static_cast<std::size_t>(count);
}

}  // namespace kiln::bench
