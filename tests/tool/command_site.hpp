#pragma once

#include "tests/tool/site.hpp"

namespace kiln::test {

class CommandSite : public Site {
 public:
  std::string kiln(const Words& arguments, const Words& settings = {}) const {
    return start(KILN_COMMAND, arguments, settings).output();
  }
  std::string warm(const std::string& targets, Words more = {}, const Words& settings = {}) const {
    more.insert(more.begin(), {"warm", "--arch", targets, "run.jsonl"});
    return kiln(more, settings);
  }
  void record_dry(const Words& arguments, Words settings = {}) const {
    settings.insert(settings.end(), {"KILN_DRY_RUN=1", "KILN_RECORD=run.jsonl", no_nvrtc, no_llvm});
    CHECK_CONTAINS(host(arguments, settings), "[ok]");
  }
};

}  // namespace kiln::test
