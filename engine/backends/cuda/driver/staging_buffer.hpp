#pragma once

#include <memory>

#include "engine/backends/cuda/driver/context.hpp"
#include "engine/backends/staging_buffer.hpp"

namespace kiln::cuda {

class StagingBuffer final : public backend::StagingBuffer {
 public:
  StagingBuffer(std::shared_ptr<Context> context, CUstream stream, std::size_t size);
  StagingBuffer(const StagingBuffer&) = delete;
  StagingBuffer& operator=(const StagingBuffer&) = delete;
  ~StagingBuffer() override;

  [[nodiscard]] std::span<const std::byte> bytes() const override { return {memory_.get(), size_}; }
  [[nodiscard]] bool try_fill(const std::byte* from) override;
  void note_queued() override;

 private:
  std::shared_ptr<Context> context_;
  CUstream stream_;
  std::size_t size_;
  std::shared_ptr<std::byte> memory_;
  CUevent read_ = nullptr;
};

}  // namespace kiln::cuda
