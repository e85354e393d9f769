// A host for the tests of records and warmed caches. It uses the default device, and the files in its folder.
#include <kiln/kiln.hpp>

#include <cstdio>
#include <vector>

int main(int argc, char** argv) try {
  const kiln::Engine engine;
  const kiln::Stream stream = engine.device().stream();
  const kiln::Program program = engine.program_file("main.cu", {.link = {argv + 1, argv + argc}});
  program.set(stream, "steps", std::vector{20, 1});
  for (const int which : {0, 1}) program.kernel("advance")(stream, kiln::grid(1, 1), kiln::fold(which));
  program.kernel("twice")(stream, kiln::grid(1, 1));
  const int total = program.get<int>(stream, "ns::total")[0];
  std::printf("total=%d compiles=%d\n", total, static_cast<int>(engine.stats().compiles));
} catch (const kiln::Error& error) {
  std::puts(error.what());
  return 1;
}
