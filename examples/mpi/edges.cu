// Kernels for the south and north edges of a rank's rows. The rest of a step uses the ocean example's kernels.

using kiln::index;

/// Copies as many rows as a halo has, starting at `row`, into a message or out of one.
void move_rows(index i, index depth, index n, const auto& variables, const auto& message, index row, bool outward) {
  const auto& q = variables[n].now;
  double& slot = message[(n * q.grid.halo + depth) * (q.grid.nx + 2 * q.grid.halo) + q.grid.halo + i];
  if (outward) {
    slot = q(i, row + depth);
  } else {
    q(i, row + depth) = slot;
  }
}

/// Fills the halo beyond one wall with the reflection that the boundary condition asks for.
void reflect_at_wall(index i, index depth, index n, const auto& variables, bool north) {
  const auto& q = variables[n].now;
  const auto wall = variables[n].wall;
  using Wall = kiln::type_of<decltype(wall)>;
  const index face = north ? q.grid.ny : 0;
  const index outside = north ? face + depth : wall == Wall::closed ? -depth : -1 - depth;
  if (wall == Wall::closed) {
    q(i, outside) = depth == 0 ? 0 : -q(i, 2 * face - outside);
  } else {
    q(i, outside) = (wall == Wall::no_slip ? -1 : 1) * q(i, 2 * face - 1 - outside);
  }
}
