#include "engine/backends/cuda/driver/variables.hpp"

#include <kiln/error.hpp>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "engine/backends/cuda/abi.hpp"
#include "engine/backends/cuda/driver/module.hpp"
#include "engine/support/arithmetic.hpp"
#include "engine/support/process/mutex.hpp"
#include "engine/support/pruning.hpp"
#include "engine/support/text.hpp"

namespace kiln::cuda {
namespace {

class GpuVariables final : public backend::Variables {
 public:
  explicit GpuVariables(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  [[nodiscard]] std::shared_ptr<backend::Module> load(const backend::Image& image, const backend::EntrySpec& spec,
                                                      const std::string& kernel) override {
    const auto loaded = std::make_shared<Loaded>(context_, image, spec, kernel);
    const std::lock_guard lock(mutex_);
    const Context::RelaxedScope scope(*context_);
    loaded->variables = storage_for(image.variables);
    std::vector<std::byte*> addresses;
    addresses.reserve(image.variables.size());
    for (std::size_t i = 0; i < image.variables.size(); ++i) {
      Storage& storage = *loaded->variables[i];
      addresses.push_back(storage.address);
      if (!image.variables[i].constant) continue;
      // The linker drops a constant that only unused functions read.
      std::byte* const copy = loaded->module.find(image.variables[i].symbol.c_str());
      if (copy == nullptr) continue;
      copy_now(copy, storage.value.data(), storage.value.size());
      storage.pruning.prune(storage.copies, [](const std::weak_ptr<std::byte>& each) { return each.expired(); });
      storage.copies.push_back(std::shared_ptr<std::byte>(loaded, copy));
    }
    if (std::byte* const table = loaded->module.find(addresses_symbol))
      copy_now(table, addresses.data(), addresses.size() * sizeof(void*));
    return {loaded, &loaded->module};
  }

  void write(backend::Queue& queue, std::byte* address, std::span<const std::byte> bytes) override {
    // The caller's bytes may be pinned, and the GPU would then read them after the call.
    const std::vector<std::byte> value(bytes.begin(), bytes.end());
    const std::lock_guard lock(mutex_);
    Storage& storage = storage_at(address, bytes.size());
    queue.copy(address, value.data(), value.size());
    if (storage.value.empty()) return;
    const std::ptrdiff_t offset = address - storage.address;
    std::ranges::copy(value, storage.value.begin() + offset);
    for (const std::weak_ptr<std::byte>& each : storage.copies) {
      if (const std::shared_ptr<std::byte> copy = each.lock())
        queue.copy(copy.get() + offset, value.data(), value.size());
    }
  }

  void read(backend::Queue& queue, const std::byte* address, std::span<std::byte> bytes) override {
    std::unique_lock lock(mutex_);
    (void)storage_at(address, bytes.size());
    lock.unlock();
    queue.copy(bytes.data(), address, bytes.size());
  }

 private:
  struct Storage {
    std::shared_ptr<std::byte> memory;
    std::byte* address = nullptr;
    std::size_t bytes = 0;
    std::vector<std::byte> value;                  ///< Only a constant has it, for the modules that are loaded later.
    std::vector<std::weak_ptr<std::byte>> copies;  ///< In the modules' constant memory.
    Pruning pruning;
  };
  using Storages = std::vector<std::shared_ptr<Storage>>;

  /// A graph may keep a module for longer than its program lives.
  struct Loaded {
    Loaded(std::shared_ptr<Context> context, const backend::Image& image, const backend::EntrySpec& spec,
           const std::string& kernel)
        : module(std::move(context), image, spec, kernel) {}

    Module module;
    Storages variables;
  };

  /// Makes the variables that no module has used before. If that fails, none of them is kept.
  [[nodiscard]] Storages storage_for(std::span<const backend::Variable> variables) {
    Storages all;
    std::vector<std::size_t> added;
    for (const backend::Variable& variable : variables) {
      const auto known = by_key_.find(variable.key);
      if (known == by_key_.end()) added.push_back(all.size());
      all.push_back(known == by_key_.end() ? allocate(variable) : known->second);
    }
    for (const std::size_t i : added) initialize(*all[i], variables[i], all);
    for (const std::size_t i : added) by_address_[all[i]->address] = by_key_[variables[i].key] = all[i];
    return all;
  }

  [[nodiscard]] std::shared_ptr<Storage> allocate(const backend::Variable& variable) const {
    auto storage = std::make_shared<Storage>();
    storage->bytes = variable.bytes;
    storage->memory = context_->allocate(variable.bytes + variable.alignment, backend::MemoryKind::device);
    const std::size_t start = device_address(storage->memory.get());
    storage->address = storage->memory.get() + (round_up(start, variable.alignment) - start);
    return storage;
  }

  void initialize(Storage& storage, const backend::Variable& variable, const Storages& all) const {
    std::vector<std::byte> value(variable.constant || !variable.pointers.empty() ? variable.bytes
                                                                                 : variable.initial.size());
    std::ranges::copy(std::as_bytes(std::span(variable.initial)), value.begin());
    for (const auto& [offset, target, addend] : variable.pointers) {
      const std::uint64_t address = device_address(all[target]->address) + addend;
      std::memcpy(&value[offset], &address, sizeof address);
    }
    if (value.size() < storage.bytes) {
      context_->run_now(
          [&](CUstream stream) { return api().set_8(device_address(storage.address), 0, storage.bytes, stream); },
          "zero a variable");
    }
    copy_now(storage.address, value.data(), value.size());
    if (variable.constant) storage.value = std::move(value);
  }

  void copy_now(std::byte* to, const void* from, std::size_t bytes) const {
    if (bytes == 0) return;
    context_->run_now([&](CUstream stream) { return api().copy_to_device(device_address(to), from, bytes, stream); },
                      "set up a variable");
  }

  [[nodiscard]] Storage& storage_at(const std::byte* address, std::size_t bytes) const {
    if (auto after = by_address_.upper_bound(address); after != by_address_.begin()) {
      Storage& storage = *(--after)->second;
      if (device_address(address) + bytes <= device_address(storage.address) + storage.bytes) return storage;
    }
    throw Error(
        "the program doesn't store it. It is in shared memory, is tied to the address of a function, or is defined in "
        "linked machine code");
  }

  std::shared_ptr<Context> context_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<Storage>> by_key_;
  std::map<const std::byte*, std::shared_ptr<Storage>> by_address_;
};

}  // namespace

std::shared_ptr<backend::Variables> make_variables(std::shared_ptr<Context> context) {
  return std::make_shared<GpuVariables>(std::move(context));
}

}  // namespace kiln::cuda
