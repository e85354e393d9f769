#pragma once

enum class Side : short { left = -2, right = 7 };

struct Corner {
  float x;
  bool open;
};

struct Folded {
  char tag = 1;
  Side side;
  long count;
  Corner corners[2];
  double values[2][3];
};

struct Fixed {
  const int count;
};
