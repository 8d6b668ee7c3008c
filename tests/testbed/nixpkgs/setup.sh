# shellcheck shell=bash disable=SC2154,SC1091
# The part of pkgs/stdenv/generic/setup.sh that shapes an environment: propagation, PATH and setup hooks.

allInputs=()
envHooks=()

findInput() {
  [[ " ${allInputs[*]} " != *" $1 "* ]] || return 0
  allInputs+=("$1")
  local next
  if [[ -f $1/nix-support/propagated-build-inputs ]]; then
    for next in $(<"$1/nix-support/propagated-build-inputs"); do findInput "$next"; done
  fi
}

activateInputs() {
  local input hook bins=
  for input in ${nativeBuildInputs:-} ${defaultInputs:-} ${buildInputs:-} ${propagatedBuildInputs:-}; do
    findInput "$input"
  done
  for input in "${allInputs[@]}"; do
    [[ ! -d $input/bin ]] || bins+=$input/bin:
    [[ ! -d $input/share ]] || export XDG_DATA_DIRS=${XDG_DATA_DIRS:+$XDG_DATA_DIRS:}$input/share
    [[ ! -f $input/nix-support/setup-hook ]] || source "$input/nix-support/setup-hook"
  done
  PATH=$bins$PATH
  for hook in "${envHooks[@]}"; do
    for input in "${allInputs[@]}"; do "$hook" "$input"; done
  done
}

# pkgs/build-support/setup-hooks/patch-shebangs.sh. It ends the build on a line that it cannot read.
patchShebangs() {
  local file interpreter name found
  [[ $1 != --build ]] || shift
  while IFS= read -r -d '' file; do
    read -r interpreter name _ <"$file" || true
    [[ $interpreter == '#!'* ]] || continue
    if [[ $interpreter == */bin/env ]]; then
      [[ $name != -* && $name != *=* ]] || exit 1
      found=$(type -P "$name") || continue
      sed -i "1s|^#!.*/bin/env *$name|#!$found|" "$file"
    else
      found=$(type -P "${interpreter##*/}") || continue
      sed -i "1s|^#![^ ]*|#!$found|" "$file"
    fi
  done < <(find "$@" -type f -perm -0100 -print0)
}

activateInputs
export NIX_ENFORCE_NO_NATIVE=1
export NIX_LDFLAGS="-rpath $out/lib ${NIX_LDFLAGS:-}" NIX_ENFORCE_PURITY=1 SOURCE_DATE_EPOCH=315532800
if [[ -n ${propagatedBuildInputs:-} && -z ${shellHook:-} ]]; then
  mkdir -p "$out/nix-support"
  echo "$propagatedBuildInputs" >"$out/nix-support/propagated-build-inputs"
fi
