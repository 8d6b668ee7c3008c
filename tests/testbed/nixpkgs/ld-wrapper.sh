#!/usr/bin/bash
# As bintools-wrapper/ld-wrapper.sh around lld: NIX_LDFLAGS follows the caller's arguments, and a store
# folder that supplies a requested library gets a run path.
read -ra ldflags <<<"${NIX_LDFLAGS:-}"

run_paths=()
for flag in "$@" "${ldflags[@]}"; do
  [[ $flag != /nix/store/*.so* ]] || run_paths+=(-rpath "${flag%/*}")
  [[ $flag == -L/nix/store/* ]] || continue
  for arg; do
    [[ $arg != -l* || ! -e ${flag#-L}/lib${arg#-l}.so ]] || run_paths+=(-rpath "${flag#-L}")
  done
done
exec /usr/lib/llvm-22/bin/ld.lld "$@" "${ldflags[@]}" "${run_paths[@]}"
