# The shell's `make`, which lets a Makefile's own defaults beat the shell's variables. See make.sh.
{ pkgs }:
pkgs.runCommand "rocmenv-make" { } ''
  mkdir -p $out/bin
  { echo '#!${pkgs.runtimeShell}'; cat ${./make.sh}; } >$out/bin/make
  chmod +x $out/bin/make
''
