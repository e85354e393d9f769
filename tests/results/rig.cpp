#include "tests/results/rig.hpp"

#include <array>
#include <charconv>
#include <span>
#include <vector>

namespace kiln::test {

Kernel Rig::probe(std::string_view body, std::size_t arguments) const {
  std::string source = prologue + "\nvoid probe(kiln::index";
  for (const char name : std::string_view("xyz").substr(0, arguments)) source += std::string(", const auto& ") + name;
  source += ", const auto& out) {\n";
  source += "  [[maybe_unused]] const auto put = [&](auto... v) { ((out[int(++out[0])] = double(v)), ...); };\n";
  return engine.kernel(source.append(body) + "\n}\n", "probe", options);
}

std::string Rig::numbers_in(const Buffer<double>& out) {
  const std::vector<double> numbers = out.download();
  std::string text;
  for (const double number : std::span(numbers).subspan(1, static_cast<std::size_t>(numbers.front()))) {
    std::array<char, 400> digits{};
    if (!text.empty()) text += ' ';
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
  }
  return text;
}

void on_each_rig(const EngineOptions& options, const std::function<void(Rig&)>& body) {
  on_each_device(options, [&](const Engine& engine, const Device& device) {
    Rig rig{engine, device};
    body(rig);
  });
}

void on_each_rig(const std::function<void(Rig&)>& body) { on_each_rig({}, body); }

std::string space_of(const Plan& plan, std::string_view path) {
  const Plan::Part* largest = nullptr;
  for (const Plan::Part& part : plan.parts) {
    if (part.path == path && (largest == nullptr || part.bytes > largest->bytes)) largest = &part;
  }
  return largest == nullptr ? "(no such part)" : std::string(to_string(largest->space));
}

}  // namespace kiln::test
