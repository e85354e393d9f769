// One backward Euler step of diffusion in a column with insulated ends, by the Thomas algorithm. Level k of the column
// is at field[k * stride], and `number` is the diffusivity times the time step over the square of the spacing.
template <class Real>
void solve(Real* field, long stride, int depth, Real number, auto&& upper, auto&& right) {
  Real previous_upper = 0;
  Real previous_right = 0;
  for (int k = 0; k < depth; ++k) {
    const Real above = k > 0 ? number : 0;
    const Real below = k + 1 < depth ? number : 0;
    const Real inverse = 1 / (1 + above + below - above * previous_upper);
    upper[k] = previous_upper = below * inverse;
    right[k] = previous_right = (field[k * stride] + above * previous_right) * inverse;
  }
  Real value = 0;
  for (int k = depth - 1; k >= 0; --k) field[k * stride] = value = right[k] + upper[k] * value;
}

// The same source works whether kiln puts the work arrays in registers or in global memory.
void diffuse(kiln::index column, const auto& field, const auto& numbers, const auto& upper, const auto& right) {
  solve(field.data() + column, numbers.size(), static_cast<int>(upper.size()), numbers[column], upper, right);
}
