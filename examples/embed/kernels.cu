// The views may have any layout. view_rule.hpp makes their extents and strides compile-time constants.
void add_scaled(kiln::index i, kiln::index j, const auto& to, const auto& from, double factor) {
  to(i, j) += factor * from(i, j);
}
