#pragma once

#include "tests/tool/sandbox.hpp"

namespace kiln::test {

class CommandSandbox : public Sandbox {
 public:
  std::string kiln(const Strings& arguments, const Strings& settings = {}) const {
    return start(KILN_COMMAND, arguments, settings).output();
  }
  std::string warm(const std::string& targets, Strings more = {}, const Strings& settings = {}) const {
    more.insert(more.begin(), {"warm", "--arch", targets, "run.jsonl"});
    return kiln(more, settings);
  }
  void record_dry(const Strings& arguments, Strings settings = {}) const {
    settings.insert(settings.end(), {"KILN_DRY_RUN=1", "KILN_RECORD=run.jsonl", no_nvrtc, no_llvm});
    CHECK_CONTAINS(host(arguments, settings), "[ok]");
  }
};

}  // namespace kiln::test
