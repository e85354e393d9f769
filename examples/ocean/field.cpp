#include "examples/ocean/field.hpp"

namespace ocean {

std::vector<double> Field::download() const {
  const std::vector<double> stored = data.download();
  std::vector<double> interior;
  interior.reserve(grid->cells());
  for (int j = 0; j < grid->ny; ++j) {
    const double* row = &stored[grid->offset(0, j)];
    interior.insert(interior.end(), row, row + grid->nx);
  }
  return interior;
}

}  // namespace ocean
