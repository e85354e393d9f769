// The views may have any layout: their extents and strides are constants here.
void add_scaled(kiln::index i, kiln::index j, const auto& to, const auto& from, double factor) {
  to(i, j) += factor * from(i, j);
}
