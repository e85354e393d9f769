#include "examples/ocean/picture.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <system_error>
#include <vector>

namespace ocean {
namespace {

constexpr int channels = 3;
constexpr int wanted_side = 1200;
using Colour = std::array<double, channels>;

[[nodiscard]] Colour blend(const Colour& a, const Colour& b, double share) {
  return {std::lerp(a[0], b[0], share), std::lerp(a[1], b[1], share), std::lerp(a[2], b[2], share)};
}

/// The colour of water that started at `origin`, from 0 at the south wall to 1 at the north wall. Dark contours show
/// how the eddies stir it.
[[nodiscard]] Colour colour_of(double origin) {
  constexpr std::array<Colour, 9> stops{{{6, 18, 56},
                                         {12, 52, 116},
                                         {14, 116, 178},
                                         {70, 206, 214},
                                         {255, 252, 232},
                                         {255, 190, 70},
                                         {232, 92, 48},
                                         {142, 28, 72},
                                         {44, 10, 52}}};
  if (!std::isfinite(origin)) return {};
  const double scaled = std::clamp(origin, 0.0, 0.999) * (stops.size() - 1);
  const auto stop = static_cast<std::size_t>(scaled);
  const double contour = std::pow(std::sin((origin - 0.5) * 75), 8);
  return blend(blend(stops[stop], stops[stop + 1], scaled - static_cast<double>(stop)), stops[0], 0.2 * contour);
}

/// Works out from each cell's mixture of dyes how far across the channel its water started.
[[nodiscard]] Cells find_origins(const Snapshot& values) {
  Cells origins(values.grid.cells());
  Cells total(origins.size());
  for (std::size_t t = 0; t < values.tracers.size(); ++t) {
    const double band = (static_cast<double>(t) + 0.5) / static_cast<double>(values.tracers.size());
    for (std::size_t cell = 0; cell < origins.size(); ++cell) {
      origins[cell] += band * values.tracers[t][cell];
      total[cell] += values.tracers[t][cell];
    }
  }
  std::ranges::transform(origins, total, origins.begin(), std::divides{});
  return origins;
}

/// Interpolates between the four cell centres nearest to a point, whose position is measured in cells.
[[nodiscard]] double sample(const Cells& cells, const Grid& grid, double x, double y) {
  const int i = static_cast<int>(std::floor(x - 0.5));
  const int j = static_cast<int>(std::floor(y - 0.5));
  const auto along = [&](int row) {
    const double* values = cells.data() + std::ptrdiff_t{grid.nx} * std::clamp(row, 0, grid.ny - 1);
    return std::lerp(values[(i + grid.nx) % grid.nx], values[(i + 1) % grid.nx], x - 0.5 - i);
  };
  return std::lerp(along(j), along(j + 1), y - 0.5 - j);
}

}  // namespace

void write_picture(const Snapshot& values, const std::filesystem::path& file) {
  const Grid& grid = values.grid;
  const int zoom = std::max(1, wanted_side / std::max(grid.nx, grid.ny));
  const int width = grid.nx * zoom;
  const int height = grid.ny * zoom;
  const Cells origins = find_origins(values);
  std::vector<std::uint8_t> pixels;
  for (int y = height - 1; y >= 0; --y) {
    for (int x = 0; x < width; ++x) {
      for (const double level : colour_of(sample(origins, grid, (x + 0.5) / zoom, (y + 0.5) / zoom))) {
        pixels.push_back(static_cast<std::uint8_t>(std::lround(level)));
      }
    }
  }

  std::ofstream out(file, std::ios::binary);
  const auto append = [](void* stream, void* bytes, int count) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  if (!out || stbi_write_png_to_func(append, &out, width, height, channels, pixels.data(), 0) == 0 || !out.flush()) {
    throw std::system_error(errno, std::generic_category(), "can't write " + file.string());
  }
}

}  // namespace ocean
