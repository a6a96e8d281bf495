#!/usr/bin/env bash
# Builds and runs host/ by each way of getting Laneway, in a folder outside the checkout.
#
#   routes.sh ROUTE...
#
# The routes that install take the finished builds of the presets `test` and `shared`.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
static_build=$checkout/build/test
shared_build=$checkout/build/shared
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$checkout/tests/packaging/host" source

every_target='-DEXPECTED=laneway;config;zookeeper'
only_abseil_and_fmt=(-DCMAKE_DISABLE_FIND_PACKAGE_{nlohmann_json,PCRE2,ZooKeeper}"=ON")

fail() {
  echo "$1" >&2
  exit 1
}

# configure_host FOLDER [CMAKE_FLAG...]
configure_host() {
  cmake -S source -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:2}" >/dev/null
}

# check_host FOLDER [CMAKE_FLAG...]
check_host() {
  configure_host "$@"
  ninja -C "$1" --quiet
  "$1/host" | diff source/expected.txt -
}

check_header_only() {
  ninja -C "$1" --quiet header_only_host
  "$1/header_only_host" | diff source/expected.txt -
}

check_command() { "$1/bin/laneway" check "$checkout/tests/cli/files/shop.json" >/dev/null; }

# Installs a build in one place and then moves it to $prefix.
install_and_move() {
  prefix=$work/$(basename "$1")-moved
  [[ ! -d $prefix ]] || return 0
  cmake --install "$1" --prefix "$work/first-prefix" >/dev/null
  mv first-prefix "$prefix"
  if grep -rlIF -e "$checkout" -e "$work" "$prefix"; then fail "These hold a path of the build."; fi
}

# The command and the hosts get their own search path from CMake, not LD_LIBRARY_PATH.
route_static() {
  install_and_move "$static_build"
  check_command "$prefix"
  if grep -rE '#include [<"](nlohmann/|pcre2|zookeeper/|CLI/)' "$prefix/include"; then
    fail "A public header includes a private dependency."
  fi
  check_host installed -DCMAKE_PREFIX_PATH="$prefix" "$every_target" \
    -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON
  check_header_only installed
  configure_host installed -DCOMPONENTS=config -DEXPECTED='laneway;config'
  check_host installed -DCOMPONENTS= -DEXPECTED=laneway "${only_abseil_and_fmt[@]}"

  local error
  if error=$(configure_host installed -DCOMPONENTS=config 2>&1); then fail "PCRE2 was not missed."; fi
  [[ $error == *'laneway::config needs PCRE2::8BIT'* ]] || fail "$error"
}

# Shared libraries bring their private dependencies along.
route_shared() {
  install_and_move "$shared_build"
  check_command "$prefix"
  check_host shared -DCMAKE_PREFIX_PATH="$prefix" "$every_target" "${only_abseil_and_fmt[@]}"
  [[ $(ldd shared/host) == *"$prefix"/*/liblaneway.so.* ]] || fail "The host is linked statically."
}

route_pkg_config() {
  local build folder search cflags libs flags modules=(laneway-config laneway-zookeeper)
  for build in "$static_build" "$shared_build"; do
    install_and_move "$build"
    folder=$(find "$prefix" -name pkgconfig)
    search=$folder${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH/lib/pkgconfig}
    read -ra cflags < <(PKG_CONFIG_PATH=$search pkg-config --cflags "${modules[@]}")
    read -ra libs < <(PKG_CONFIG_PATH=$search pkg-config --libs "${modules[@]}")
    [[ -e host.o ]] ||
      "${CXX:-c++}" -std=c++20 -DHAS_CONFIG -DHAS_ZOOKEEPER "${cflags[@]}" -c source/host.cc
    read -ra flags <<<"${LDFLAGS:-}"
    "${CXX:-c++}" host.o "${flags[@]}" "${libs[@]}" -Wl,-rpath,"$folder/.." -o by-pkg-config
    ./by-pkg-config | diff source/expected.txt -
  done
}

route_cpack() {
  cpack --config "$shared_build/CPackConfig.cmake" -G 'TGZ;DEB' -B packages >/dev/null
  tar -xf packages/laneway-*.tar.gz
  check_command laneway-*/
  dpkg-deb --extract packages/laneway_*.deb unpacked
  check_command unpacked/usr
  check_host packaged -DCMAKE_PREFIX_PATH="$work/unpacked/usr" "$every_target"
}

route_add_subdirectory() {
  check_host vendored -DROUTE=add_subdirectory -DSOURCE="$checkout" "${only_abseil_and_fmt[@]}"
  [[ ! -e vendored/_deps ]] || fail "Laneway fetched something."
  cmake --install vendored --prefix "$work/host-prefix" >/dev/null
  [[ ! -e host-prefix ]] || fail "Laneway installed itself with its host."
  ninja -C vendored --quiet plugin_host
  (cd vendored && ./plugin_host)
}

# From a repository of the working tree, so that what is not yet committed is tried too. Shared,
# because that is where the host's hidden visibility could reach Laneway.
route_fetch_content() {
  mkdir repository
  cp -r "$checkout"/{CMakeLists.txt,cmake,include,src} repository
  git -C repository init --quiet --initial-branch=main
  git -C repository add .
  git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m Test
  check_host fetched -DROUTE=FetchContent -DSOURCE="file://$work/repository" "$every_target" \
    -DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DLANEWAY_WARNINGS_AS_ERRORS=ON
  check_header_only fetched
}

for route in "$@"; do
  start=$SECONDS
  "route_$route"
  printf '%-18s passed in %d s\n' "$route" $((SECONDS - start))
done
