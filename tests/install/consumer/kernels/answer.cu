#include <model/offset.hpp>

#include "scale.hpp"

void answer(kiln::index i, const auto& out, int x) { out[i] = scale * x + offset; }
