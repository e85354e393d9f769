# shellcheck shell=bash
# How the run scripts get NVRTC, nvJitLink and the CUDA headers. They take CUDA 12, whose code runs on every driver and
# GPU that kiln supports. It needs packages.sh.

# cmake/CudaToolkit.cmake looks in cuda-12 below this.
toolkits=${XDG_CACHE_HOME:-${HOME:-}/.cache}/kiln-toolkits
conda_packages=('cuda-version=12' cuda-nvrtc-dev cuda-cudart-dev cuda-cccl cuda-crt libnvjitlink)
first_driver_of_cuda_12=525

# Prints the major version of NVIDIA's driver, and fails if there is none.
driver_version() {
  local version
  if command -v nvidia-smi >/dev/null; then
    version=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || return 1
  else
    version=$(cat /sys/module/nvidia/version 2>/dev/null) || return 1
  fi
  [[ $version =~ ^[0-9]+ ]] && echo "${BASH_REMATCH[0]}"
}

# Prints the first of conda's commands that is installed, and fails if none is.
conda_command() {
  local name
  for name in micromamba mamba conda; do
    if command -v "$name" >/dev/null; then echo "$name" && return; fi
  done
  return 1
}

# conda_install NAME PACKAGE...
# Installs the packages in $toolkits/NAME, unless an earlier run has.
conda_install() {
  local prefix=$toolkits/$1 conda
  shift
  if [[ -f $prefix/packages.txt && $(<"$prefix/packages.txt") == "$*" ]]; then return 0; fi
  may_install && conda=$(conda_command) || return 1
  say "Installing $* from conda-forge in $prefix (KILN_INSTALL=0 turns this off)"
  rm -rf "$prefix"
  if ! "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2; then
    say "$conda couldn't install them."
    rm -rf "$prefix"
    return 1
  fi
  echo "$*" >"$prefix/packages.txt"
}

# Prints the system's packages: those of NVIDIA's repository, or else the distribution's if they are recent enough.
system_toolkit_packages() {
  local newest version
  newest=$(apt-cache pkgnames cuda-nvrtc-dev-12- | sort --version-sort | tail -n 1)
  if [[ -n $newest ]]; then
    echo cuda-{nvrtc-dev,cudart-dev,cccl,crt}-"${newest#cuda-nvrtc-dev-}" libnvjitlink-"${newest#cuda-nvrtc-dev-}"
    return
  fi
  version=$(LC_ALL=C apt-cache policy nvidia-cuda-dev | sed -n 's/^ *Candidate: \([0-9]*:\)\?\([0-9]*\).*/\2/p')
  ((${version:-0} >= 12)) && echo nvidia-cuda-dev
}

apt_install_toolkit() {
  local names packages plan
  may_install && command -v apt-get >/dev/null && apt_update && names=$(system_toolkit_packages) || return 1
  read -ra packages <<<"$names"
  plan=$(LC_ALL=C apt-get --simulate --no-install-recommends install "${packages[@]}" 2>/dev/null) || return 1
  # A distribution's toolkit may depend on its own copy of the driver, which would break the one that is running.
  if grep -Eq '^(Remv |Inst (libcuda[0-9]|libnvidia-|cuda-drivers|nvidia-[^ ]*(driver|kernel|alternative)))' <<<"$plan"; then
    say "Not installing $names, since that would change the driver's packages or remove others."
    return 1
  fi
  apt_install "${packages[@]}"
}

# Gets a toolkit where the driver is of this version, and fails if it can't.
install_toolkit() {
  (($1 >= first_driver_of_cuda_12)) && { apt_install_toolkit || conda_install cuda-12 "${conda_packages[@]}"; }
}

say_how_to_get_toolkit() {
  say
  if (($1 < first_driver_of_cuda_12)); then
    say "kiln can't use this machine's GPU: its driver is of version $1. Install $first_driver_of_cuda_12 or later."
  else
    say "This machine has an NVIDIA driver, but kernels can't be compiled for its GPU without NVRTC and the CUDA headers."
    say "Do one of these, and run this again:"
    say "  - Install the CUDA toolkit, 12.0 or later, and set CUDA_HOME to its folder."
    say "  - With micromamba, mamba or conda, which need no root:"
    say "      $(conda_command || echo micromamba) create -p $toolkits/cuda-12 -c conda-forge ${conda_packages[*]}"
  fi
  say
}
