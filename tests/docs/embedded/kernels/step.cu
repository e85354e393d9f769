#include "rate.hpp"

void step(kiln::index i, int* values) { values[i] += rate; }
