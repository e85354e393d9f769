// What a rank does at the south and north edges of its rows. The rest of a step is the ocean's own kernels.

using kiln::index;

/// Copies a halo's depth of rows, from `row` on, into a message or out of it.
void move_rows(index i, index depth, index n, const auto& variables, const auto& message, index row, bool outward) {
  const auto& q = variables[n].now;
  double& slot = message[(n * q.grid.halo + depth) * (q.grid.nx + 2 * q.grid.halo) + q.grid.halo + i];
  if (outward) {
    slot = q(i, row + depth);
  } else {
    q(i, row + depth) = slot;
  }
}

/// Fills the halo beyond one wall with the mirror image that the boundary condition asks for.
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
