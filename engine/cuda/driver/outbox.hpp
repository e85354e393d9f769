#pragma once

#include <memory>

#include "engine/backend/outbox.hpp"
#include "engine/cuda/driver/context.hpp"

namespace kiln::cuda {

class Outbox final : public backend::Outbox {
 public:
  Outbox(std::shared_ptr<Context> context, CUstream stream, std::size_t size);
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;
  ~Outbox() override;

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
