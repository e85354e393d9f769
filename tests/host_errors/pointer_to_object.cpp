// Must not compile: a kernel can't read an object that owns host memory through its address.
#include <kiln/kiln.hpp>

#include <vector>

struct Particle {
  std::vector<double> path;
};
KILN_ADAPT(Particle, path);

void launch(const kiln::Kernel& kernel, const kiln::Stream& stream, Particle* particle) {
  kernel(stream, kiln::range(1), particle);
}
