// Must not compile: `flag` would be taken for padding, and arrive as zero.
#include <kiln/shared.hpp>

struct Particle {
  char kind;
  char flag;
  double mass;
};
KILN_SHARED(Particle, "particle.hpp", kind, mass);
