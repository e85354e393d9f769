#include <kiln/error.hpp>

#include "engine/compile/manifest.hpp"
#include "engine/explain/messages.hpp"
#include "engine/explain/places.hpp"
#include "engine/explain/shape_comparison.hpp"
#include "engine/layout/demotion.hpp"
#include "tests/fuzz/fuzz.hpp"

// Reading may throw Error for a bad input, but must never crash.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kiln::codegen;
  using namespace kiln::compile;
  using namespace kiln::explain;
  using kiln::fuzz::require;
  Manifest manifest;
  DecodedRequest request;
  std::vector<Artifact> artifacts;
  try {
    manifest = decode_manifest({reinterpret_cast<const char*>(data), size});
    request = decode_request(manifest.request);
    for (const Manifest::Result& result : manifest.results) artifacts.push_back(decode_artifact(result));
  } catch (const kiln::Error&) {
    return 0;
  }
  require(encode(decode_manifest(encode(manifest))) == encode(manifest), "a manifest is read as it was written");
  for (const Artifact& artifact : artifacts) {
    require(encode(decode_artifact({.compiler = "", .artifact = encode(artifact)})) == encode(artifact),
            "an artifact is read as it was written");
    const std::string output = with_short_names(artifact.output);
    for (const Message& message : messages_in(output))
      require(message.text().size() > message.file().size() + message.kind().size(), "a message has its parts");
  }
  const kiln::layout::Shape& shape = request.spec.shape;
  require(decode_request(encode_request(request.text, request.spec)).spec.shape == shape,
          "a shape is read as it was written");

  // To explain a cache miss, kiln compares decoded shapes. Here each argument's shape is compared with the next one's.
  require(shape_differences(shape, shape).empty() && kiln::layout::demotions_between(shape, shape).empty(),
          "a shape does not differ from itself");
  for (std::size_t i = 1; i < shape.children.size(); ++i) {
    const bool same = shape.children[i - 1] == shape.children[i];
    require(shape_differences(shape.children[i - 1], shape.children[i]).empty() == same, "any difference is named");
  }
  return 0;
}
