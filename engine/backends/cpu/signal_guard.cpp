#include "engine/backends/cpu/signal_guard.hpp"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>

#include "engine/support/process/mutex.hpp"

namespace kiln::cpu {
namespace {

struct GuardedSignal {
  int number;
  std::string_view what;
  struct sigaction host_action{};
};

struct JumpTarget {
  sigjmp_buf resume;
  volatile int signal;
  const void* volatile address;
};

constinit std::array<GuardedSignal, 4> guarded_signals{{{SIGSEGV, "an illegal address"},
                                                        {SIGBUS, "an address with no memory behind it"},
                                                        {SIGFPE, "an arithmetic fault, such as a division by zero"},
                                                        {SIGILL, "a trap"}}};
constinit Mutex guards_mutex;
constinit int guard_count = 0;
constinit thread_local JumpTarget* jump_target = nullptr;

[[nodiscard]] const GuardedSignal& guarded(int number) {
  return *std::ranges::find(guarded_signals, number, &GuardedSignal::number);
}

void on_signal(int number, siginfo_t* info, void* context) {
  const bool from_hardware = info->si_code > 0;
  if (from_hardware && jump_target != nullptr) {
    jump_target->signal = number;
    jump_target->address = info->si_addr;
    ::siglongjmp(jump_target->resume, 1);
  }
  const struct sigaction& host_action = guarded(number).host_action;
  if (host_action.sa_handler != SIG_DFL && host_action.sa_handler != SIG_IGN) {
    // A one-shot handler may rely on the fault happening again, and then ending the process.
    if ((static_cast<unsigned>(host_action.sa_flags) & SA_RESETHAND) != 0) (void)std::signal(number, SIG_DFL);
    return (host_action.sa_flags & SA_SIGINFO) != 0 ? host_action.sa_sigaction(number, info, context)
                                                    : host_action.sa_handler(number);
  }
  // After the return, the faulting instruction runs again and triggers the default action.
  ::sigaction(number, &host_action, nullptr);
  if (!from_hardware) (void)std::raise(number);
}

/// Gives the thread a signal stack unless it has one, since a kernel may have overflowed the ordinary stack.
class HandlerStack {
 public:
  HandlerStack() {
    stack_t current{};
    if (::sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
    const stack_t own{.ss_sp = bytes_.data(), .ss_flags = 0, .ss_size = bytes_.size()};
    in_use_ = ::sigaltstack(&own, nullptr) == 0;
  }
  HandlerStack(const HandlerStack&) = delete;
  HandlerStack& operator=(const HandlerStack&) = delete;
  ~HandlerStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (in_use_) ::sigaltstack(&none, nullptr);
  }

 private:
  bool in_use_ = false;
  std::array<char, 65'536> bytes_;
};

}  // namespace

SignalGuard::SignalGuard() {
  const ProcessLock lock(guards_mutex);
  if (guard_count++ != 0) return;
  struct sigaction own{};
  own.sa_sigaction = on_signal;
  own.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (GuardedSignal& each : guarded_signals) ::sigaction(each.number, &own, &each.host_action);
}

SignalGuard::~SignalGuard() {
  const ProcessLock lock(guards_mutex);
  if (--guard_count != 0) return;
  for (const GuardedSignal& each : guarded_signals) {
    struct sigaction current{};
    ::sigaction(each.number, nullptr, &current);
    if (current.sa_sigaction == on_signal) ::sigaction(each.number, &each.host_action, nullptr);
  }
}

std::optional<HardwareFault> SignalGuard::run(const std::function<void()>& action) {
  const HandlerStack stack;
  JumpTarget here{};
  if (sigsetjmp(here.resume, 1) == 0) {
    jump_target = &here;
    action();
  }
  jump_target = nullptr;
  if (here.signal == 0) return std::nullopt;
  return HardwareFault{guarded(here.signal).what, here.address, here.signal == SIGSEGV || here.signal == SIGBUS};
}

}  // namespace kiln::cpu
