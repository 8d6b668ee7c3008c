# What only real projects need. Set-up downloads these, and Nix unpacks one when a shell first asks for it.
pkgs:
let
  fromDebs = import ./from-debs.nix pkgs;
  inherit (pkgs.rocmPackages) clr rocblas rocsolver;

  # Names are relative to /opt/debs.
  extra = names: toString (map (name: "../extra-debs/${name}") names);
  large = name: "../large-debs/lib${name}1 ../extra-debs/lib${name}-dev";

  # Debian ships this target's library apart. It is left out, so CMake must not look for its file.
  without = target: "sed -i '/import_check_targets ${target} /Id' $out/lib/cmake/*/*.cmake";

  libdrm = fromDebs "libdrm-dev" (extra [ "libdrm-dev" ]) { version = "2.4"; };
in
{
  # pkgs/development/rocm-modules/<name>/default.nix
  rocmPackages = rec {
    rocthrust = fromDebs "rocthrust" (extra [ "librocthrust-dev" ]) { };
    # Without hipify-clang.
    hipify = fromDebs "hipify" (extra [ "hipify-perl" ]) { version = "7.0.2"; };
    rocm-cmake = fromDebs "rocm-cmake" (extra [ "rocm-cmake" ]) { };
    # Debian has the marker library, roctx, and not libroctracer64.
    roctracer = fromDebs "roctracer" "libroctx64-4 ${extra [ "libroctx-dev" ]}" { };
    rocm-smi = fromDebs "rocm-smi" (extra [ "librocm-smi64-7" "librocm-smi-dev" ]) {
      after = ''
        ln -s ${libdrm}/include/libdrm $out/include/libdrm
        sed -i "s#/usr/include;/usr/include/libdrm#$out/include/libdrm#g" $out/lib/cmake/*/*.cmake
        ${without "oam"}
      '';
    };
    rccl = fromDebs "rccl" (extra [ "librccl1" "librccl-dev" ]) { needs = [ clr rocm-smi ]; };
    rocfft = fromDebs "rocfft" "../large-debs/librocfft0 ../large-debs/librocfft-dev" { needs = [ clr ]; };
    hipfft = fromDebs "hipfft" "../large-debs/libhipfft0 ../large-debs/libhipfft-dev" {
      needs = [ clr rocfft ];
      after = without "hip::hipfftw";
    };
    rocrand = fromDebs "rocrand" (large "rocrand") { needs = [ clr ]; };
    hiprand = fromDebs "hiprand" (extra [ "libhiprand1" "libhiprand-dev" ]) { needs = [ rocrand ]; };
    rocsparse = fromDebs "rocsparse" (large "rocsparse") { needs = [ clr roctracer ]; };
    hipsparse = fromDebs "hipsparse" (extra [ "libhipsparse4" "libhipsparse-dev" ]) { needs = [ clr rocsparse ]; };
    hipsolver = fromDebs "hipsolver" (extra [ "libhipsolver1" "libhipsolver-dev" ]) {
      needs = [ clr rocblas rocsolver ];
      after = without "roc::hipsolver_fortran";
    };
  };

  # pkgs/by-name/nu/numactl/package.nix. As multiple-outputs.sh leaves it: the headers and the pkg-config
  # file are in dev, which propagates out. Here the outputs are two derivations.
  numactl =
    let
      whole = fromDebs "numactl-debs" (extra [ "numactl" "libnuma1" "libnuma-dev" ]) { version = "2.0.19"; };
      out = pkgs.runCommand "numactl-2.0.19" { } ''
        mkdir -p $out/lib
        cp -r --no-preserve=mode ${whole}/bin $out
        cp -P ${whole}/lib/*.so* $out/lib
        chmod u+w,+x $out/bin/* $out/lib/*.so.*.*
        patchelf --set-rpath $out/lib $out/bin/* $out/lib/*.so.*.*
      '';
      dev = pkgs.runCommand "numactl-2.0.19-dev" { propagatedBuildInputs = [ out ]; } ''
        mkdir -p $out/lib/pkgconfig
        cp -r ${whole}/include $out
        sed "s#^libdir=.*#libdir=${out}/lib#; s#^includedir=.*#includedir=$out/include#; s#=/usr\$#=${out}#" \
          ${whole}/lib/pkgconfig/numa.pc >$out/lib/pkgconfig/numa.pc
        # As the setup hook of nixpkgs' CMake does for every input.
        mkdir -p $out/nix-support
        echo "export CMAKE_INCLUDE_PATH=$out/include CMAKE_LIBRARY_PATH=${out}/lib" >$out/nix-support/setup-hook
      '';
      outputs = {
        outputs = [ "out" "dev" ];
        out = out // outputs // { outputSpecified = true; };
        dev = dev // outputs // { outputSpecified = true; };
      };
    in
    out // outputs;

  # pkgs/by-name/nl/nlohmann_json/package.nix
  nlohmann_json = fromDebs "nlohmann_json" (extra [ "nlohmann-json3-dev" ]) {
    version = "3.12.0";
    # nixpkgs' CMake finds every input of a shell. Debian's must be told.
    after = ''
      mkdir $out/nix-support
      echo "export nlohmann_json_ROOT=$out" >$out/nix-support/setup-hook
    '';
  };
}
