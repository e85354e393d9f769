# shellcheck shell=bash
# Configures and builds for the run scripts, from any directory. All that it prints goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath --canonicalize-missing "${KILN_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
configure_log=$build/configure.log

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"
# shellcheck source=scripts/toolkit.sh
source "$root/scripts/toolkit.sh"

# configure [CMAKE_FLAG...]
# Configures in $build, even if the flags name a preset, which has a folder of its own.
configure() {
  install_missing "${build_packages[@]}"
  if ! command -v cmake >/dev/null; then
    say "kiln needs CMake 3.25 or later and a C++20 compiler."
    exit 1
  fi
  run_cmake "$@"
  local driver
  if lacks_toolkit && driver=$(driver_version); then
    if install_toolkit "$driver"; then run_cmake "$@"; fi
    if lacks_toolkit; then say_how_to_get_toolkit "$driver"; fi
  fi
  sed -n 's/^-- \(kiln: \)/\1/p' "$configure_log" >&2
}

run_cmake() {
  local generator=()
  if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  mkdir -p "$build"
  if ! cmake -S "$root" -B "$build" "${generator[@]}" "$@" >"$configure_log" 2>&1; then
    cat "$configure_log" >&2
    exit 1
  fi
}

lacks_toolkit() { grep -Eq '^-- kiln: no (complete )?CUDA toolkit found' "$configure_log"; }

# What the last `configure` couldn't find, and so doesn't build.
parts_left_out() { sed -n '/^-- kiln: passing over/d; s/^-- \(kiln: \)/\1/p' "$configure_log"; }

# build_target TARGET
build_target() { cmake --build "$build" --parallel "$jobs" --target "$1" >&2; }
