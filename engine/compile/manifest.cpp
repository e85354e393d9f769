#include "engine/compile/manifest.hpp"

#include "engine/support/bytes.hpp"

namespace kiln::compile {
namespace {

constexpr std::uint32_t manifest_version = 1;

void write(ByteWriter& out, const cache::Digest& digest) {
  out.number(digest.high);
  out.number(digest.low);
}

void write(ByteWriter& out, const std::vector<std::string>& texts) {
  out.number(texts.size());
  for (const std::string& text : texts) out.text(text);
}

[[nodiscard]] cache::Digest read_digest(ByteReader& in) { return {in.number(), in.number()}; }

[[nodiscard]] std::vector<std::string> read_texts(ByteReader& in) {
  std::vector<std::string> texts;
  for (std::size_t count = in.count(); count > 0; --count) texts.emplace_back(in.text());
  return texts;
}

}  // namespace

Manifest Manifest::of(const CompileRequest& request, const std::string& target) {
  Manifest manifest{codegen::encode_request(request.kernel().text(), request.spec()), target, {}, {}, {}};
  for (const auto& header : request.headers().headers()) manifest.headers.push_back({header.name, header.digest});
  for (const auto& folder : request.kernel().include_dirs()) manifest.include_dirs.push_back(folder.string());
  manifest.file = request.line_info_file();
  return manifest;
}

cache::Digest group_of(const CompileRequest& request) { return cache::Digest::of(request.kernel().text().entry); }

cache::Key key_of(const CompileRequest& request, const Manifest& manifest) {
  ByteWriter out;
  out.text(manifest.request);
  out.text(manifest.target);
  write(out, request.headers().digest());
  if (request.spec().has_lines()) {
    out.text(request.line_info_file());
    for (const auto& header : request.headers().headers()) out.text(codegen::line_info_path(header.path));
  }
  return {group_of(request), cache::Digest::of(out.take())};
}

std::string encode(const Manifest& manifest) {
  ByteWriter out;
  out.number(manifest_version);
  out.text(manifest.request);
  out.text(manifest.target);
  out.number(manifest.headers.size());
  for (const Manifest::Header& header : manifest.headers) {
    out.text(header.name);
    write(out, header.digest);
  }
  write(out, manifest.include_dirs);
  out.number(manifest.results.size());
  for (const Manifest::Result& result : manifest.results) {
    out.number(result.abi);
    out.number(result.generator);
    out.text(result.compiler);
    out.text(result.artifact);
  }
  if (!manifest.file.empty()) out.text(manifest.file);
  return out.take();
}

Manifest decode_manifest(std::string_view bytes) {
  ByteReader in(bytes);
  ByteReader::require(in.number() == manifest_version);
  Manifest manifest;
  manifest.request = in.text();
  manifest.target = in.text();
  for (std::size_t count = in.count(); count > 0; --count)
    manifest.headers.push_back({std::string(in.text()), read_digest(in)});
  manifest.include_dirs = read_texts(in);
  for (std::size_t count = in.count(); count > 0; --count) {
    manifest.results.push_back(
        {in.number<std::uint32_t>(), in.number<std::uint32_t>(), std::string(in.text()), std::string(in.text())});
  }
  if (!in.at_end()) manifest.file = in.text();
  ByteReader::require(in.at_end());
  return manifest;
}

std::string encode(const Artifact& artifact) {
  ByteWriter out;
  out.number(artifact.assignments.size());
  for (const auto [space, reason] : artifact.assignments) {
    out.number(space);
    out.number(reason);
  }
  write(out, artifact.computed_includes);
  write(out, artifact.headers);
  out.number(artifact.image.has_value());
  out.text(artifact.image ? artifact.image->code : artifact.failure);
  if (const auto& image = artifact.image) {
    out.number(image->registers);
    out.number(image->local_bytes);
    out.number(image->shared_bytes);
    out.number(image->has_writable_globals);
  }
  return out.take();
}

Artifact decode_artifact(std::string_view bytes) {
  ByteReader in(bytes);
  Artifact artifact;
  for (std::size_t count = in.count(); count > 0; --count) {
    artifact.assignments.push_back({in.number(Space::global), in.number(layout::Reason::writable_globals)});
  }
  artifact.computed_includes = read_texts(in);
  artifact.headers = read_digest(in);
  if (in.number<bool>()) {
    artifact.image = {std::string(in.text()), in.number<std::uint32_t>(), in.number(), in.number(), in.number<bool>()};
  } else {
    artifact.failure = in.text();
  }
  ByteReader::require(in.at_end());
  return artifact;
}

}  // namespace kiln::compile
