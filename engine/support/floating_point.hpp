#pragma once

#include <array>
#include <cfenv>
#include <cstdint>

namespace kiln {

/// Puts the thread's floating-point traps, flags and modes back as they were at the end of the scope.
class SavedFloatingPoint {
 public:
  SavedFloatingPoint(const SavedFloatingPoint&) = delete;
  SavedFloatingPoint& operator=(const SavedFloatingPoint&) = delete;

#ifdef __x86_64__
  // fegetenv and fesetenv take longer than a whole launch, so this uses the registers. Loading MXCSR with the value
  // that it has costs less than reading it.
  SavedFloatingPoint() noexcept { asm volatile("stmxcsr %0" : "=m"(sse_) : : "memory"); }
  ~SavedFloatingPoint() {
    set_sse(sse_);
    if (((read_x87_status() ^ x87_status_) & x87_flags) != 0) [[unlikely]] {
      // The status word can be written only as a part of the whole environment.
      std::array<std::uint32_t, 7> environment{};
      asm volatile("fnstenv %0" : "=m"(environment));
      environment[0] = x87_control_;
      environment[1] = (environment[1] & ~x87_flags) | (x87_status_ & x87_flags);
      asm volatile("fldenv %0" : : "m"(environment) : "memory");
    } else if (read_x87_control() != x87_control_) {
      set_x87_control(x87_control_);
    }
  }

 protected:
  void use_defaults() const noexcept {
    if ((sse_ & ~sse_flags) != default_sse) set_sse(default_sse | (sse_ & sse_flags));
    if (x87_control_ == default_x87_control) return;
    // An exception that is pending would trap in the next instruction.
    if ((x87_status_ & x87_pending) != 0) asm volatile("fnclex");
    set_x87_control(default_x87_control);
  }

 private:
  static constexpr std::uint32_t default_sse = 0x1F80;
  static constexpr std::uint32_t sse_flags = 0x3F;
  static constexpr std::uint16_t default_x87_control = 0x37F;
  static constexpr std::uint32_t x87_flags = 0xFF;
  static constexpr std::uint32_t x87_pending = 0x80;

  [[nodiscard]] static std::uint16_t read_x87_status() noexcept {
    std::uint16_t word = 0;
    asm volatile("fnstsw %0" : "=a"(word) : : "memory");
    return word;
  }
  [[nodiscard]] static std::uint16_t read_x87_control() noexcept {
    std::uint16_t word = 0;
    asm volatile("fnstcw %0" : "=m"(word));
    return word;
  }
  static void set_sse(std::uint32_t word) noexcept { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
  static void set_x87_control(std::uint16_t word) noexcept { asm volatile("fldcw %0" : : "m"(word) : "memory"); }

  std::uint32_t sse_ = 0;
  std::uint16_t x87_control_ = read_x87_control();
  std::uint16_t x87_status_ = read_x87_status();
#else
  SavedFloatingPoint() noexcept { std::fegetenv(&saved_); }
  ~SavedFloatingPoint() { std::fesetenv(&saved_); }

 protected:
  static void use_defaults() noexcept { std::fesetenv(FE_DFL_ENV); }

 private:
  std::fenv_t saved_{};
#endif
};

/// Until the end of the scope nothing traps, results are rounded to nearest, and subnormal numbers aren't flushed.
class DefaultFloatingPoint : SavedFloatingPoint {
 public:
  DefaultFloatingPoint() noexcept { use_defaults(); }
};

}  // namespace kiln
