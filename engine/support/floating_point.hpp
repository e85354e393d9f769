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
  // fegetenv and fesetenv take longer than a whole launch. So this reads the registers, and writes those that differ.
  SavedFloatingPoint() noexcept : saved_(read()) {}
  ~SavedFloatingPoint() {
    const Registers now = read();
    if (now.sse != saved_.sse) set_sse(saved_.sse);
    if (((now.x87_status ^ saved_.x87_status) & x87_flags) != 0) [[unlikely]] {
      // The status word can be written only as a part of the whole environment.
      std::array<std::uint32_t, 7> environment{};
      asm volatile("fnstenv %0" : "=m"(environment));
      environment[0] = saved_.x87_control;
      environment[1] = (environment[1] & ~x87_flags) | (saved_.x87_status & x87_flags);
      asm volatile("fldenv %0" : : "m"(environment) : "memory");
    } else if (now.x87_control != saved_.x87_control) {
      set_x87_control(saved_.x87_control);
    }
  }

 protected:
  void use_defaults() const noexcept {
    if ((saved_.sse & ~sse_flags) != default_sse) set_sse(default_sse | (saved_.sse & sse_flags));
    if (saved_.x87_control == default_x87_control) return;
    // An exception that is pending would trap in the next instruction.
    if ((saved_.x87_status & x87_pending) != 0) asm volatile("fnclex");
    set_x87_control(default_x87_control);
  }

 private:
  struct Registers {
    std::uint32_t sse;
    std::uint16_t x87_control;
    std::uint16_t x87_status;
  };

  static constexpr std::uint32_t default_sse = 0x1F80;
  static constexpr std::uint32_t sse_flags = 0x3F;
  static constexpr std::uint16_t default_x87_control = 0x37F;
  static constexpr std::uint32_t x87_flags = 0xFF;
  static constexpr std::uint32_t x87_pending = 0x80;

  [[nodiscard]] static Registers read() noexcept {
    Registers now{};
    asm volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                 : "=m"(now.sse), "=m"(now.x87_control), "=a"(now.x87_status)
                 :
                 : "memory");
    return now;
  }
  static void set_sse(std::uint32_t word) noexcept { asm volatile("ldmxcsr %0" : : "m"(word) : "memory"); }
  static void set_x87_control(std::uint16_t word) noexcept { asm volatile("fldcw %0" : : "m"(word) : "memory"); }

  Registers saved_;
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
