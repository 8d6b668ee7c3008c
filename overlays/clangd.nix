# clangd alone, as nixpkgs builds ROCm's clang without one. The overlay's config files give it the flags.
{ pkgs }:
let
  # ROCm 7's clang is LLVM 22. nixpkgs' clang-tools is left aside: it adds g++'s headers ahead of HIP's.
  clang = (pkgs.llvmPackages_22 or pkgs.llvmPackages).clang-unwrapped;
in
pkgs.runCommand "rocmenv-clangd" { } ''
  mkdir -p $out/bin
  headers=(${pkgs.lib.getLib clang}/lib/clang/*)
  printf '#!%s\nexec %s --resource-dir=%s "$@"\n' ${pkgs.runtimeShell} ${clang}/bin/clangd "$headers" >$out/bin/clangd
  chmod +x $out/bin/clangd
''
