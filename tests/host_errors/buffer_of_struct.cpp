// Must not compile: the host and the device need not agree on a struct's layout.
#include <kiln/kiln.hpp>

struct Particle {
  char kind;
  double mass;
};
KILN_ADAPT(Particle, kind, mass);

void launch(const kiln::Kernel& kernel, const kiln::Device& device) {
  kernel(device.stream(), kiln::range(1), device.zeros<Particle>(1));
}
