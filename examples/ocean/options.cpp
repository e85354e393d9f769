#include "examples/ocean/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <filesystem>

namespace ocean {
namespace {

constexpr int usage_status = 2;

/// Checks that the picture's path is usable, so that a mistake shows before the run and not after it.
[[nodiscard]] std::string check_picture(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::is_directory(name, ignored)) return name + " is a folder: give a file name";
  const fs::path folder = fs::path(name).parent_path();
  return folder.empty() || fs::is_directory(folder, ignored) ? "" : "there is no folder " + folder.string();
}

}  // namespace

std::variant<Options, int> parse_options(int argc, char** argv) {
  Options options;
  Config& config = options.config;
  const CLI::Range side(8, 16'384);
  CLI::App app("A jet in a shallow-water channel breaks into eddies and stirs bands of dye.", "ocean");
  app.option_defaults()->always_capture_default();
  app.get_formatter()->column_width(44);
  app.add_option("--nx", config.nx, "Cells along the channel")->check(side);
  app.add_option("--ny", config.ny, "Cells across it")->check(side);
  app.add_option("--tracers", config.tracers, "Dyes; each adds 48 bytes to the closure")->check(CLI::Range(1, 100'000));
  app.add_option("--order", config.order, "Order of the advection stencil")->check(CLI::IsMember({1, 3, 5}));
  app.add_flag("--no-slip", config.no_slip, "Hold the water still at the walls");
  app.add_option("--steps", options.steps, "Time steps")->check(CLI::Range(1, 100'000'000));
  app.add_option("--checked-steps", options.checked_steps, "First steps to repeat in plain host loops")
      ->check(CLI::Range(1, 1000));
  app.add_flag_callback("--no-fold", [&] { config.fold = false; }, "Keep sizes and the stencil as run-time values");
  app.add_option("--param-limit", options.param_limit, "Bytes of parameter space; 0 for the device's own limit")
      ->check(CLI::Range(0, 1 << 20));
  CLI::Option* device = app.add_option("--device", options.device, "cpu, cuda:0, ...; else the first GPU, or the CPU");
  app.add_option("--plan", options.plan_target, "Only show where the closure goes on a target, such as sm_90")
      ->excludes(device);
  app.add_option("--picture", options.picture, "The PNG to write; \"\" for none")->check(check_picture);
  app.footer(
      "Closure sizes to try:\n"
      "  ocean --tracers 20                     under 4 KB\n"
      "  ocean --param-limit 4096               too large for an older GPU's parameters\n"
      "  ocean --tracers 1500 --nx 64 --ny 36   over 64 KB");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_status;
  }
  return options;
}

}  // namespace ocean
