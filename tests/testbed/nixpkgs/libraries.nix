# What real projects ask for beside ROCm. Only `./dev run` downloads these.
pkgs:
let
  torchLibraries = "/opt/torch/usr/lib/x86_64-linux-gnu";

  # nixpkgs' CMake and pkg-config find every input of a shell. Debian's must be told.
  package =
    name: version: debs: after:
    import ./from-debs.nix pkgs name (toString (map (deb: "../large-debs/${deb}") debs)) {
      inherit version;
      after = ''
        cd $out
        ${after}
        for file in lib/pkgconfig/*.pc share/pkgconfig/*.pc; do
          [[ ! -f $file ]] || sed -i "s#/usr#$out#; s#/x86_64-linux-gnu##" $file
        done
        mkdir nix-support
        echo "export CMAKE_PREFIX_PATH+=\''${CMAKE_PREFIX_PATH:+:}$out" >nix-support/setup-hook
        echo "export PKG_CONFIG_PATH+=\''${PKG_CONFIG_PATH:+:}$out/lib/pkgconfig" >>nix-support/setup-hook
      '';
    };

  script = name: body: ''
    mkdir -p bin
    printf '#!/usr/bin/bash\nout=%s\n%s\n' $out '${body}' >bin/${name}
    chmod +x bin/${name}
  '';

  mpiWrapper =
    name: variable: default:
    let
      compiler = "\${${variable}:-${default}}";
    in
    script name ''
      link="-Wl,--allow-shlib-undefined -L$out/lib -lmpi"
      case $* in
        -showme:compile | --showme:compile) echo "-I$out/include" ;;
        -showme:link | --showme:link) echo "$link" ;;
        -show*|--show*) echo "${compiler} -I$out/include $link" ;;
        *) exec ${compiler} -I$out/include "$@" $link ;;
      esac
    '';
in
rec {
  # pkgs/by-name/op/openmpi/package.nix. It can compile and link, and has no mpirun.
  openmpi = package "openmpi" "6.0.0" [ "libopenmpi-dev" "libopenmpi40" ] ''
    rm -rf include
    mv lib/openmpi/include include
    find lib -xtype l -delete
    rm -f lib/libmpi.so
    ln -s libmpi.so.40 lib/libmpi.so
    find lib -type f -name 'lib*.so.*' -exec patchelf --set-rpath $out/lib:${torchLibraries} {} +
    ${mpiWrapper "mpicc" "OMPI_CC" "gcc"}
    ${mpiWrapper "mpicxx" "OMPI_CXX" "g++"}
    ${mpiWrapper "mpic++" "OMPI_CXX" "g++"}
  '';

  # pkgs/development/compilers/llvm/common/clang/default.nix. Its own headers are not beside the programs.
  llvmPackages_22.clang-unwrapped =
    pkgs.runCommand "clang-22" { } "mkdir -p $out/bin; cp -L /usr/bin/clangd-22 $out/bin/clangd"
    // { lib = pkgs.runCommand "clang-22-lib" { } "mkdir -p $out/lib; ln -s /usr/lib/llvm-22/lib/clang $out/lib"; };

  # pkgs/development/compilers/llvm/common/openmp/default.nix
  llvmPackages.openmp = package "openmp" "22" [ "libomp-22-dev" "libomp5" ] ''
    mv lib/llvm-22/lib/clang/22/include include
    rm -r lib/llvm-22
    ln -sf libomp.so.5 lib/libomp.so
  '';

  # pkgs/top-level/all-packages.nix
  openblasCompat = package "openblas" "0.3.34" [ "libopenblas0-pthread" "libopenblas-pthread-dev" "libgfortran5" ] ''
    mv lib/openblas-pthread/lib*.so* lib/openblas-pthread/pkgconfig lib
    mv include/x86_64-linux-gnu/openblas-pthread/* include
    rm -r lib/openblas-pthread include/x86_64-linux-gnu
    patchelf --set-rpath $out/lib lib/libopenblasp-*.so lib/lib{blas,lapack}.so.3
  '';

  # pkgs/top-level/all-packages.nix
  gfortran = package "gfortran" "16" [ "gfortran-16-x86-64-linux-gnu" "libgfortran-16-dev" "libgfortran5" ] ''
    ln -sf ../../../libgfortran.so.5 lib/gcc/x86_64-linux-gnu/16/libgfortran.so
    ${script "gfortran" ''
      own=gcc/x86_64-linux-gnu/16
      exec $out/bin/x86_64-linux-gnu-gfortran-16 -B/usr/bin -B/usr/{lib,libexec}/$own "$@" -Wl,-rpath,$out/lib
    ''}
  '';
  pkg-config = package "pkg-config" "2.5.1" [ "pkgconf-bin" "libpkgconf7" ] "ln -s pkgconf bin/pkg-config";
  fftwFloat = fftw;
  boost = package "boost" "1.90" [ "libboost1.90-dev" ] "";
  fmt = package "fmt" "11" [ "libfmt-dev" "libfmt11" ] "";
  # Every shell names the library, so only its headers are among these downloads.
  zlib =
    pkgs.runCommand "zlib-1.3.2" { } "mkdir -p $out/lib; ln -s /usr/lib/*/libz.so.1 $out/lib"
    // { dev = package "zlib" "1.3.2" [ "zlib1g" "zlib1g-dev" ] ""; };

  # pkgs/by-name/<xx>/<name>/package.nix
  fftw = package "fftw" "3.3.11" [ "libfftw3-dev" "libfftw3-double3" "libfftw3-single3" ] "find -xtype l -delete";
  gtest = package "gtest" "1.18.0" [ "libgtest-dev" "libgmock-dev" ] "";
  gbenchmark = package "gbenchmark" "1.9.1" [ "libbenchmark-dev" "libbenchmark1.9.1" ] "";
  eigen = package "eigen" "5.0.1" [ "libeigen3-dev" ] "";
  hwloc = package "hwloc" "2.15.0" [ "libhwloc-dev" "libhwloc15" ] "mv include/x86_64-linux-gnu/hwloc/* include/hwloc";
  metis = package "metis" "5.1.0" [ "libmetis-dev" "libmetis5" ] "";
  catch2_3 = package "catch2" "3" [ "libcatch2-dev" ] "";
  cli11 = package "cli11" "2" [ "libcli11-dev" ] "";
  cxxopts = package "cxxopts" "3" [ "libcxxopts-dev" ] "";
  doctest = package "doctest" "2" [ "doctest-dev" ] "";
  gsl = package "gsl" "2.8" [ "libgsl-dev" "libgsl28" "libgslcblas0" ] "";
  libpng = package "libpng" "1.6" [ "libpng-dev" "libpng16-16t64" ] "";
  libtiff = package "libtiff" "4.7" [ "libtiff-dev" "libtiff6" ] "mv include/x86_64-linux-gnu/* include";
}
