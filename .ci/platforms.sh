# The stages of .ci/run that try other compilers, libraries and processors.
# shellcheck shell=bash

use_new_clang() {
  install_needs 'clang-22 clang++-22'
  # It warns of a deprecated function that libstdc++ 12 itself calls, in std::stable_sort, and of
  # the __COUNTER__ in other libraries' macros.
  export CXX=clang++-22 CXXFLAGS='-Wno-deprecated-declarations -Wno-error=c2y-extensions'
}

# The newest releases, in build/conda-forge. They are built against a newer libstdc++, which comes
# with them.
use_conda_forge() {
  local prefix=$PWD/build/conda-forge
  command -v micromamba >/dev/null || fail "This stage needs micromamba."
  [[ -d $prefix ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge \
    libabseil fmt catch2 pcre2 nlohmann_json cli11
  micromamba list --prefix "$prefix" | awk '$1 ~ /^(libabseil|fmt|catch2|pcre2)$/ { print $1, $2 }'
  export CMAKE_PREFIX_PATH=$prefix LDFLAGS="-fuse-ld=mold -L$prefix/lib -Wl,-rpath,$prefix/lib"
}

# The one route that compiles every library afresh, so it doubles as the test of new tools.
stage_newest() (
  use_new_clang
  if command -v micromamba >/dev/null; then
    use_conda_forge
  else
    echo "There is no micromamba, so this uses the system's libraries."
  fi
  tests/packaging/routes.sh fetch_content
)

# The whole suite, under each compiler.
stage_newest_gcc() (
  use_conda_forge
  build newest-gcc
  run_tests newest-gcc
)

stage_newest_clang() (
  use_new_clang
  use_conda_forge
  build newest-clang
  run_tests newest-clang
)

# Unpacks Debian's arm64 libraries into build/arm64. APT gets lists of its own, so that the system
# need not take on a second architecture.
unpack_arm64_libraries() (
  local folder=$PWD/build/arm64 packages package
  [[ ! -d $folder/usr ]] || return 0
  mkdir -p "$folder/lists/partial"
  cd "$folder" || return
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$folder"
    -o Dir::State::lists="$folder/lists" -o Dir::State::status=/dev/null)
  apt-get "${options[@]}" update || true
  mapfile -t packages < <(apt-cache "${options[@]}" depends --important libabsl-dev libfmt-dev |
    grep -oE 'lib(absl|fmt)[^ ]*')
  apt-get "${options[@]}" download "${packages[@]}" catch2
  for package in *.deb; do dpkg-deb --extract "$package" .; done
)

aarch64_needs=('g++-aarch64-linux-gnu aarch64-linux-gnu-g++' 'qemu-user qemu-aarch64')

stage_aarch64() {
  install_needs "${aarch64_needs[@]}"
  unpack_arm64_libraries
  LDFLAGS=-fuse-ld=bfd build aarch64 unit_test
  QEMU_SET_ENV=LD_LIBRARY_PATH=$PWD/build/arm64/usr/lib/aarch64-linux-gnu \
    run_tests aarch64 --tests-regex '^unit$'
}
