# pkgs/development/rocm-modules/llvm/default.nix: ROCm's clang, which has no cc-wrapper.
pkgs:
let
  gcc-prefix = import ./gcc-prefix.nix pkgs;

  # It takes in the whole of the bintools wrapper, whose nix-support looks like a cc-wrapper's.
  rocm-toolchain = pkgs.runCommand "rocm-toolchain" { } ''
    llvm=/usr/lib/llvm-22
    mkdir -p $out/bin $out/lib/clang/22/lib/linux $out/nix-support
    touch $out/nix-support/add-hardening.sh
    ln -s $llvm/bin/{clang-offload-*,clang-linker-wrapper,clang-scan-deps,lld,llc,opt,llvm-*} $out/bin
    for name in ld ld.lld; do install -m 755 ${./ld-wrapper.sh} $out/bin/$name; done
    cp -L $llvm/bin/clang $out/bin/clang
    ln -s clang $out/bin/clang++
    cp -rL $llvm/lib/clang/22/{include,share} $out/lib/clang/22
    cp -L $llvm/lib/clang/22/lib/linux/*x86_64* $out/lib/clang/22/lib/linux
    printf '%s\n' -resource-dir=$out/lib/clang/22 --gcc-toolchain=${gcc-prefix} --offload-compress \
      >$out/bin/x86_64-pc-linux-gnu.cfg
  '';
in
# clr/default.nix: hipClang, which is the toolchain's programs and nothing else.
pkgs.runCommand "hipClang" { } "mkdir -p $out/bin; ln -s ${rocm-toolchain}/bin/* $out/bin"
