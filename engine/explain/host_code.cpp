#include "engine/explain/host_code.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "engine/codegen/module_source.hpp"
#include "engine/source/code_mask.hpp"
#include "engine/source/directives.hpp"
#include "engine/support/text.hpp"

namespace kiln::explain {
namespace {

/// The commonest names that only a GPU lacks, of the C and C++ libraries and of the system's headers.
constexpr std::string_view host_library_names =
    " FILE allocator any async atof atoi atol bad_alloc basic_string calloc cerr chrono cin clog condition_variable "
    "cout deque "
    "errno exception exit fclose fflush fgets filesystem fopen format fprintf fputs fread fscanf fstream function "
    "future fwrite getenv getline gettimeofday ifstream invalid_argument istringstream list lock_guard logic_error "
    "make_shared make_unique map mt19937 mt19937_64 multimap mutex normal_distribution ofstream ostringstream "
    "out_of_range perror priority_queue puts queue rand random_device realloc regex runtime_error scanf set shared_ptr "
    "snprintf sprintf srand sscanf stack stderr stdin stdout stod stoi string string_view stringstream thread time "
    "time_t to_string uniform_int_distribution uniform_real_distribution unique_lock unique_ptr unordered_map "
    "unordered_set valarray vector weak_ptr wstring fcntl.h mpi.h omp.h pthread.h windows.h ";
/// These are also ordinary names for a kernel's own things, so they count only after `std::`.
constexpr std::string_view everyday_names = " any format function future list map queue set stack thread time ";
constexpr std::array<std::string_view, 16> host_api_prefixes{
    "cudaCreate", "cudaDestroy", "cudaDevice", "cudaError", "cudaEvent", "cudaFree", "cudaFunc",   "cudaGet",
    "cudaHost",   "cudaLaunch",  "cudaMalloc", "cudaMem",   "cudaPeek",  "cudaSet",  "cudaStream", "sys/"};

[[nodiscard]] bool is_listed(std::string_view list, std::string_view name) {
  return contains(list, concat(' ', name, ' '));
}

[[nodiscard]] std::string_view quoted_after(std::string_view words, std::string_view lead) {
  const std::size_t at = words.find(lead);
  if (at == npos) return {};
  words.remove_prefix(at + lead.size());
  return words.substr(0, words.find_first_of("\"'"));
}

/// Clang has the whole standard library, so only NVRTC's words are looked for.
[[nodiscard]] std::string_view missing_from_std(const Message& error) {
  constexpr std::string_view scope = "std::";
  if (const std::size_t at = error.quote.find(scope); at != npos && contains(error.words, R"(name followed by "::")")) {
    const std::string_view rest = error.quote.substr(at + scope.size());
    return rest.substr(0, source::word_end(rest, 0));
  }
  return quoted_after(error.words, contains(error.words, "member class") ? R"("std" has no member class ")"
                                                                         : R"("std" has no member ")");
}

/// What the error shows to be host code, such as "std::vector", or nothing.
[[nodiscard]] std::string host_code_in(const Message& error) {
  const std::string_view words = error.words;
  if (contains(words, "support exception handling") || contains(words, "with exceptions disabled"))
    return "exception handling";
  if (contains(words, "call cannot be configured") || contains(words, "kernel launch could not be processed") ||
      (contains(words, "expected expression") && contains(error.quote, "<<<")))
    return "a launch with <<< >>>";
  if (is_listed(host_library_names, missing_from_std(error))) return concat("std::", missing_from_std(error));
  if (const std::size_t end = words.find(" is not a template"); end != npos) {
    const std::string_view name = words.substr(0, end).substr(words.rfind(' ', end - 1) + 1);
    if (is_listed(host_library_names, name) && !is_listed(everyday_names, name)) return std::string(name);
  }
  for (const std::string_view lead : {"identifier \"", "global scope has no \"", "source file \"",
                                      "undeclared identifier '", "unknown type name '"}) {
    const std::string_view name = quoted_after(words, lead);
    if ((lead.ends_with('"') && is_listed(host_library_names, name) && !is_listed(everyday_names, name)) ||
        std::ranges::any_of(host_api_prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }))
      return std::string(name);
  }
  return "";
}

/// Finds how a file came to be included, which NVRTC doesn't say. Conditions aren't evaluated.
class IncludeSearch {
 public:
  /// `wanted` is one of the `headers`, or else the path of a header of the toolchain.
  IncludeSearch(const source::HeaderSet& headers, std::string wanted) : wanted_(std::move(wanted)) {
    for (const source::SourceFile& header : headers.files()) texts_.emplace(header.name, header.text);
  }

  void start_from(const std::string& file, std::string text) {
    texts_.emplace(file, std::move(text));
    includers_.emplace(file, Includer{});
    waiting_.push_back(file);
  }

  struct Includer {
    std::string file;
    std::ptrdiff_t line = 0;
  };

  /// The shortest chain, from the `#include` of the wanted file outwards.
  [[nodiscard]] std::vector<Includer> chain() {
    for (; !waiting_.empty() && !includers_.contains(wanted_); waiting_.pop_front()) follow_includes(waiting_.front());
    std::vector<Includer> chain;
    for (auto at = includers_.find(wanted_); at != includers_.end() && at->second.line != 0;
         at = includers_.find(at->second.file))
      chain.push_back(at->second);
    return chain;
  }

  [[nodiscard]] bool is_users(const std::string& file) const { return texts_.contains(file); }

 private:
  void follow_includes(const std::string& file) {
    std::ostringstream from_disk;
    if (!is_users(file)) from_disk << std::ifstream(file, std::ios::binary).rdbuf();
    const std::string_view text = is_users(file) ? texts_.at(file) : from_disk.view();
    for (const source::Include& include : source::scan_directives(text).includes) {
      const std::string found = is_users(include.spelling) ? include.spelling : in_toolchain(include.spelling);
      if (include.test || found.empty() || includers_.contains(found)) continue;
      includers_.emplace(found, Includer{file, std::ranges::count(text.substr(0, include.begin), '\n') + 1});
      waiting_.push_back(found);
    }
  }

  /// The toolchain's folder is one of those above the wanted file.
  [[nodiscard]] std::string in_toolchain(const std::string& spelling) const {
    for (std::filesystem::path folder = wanted_; folder.is_absolute() && folder.has_relative_path();) {
      folder = folder.parent_path();
      if (std::error_code ignored; std::filesystem::is_regular_file(folder / spelling, ignored))
        return folder / spelling;
    }
    return "";
  }

  std::string wanted_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, Includer> includers_;
  std::deque<std::string> waiting_;
};

}  // namespace

std::string advice_on_host_code(std::span<const Message> messages, const codegen::CompileRequest& request,
                                const source::HeaderSet& headers, const codegen::Mirrors& mirrors) {
  const auto first_error = [&](auto what_in) {
    return std::ranges::find_if(messages, [&](const Message& message) {
      return message.severity == Severity::error && !message.place.empty() && !what_in(message).empty();
    });
  };
  const bool certain = first_error(host_code_in) != messages.end();
  const auto error = certain ? first_error(host_code_in) : first_error(missing_from_std);
  if (error == messages.end()) return "";

  std::string file(error->file());
  // Code with line information has the headers' real paths.
  for (const source::HeaderSet::Header& header : headers.headers()) {
    if (file == codegen::line_info_path(header.path)) file = header.name;
  }
  IncludeSearch search(headers, file);
  search.start_from(std::string(codegen::kernel_file_name), request.kernel().resolved());
  for (const auto& [path, text] : mirrors.preambles)
    search.start_from("preamble of " + path, request.resolved_preamble(text));

  std::string_view line = error->place.substr(error->file().size() + 1);
  line = line.substr(0, line.find_first_of(":)"));
  std::string advice =
      concat(certain ? "The first host code is " + host_code_in(*error)
                     : concat("Unless an #include is missing, std::", missing_from_std(*error), " is host code"),
             ", at ", file, ':', line, '\n');
  if (host_code_in(*error).starts_with("cuda") || contains(host_code_in(*error), "<<<"))
    advice.insert(0, "For a GPU to launch kernels itself, add the option -rdc=true. Otherwise this is host code.\n");
  std::string guarded = "host code";
  bool in_toolchain = !search.is_users(file);
  for (const auto& [includer, at] : search.chain()) {
    advice += concat("  included from ", includer, ':', at, '\n');
    if (in_toolchain && search.is_users(includer)) {
      guarded = concat("the #include at ", includer, ':', at);
      in_toolchain = false;
    }
  }
  return concat(advice, "All of a kernel's source is device code. Put ", guarded,
                " between #ifndef __KILN__ and #endif. To hide it from GPUs alone, use #ifndef __CUDACC_RTC__\n");
}

}  // namespace kiln::explain
