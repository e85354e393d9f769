#pragma once

// Both the host and the tests' kernels include this header. A test defines one of these macros for its kernel alone, to
// give a struct another layout there.
#ifndef BODIES_MASS
#define BODIES_MASS float
#endif
#ifndef BODIES_ALIGNMENT
#define BODIES_ALIGNMENT 8
#endif

namespace bodies {

enum class Kind : short { dust, rock };

struct Tag {
  char letter;
  short number;
};

struct Point {
  BODIES_MASS weight;
  double x;
};

struct alignas(BODIES_ALIGNMENT) Body {
  Kind kind;
  Point corners[2];
  int grid[2][3];
  bool alive;

  [[nodiscard]] constexpr double total() const { return corners[0].x + corners[1].weight + grid[1][2] + alive; }
};

struct alignas(16) Quad {
  float values[4];
};

template <class T>
struct Pair {
  T low;
  T high;
};

}  // namespace bodies
