#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "engine/arguments/masked_compare.hpp"
#include "engine/backends/device.hpp"
#include "engine/layout/packer.hpp"

namespace kiln::runtime {

using detail::Word;

/// A pack program, and a number that tells it from any other.
struct Packing {
  layout::PackProgram program;
  std::uint64_t serial = 0;
};

/// A loaded module with one closure's spilled bytes, on the device. Only bytes that change are sent again.
class DeviceCopy {
 public:
  DeviceCopy(std::shared_ptr<backend::Device> device, std::shared_ptr<backend::Module> module)
      : device_(std::move(device)), module_(std::move(module)) {}

  [[nodiscard]] backend::Module& module() const { return *module_; }
  [[nodiscard]] const std::byte* global() const { return global_.get(); }

  [[nodiscard]] bool is_for(const Packing& packing) const { return serial_ == packing.serial; }
  /// Of the walk that it was filled from.
  [[nodiscard]] const Word* words() const { return words_.data(); }
  /// Whether the walk has this packing's signature, and spills the bytes that are here.
  [[nodiscard]] bool holds(const Packing& packing, const Word* words) const {
    return is_for(packing) && arguments::agree(words, words_.data(), packing.program.signature_and_spill);
  }
  /// Makes it hold a walk that has the packing's signature: in the queue's order, or at once if there is none.
  /// Returns the bytes sent.
  std::size_t fill(const Packing& packing, const Word* words, backend::Queue* queue);

 private:
  struct Free {
    void operator()(std::byte* memory) const { std::free(memory); }
  };
  struct HeldTable {
    std::uint32_t to = 0;
    Word version = 0;
  };
  /// The host's side of one space.
  struct Mirror {
    std::unique_ptr<std::byte, Free> image;  ///< All but the large tables, whose pages it never touches.
    std::vector<HeldTable> tables;
  };
  struct Span {
    std::size_t begin;
    std::size_t end;
  };
  class Sender;

  void reserve_global(std::size_t bytes);
  void start_afresh(const layout::SpaceProgram& program, Mirror& mirror);
  void write_copies(const layout::SpaceProgram& program, Mirror& mirror, const Word* words, bool afresh);
  void write_tables(const layout::SpaceProgram& program, Mirror& mirror, const Word* words, Sender& sender);
  void mark_changed(std::size_t begin, std::size_t end);

  std::shared_ptr<backend::Device> device_;
  std::shared_ptr<backend::Module> module_;
  std::shared_ptr<std::byte> global_;
  std::size_t global_capacity_ = 0;
  std::uint64_t serial_ = 0;
  std::vector<Word> words_;
  Mirror constant_mirror_;
  Mirror global_mirror_;
  std::vector<Span> changed_;
};

}  // namespace kiln::runtime
