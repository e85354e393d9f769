#include "cache/entry.hpp"
#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kiln::cache;
  using kiln::fuzz::require;
  // The files in the corpus have this key.
  constexpr Key key{{0x0123456789abcdef, 0xfedcba9876543210}, {1, 2}};
  const std::string_view input(reinterpret_cast<const char*>(data), size);

  const Decoded decoded = decode_entry(std::string(input), key);
  require(decoded.condition == Condition::sound ? encode_entry(key, decoded.payload) == input : decoded.payload.empty(),
          "only what the writer writes is read");
  require(check_header(input.substr(0, entry_header_bytes), size, key) ==
              (decoded.condition == Condition::bad_checksum ? Condition::sound : decoded.condition),
          "the header alone shows every fault but a bad checksum");

  // A fuzzer can't guess a checksum, so the input is also tried as a payload.
  const Decoded round_trip = decode_entry(encode_entry(key, input), key);
  require(round_trip.condition == Condition::sound && round_trip.payload == input, "what is written is read back");
  return 0;
}
