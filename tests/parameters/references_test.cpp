// Parameters that are references, or structs that can't be copied.

#include "tests/parameters/fixture.hpp"

namespace host {
struct Ticket {
  int number;
  float price;
};
}  // namespace host
KILN_ADAPT(host::Ticket, number, price);

namespace kiln::test {
namespace {

constexpr std::string_view uncopied_source = R"(
  struct Ticket {
    Ticket(const Ticket&) = delete;
    const int number;
    double price;
  };
  struct Cell { float mass; int kind; };
  __global__ void ticket(double* out, Ticket ticket) { *out = ticket.number * ticket.price; }
  __global__ void cell(double* out, Cell& cell, int& count) { *out = cell.mass * ++count; }
  __global__ void constant(double* out, const int& count) { *out = count; })";

TEST_CASE("a struct with no copy constructor is passed by value") {
  with_each_rig(uncopied_source, [](const Rig& rig) {
    struct Bytes {
      int number;
      double price;
    };
    rig.expect(7.5, "ticket", host::Ticket{3, 2.5F});
    rig.expect(10, "ticket", raw(Bytes{4, 2.5}));
  });
}

TEST_CASE("a reference that isn't const takes a pointer") {
  with_each_rig(uncopied_source, [](const Rig& rig) {
    const Buffer<Cell> cell = rig.upload(std::vector<Cell>{{1.5F, 0}});
    const Buffer<int> count = rig.upload(std::vector{3});
    rig.expect(6, "cell", cell.data(), count.data());
    if (rig.runs()) CHECK(count.download()[0] == 4);
    CHECK_CONTAINS(rig.error("constant", count.data()), "parameter 2 of constant does not take");
  });
}

}  // namespace
}  // namespace kiln::test
