# shellcheck shell=bash
# What ./dev and .ci/run share: getting a toolchain, and building with it. Source it from the top
# of the checkout.

BUILD_PACKAGES=(
  g++ cmake ninja-build ccache mold pkg-config python3 sqlite3 protobuf-compiler doctest-dev
  libarchive-dev libboost1.81-dev libcli11-dev libcurl4-openssl-dev libfast-float-dev libfmt-dev
  libhwy-dev libjs-dygraphs libleveldb-dev libprotobuf-dev libre2-dev libsqlite3-dev
  libtomlplusplus-dev nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev
  libbz2-dev libisal-dev liblzma-dev libzstd-dev rapidjson-dev
)

# Paths under the checkout are hashed as relative ones, so a clone elsewhere finds the same objects.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime

die() {
  printf '%s\n' "$@" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Asks for a password only from a member of the group that Debian lets use sudo.
can_be_root() {
  ((EUID == 0)) && return
  have sudo || return
  sudo -n true 2>/dev/null || { [[ " $(id -Gn) " == *" sudo "* && -t 0 ]] && sudo -v; }
}

# Prints those of the given Debian packages that are not installed.
missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      echo "$package"
  done
}

apt_install() {
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt: ${missing[*]}"
  can_be_root || die "That needs root or sudo. NANWATCH_TOOLCHAIN=conda builds without."
  # One unreachable source of the user's must not stop an install from the others.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# Makes the folder $1 an environment of the conda-forge packages that the file $2 lists.
conda_install() {
  local prefix=$1 list=$2 conda packages
  cmp -s "$list" "$prefix/made-from.yml" && return
  # Shells that have run `conda init` or its like know these as functions, and export the paths.
  for conda in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda ""; do
    have "$conda" && break
  done
  [[ $conda ]] || die "The packages in $list come from conda-forge, but none of micromamba," \
    "mamba and conda is on the PATH." \
    "  fix: load your cluster's conda module, or install micromamba: one file, and no root."
  echo "Installing $list into $prefix with $conda"
  # Given as words, since `conda env create` would add the channels of the user's settings.
  mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^ *- *\([^ #]*\).*/\1/p' "$list")
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${packages[@]}"
  cp "$list" "$prefix/made-from.yml"
}

activate_conda() {
  local script
  # A cluster's modules, or another environment, would mix their libraries in.
  unset CFLAGS CPPFLAGS CXXFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH
  export CONDA_PREFIX=$1 PATH=$1/bin:$PATH CXX=$1/bin/c++
  export CMAKE_PREFIX_PATH=$1 PKG_CONFIG_PATH=$1/lib/pkgconfig
  # These are not written for a strict shell.
  set +euo pipefail
  for script in "$1"/etc/conda/activate.d/*.sh; do
    # shellcheck source=/dev/null
    source "$script" >/dev/null
  done
  set -euo pipefail
}

default_toolchain() {
  if [[ -f build-conda/made-from.yml ]]; then
    echo conda
  elif grep -qsx VERSION_CODENAME=bookworm /etc/os-release &&
    { [[ -z $(missing_packages "$@") ]] || can_be_root; }; then
    echo apt
  else
    echo conda
  fi
}

# Installs the compiler and libraries, and with apt also the packages given.
use_toolchain() {
  toolchain=${NANWATCH_TOOLCHAIN:-$(default_toolchain "${BUILD_PACKAGES[@]}" "$@")}
  case $toolchain in
    apt) apt_install "${BUILD_PACKAGES[@]}" "$@" ;;
    conda)
      conda_install "$PWD/build-conda" environment.yml
      activate_conda "$PWD/build-conda"
      # conda-forge has no dygraphs.
      [[ -f node_modules/dygraphs/dist/dygraph.min.js ]] || npm ci --omit=dev --no-audit --no-fund
      ;;
    system) ;;
    *) die "NANWATCH_TOOLCHAIN is '$toolchain'" "  fix: set it to apt, conda or system" ;;
  esac
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$1 options=(-G Ninja --log-level=WARNING)
  if have ccache; then
    options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
    export CMAKE_CUDA_COMPILER_LAUNCHER=ccache
  fi
  [[ $toolchain == apt ]] && options+=(-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold)
  # CMake would keep the other toolchain's compiler and libraries.
  [[ -f $folder/toolchain && $(<"$folder/toolchain") != "$toolchain" ]] && options+=(--fresh)
  mkdir -p "$folder"
  echo "$toolchain" >"$folder/toolchain"
  cmake -B "$folder" "${options[@]}" "${@:2}" >/dev/null
}

# A login node has many cores and many users, and each compiler takes up to 2 GB.
jobs_at_once() {
  local cores
  cores=$(env -u OMP_NUM_THREADS nproc)
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((cores < 8 ? cores : 8))}"
}

# compile FOLDER TARGET...
compile() { cmake --build "$1" --parallel "$(jobs_at_once)" --target "${@:2}"; }

# run_tests FOLDER [CTEST_OPTION...]
run_tests() {
  # Two more than a build uses, since the daemon's tests spend much of their time waiting.
  ctest --test-dir "$1" --parallel $(($(jobs_at_once) + 2)) --output-on-failure --no-tests=error \
    --timeout 900 "${@:2}"
}
