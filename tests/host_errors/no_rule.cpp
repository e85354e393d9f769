// Must not compile: a member two levels down has no rule.
#include <kiln/kiln.hpp>

#include <vector>

struct Thermostat {
  double setting;
};
struct Room {
  Thermostat thermostat;
};
struct House {
  std::vector<Room> rooms;
};
KILN_ADAPT(Room, thermostat);
KILN_ADAPT(House, rooms);

void launch(const kiln::Kernel& kernel, const kiln::Stream& stream) { kernel(stream, kiln::range(1), House{}); }
