#!/usr/bin/bash
# As cc-wrapper.sh and ld-wrapper.sh: the variables are split at spaces and follow the caller's
# arguments, and only a store directory that supplies a requested library gets a run path.
read -ra cflags <<<"${NIX_CFLAGS_COMPILE:-}"
read -ra ldflags <<<"${NIX_LDFLAGS:-}"

arguments=()
for arg; do
  if [[ $arg == -m*=native && ${NIX_ENFORCE_NO_NATIVE:-0} == 1 ]]; then
    echo "warning: Skipping impure flag $arg because NIX_ENFORCE_NO_NATIVE is set" >&2
  else
    arguments+=("$arg")
  fi
done
set -- "${arguments[@]}"

links=
for arg; do [[ $arg == -* ]] || links=1; done
for arg; do [[ $arg != -[cSEM] && $arg != -MM && $arg != -fsyntax-only ]] || links=; done

linker=()
if [[ $links ]]; then
  for flag in "${ldflags[@]}"; do
    if [[ $flag == -L/* ]]; then linker+=("$flag"); else linker+=("-Wl,$flag"); fi
  done
  for flag in "$@" "${ldflags[@]}"; do
    [[ $flag != /nix/store/*.so* ]] || linker+=("-Wl,-rpath,${flag%/*}")
    [[ $flag == -L/nix/store/* ]] || continue
    for arg; do
      [[ $arg != -l* || ! -e ${flag#-L}/lib${arg#-l}.so ]] || linker+=("-Wl,-rpath,${flag#-L}")
    done
  done
  linker+=(-L@libc@/lib)
fi
exec "/usr/bin/${0##*/}" -B/usr/bin "$@" "${cflags[@]}" "${linker[@]}"
