# shellcheck shell=bash
# The shell hook: source hook.sh ROCMENV DESCRIPTION ARCHS MANIFEST FORMAT plain|overrides [READY-OVERLAY]
# It runs in the user's shell on every entry, so it prints nothing on stdout, sets no shell option,
# and starts Python only on a miss. The cache's layout is described in docs/architecture.md.

# Sets `root` as nix/overlay/projects.py does: the folder whose overlay this is.
_rocmenv_find_root() {
  local name here
  here=$(builtin cd -P -- "${ROCMENV_ROOT:-.}" 2>/dev/null && builtin pwd)
  if [[ -z ${ROCMENV_ROOT:-} ]]; then
    for name in rocmenv.toml flake.nix; do
      root=$here
      while [[ $root && ! -f $root/$name ]]; do root=${root%/*}; done
      [[ -z $root ]] || return 0
    done
  fi
  root=$here
}

# Whether $overlay is finished, ours alone, recorded as this project's, and rooted if it can be.
_rocmenv_is_warm() {
  local LC_ALL=C line root record path modes guarded=("$cache" "$cache/overlays" "$overlay" "$overlay/.complete")
  # A truncated sentinel has no line end, so `read` fails.
  IFS= read -r line <"$overlay/.complete" || return 1
  [[ $line == "{\"format\": $format, \"key\": \"$key\", "*"}" ]] || return 1
  [[ -r $overlay/.rocmenv/run-paths ]] || return 1

  for path in "${guarded[@]}"; do [[ -O $path ]] || return 1; done
  modes=$(command stat -L -c '%A' -- "${guarded[@]}") || return 1
  for line in $modes; do [[ $line == ?????-??-? ]] || return 1; done

  _rocmenv_find_root
  record=${root//\//%}
  ((${#record} <= 200)) || record=${record: -200}
  IFS= read -r -d '' line <"$cache/projects/$record" || true
  [[ $line == "$overlay"$'\n'"$root" ]] || return 1

  command -v nix >/dev/null || return 0
  IFS= read -r -d '' line <"$cache/roots/$key.rooted" || true
  [[ $line == "$cache/roots/$key" && -e $line ]]
}

# Takes out what another ROCm, or the rocm-shell that this one is nested in, left in the environment.
_rocmenv_forget() {
  local name value folder
  if [[ -n ${ROCM_OVERLAY:-} ]]; then
    for name in PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH; do
      value=:${!name:-}:
      for folder in "" /bin /lib/pkgconfig; do value=${value//":$ROCM_OVERLAY$folder:"/:}; done
      value=${value#:}
      export "$name=${value%:}"
      [[ ${!name} ]] || unset "$name"
    done
  fi
  [[ -z ${_rocmenv_lease:-} ]] || exec {_rocmenv_lease}<&-
  unset ROCM_OVERLAY ROCM_PATH ROCM_HOME HIP_PATH HIPCXX HIP_LIB_PATH HIP_ROCCLR_HOME DEVICE_LIB_PATH _rocmenv_lease
}

_rocmenv_export() {
  local name path run_paths=
  export ROCM_OVERLAY=$overlay ROCM_PATH=$overlay ROCM_HOME=$overlay HIP_PATH=$overlay HIP_PLATFORM=amd
  export HIP_DEVICE_LIB_PATH=$overlay/amdgcn/bitcode HIP_CLANG_PATH=$overlay/llvm/bin
  export PATH=$overlay/bin${PATH:+:$PATH}
  export CMAKE_PREFIX_PATH=$overlay${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  [[ ! -d $overlay/lib/pkgconfig ]] ||
    export PKG_CONFIG_PATH=$overlay/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
  # In make, these of stdenv's would beat a default such as `SIZE ?= 1024`. CC and CXX stay, for CMake.
  for name in AR AS LD NM OBJCOPY OBJDUMP RANLIB READELF SIZE STRINGS STRIP; do
    [[ ${!name:-} != "${name,,}" ]] || unset "$name"
  done

  # For g++, whose wrapper splits these at spaces. A path with one is left out: the components
  # from Nix are in these variables already, under their store paths.
  while IFS= read -r path; do
    [[ $path == *[[:space:],]* ]] || run_paths+=" -rpath $path"
  done <"$overlay/.rocmenv/run-paths"
  # `nix develop` turns stdenv's own run path into one under the working directory. A space there breaks every link.
  NIX_LDFLAGS=${NIX_LDFLAGS:-}
  for path in lib64 lib; do NIX_LDFLAGS=${NIX_LDFLAGS//"-rpath ${out:-}/$path "/}; done
  export NIX_LDFLAGS+=$run_paths
  if [[ $overlay != *[[:space:]]* ]]; then
    export NIX_CFLAGS_COMPILE="-isystem $overlay/include ${NIX_CFLAGS_COMPILE:-}"
    export NIX_LDFLAGS="-L$overlay/lib $NIX_LDFLAGS"
  fi
  [[ ! -d $overlay/.rocmenv/cuda_compat || $overlay == *[[:space:]]* ]] ||
    export NIX_CFLAGS_COMPILE+=" -idirafter $overlay/.rocmenv/cuda_compat"

  # An open file shows `rocmenv gc` that this shell is alive: /proc does not show variables set here.
  exec {_rocmenv_lease}<"$overlay/.rocmenv/run-paths"
}

# `rocmenv env` and direnv run us in a child, and hand the variables to a shell that has no open
# file to show. It is recorded for `rocmenv gc` by its process id.
_rocmenv_record_holder() {
  local holder=${_ROCMENV_HOLDER:-} status leases=${overlay%/*/*}/leases
  unset _ROCMENV_HOLDER
  if [[ -z $holder && -n ${DIRENV_IN_ENVRC:-} ]] && read -r status <"/proc/$PPID/stat"; then
    read -r _ holder _ <<<"${status##*) }"
  fi
  [[ -z $holder ]] || (umask 022 && command mkdir -p "$leases" && printf %s "$overlay" >"$leases/$holder") || true
}

_rocmenv_enter() {
  local rocmenv=$1/bin/rocmenv manifest=$4 format=$5 overlay=${7:-} cache key IFS=$' \t\n'
  _rocmenv_forget
  export ROCMENV_SHELL=$2 ROCM_TARGET_LST=$3
  if [[ -z $overlay ]]; then
    # Without HOME, as under `nix develop -i`, the tilde is the account's home.
    if [[ ${XDG_CACHE_HOME:-} == /* ]]; then cache=${XDG_CACHE_HOME%/}/rocmenv; else cache=~/.cache/rocmenv; fi
    key=${manifest##*/}
    key=${key%%-*}
    overlay=$cache/overlays/$key
    if [[ $6 == overrides ]] || ! _rocmenv_is_warm 2>/dev/null; then
      if ! overlay=$("$rocmenv" internal enter "$manifest" </dev/null); then
        echo "rocmenv: this shell has no overlay, so ROCM_PATH is unset. Fix the above and enter it again." >&2
        return 0
      fi
    fi
    _rocmenv_record_holder 2>/dev/null
    # It makes g++ drop -march=native, which is right for a derivation and not for a shell.
    unset NIX_ENFORCE_NO_NATIVE
  fi
  _rocmenv_export
}

_rocmenv_enter "$@"
unset -f _rocmenv_find_root _rocmenv_is_warm _rocmenv_forget _rocmenv_export _rocmenv_record_holder _rocmenv_enter
