# pkgs/development/rocm-modules: default.nix for the names, <name>/default.nix for each layout.
pkgs:
let
  fromDebs = import ./from-debs.nix pkgs;
  hipClang = import ./toolchain.nix pkgs;
  # roctracer without its header, which is among the extras.
  roctx = fromDebs "roctracer" "libroctx64-4" { };
in
rec {
  rocm-core = fromDebs "rocm-core" "librocm-core1 librocm-core-dev" {
    after = "rm -r $out/bin $out/libexec; mkdir $out/.info; echo $version >$out/.info/version";
  };
  rocm-comgr = fromDebs "rocm-comgr" "libamd-comgr3 libamd-comgr-dev" {
    version = "22.0.0-rocm";
    # Given an absolute CMAKE_INSTALL_LIBDIR, comgr writes a config that climbs to / and comes back down.
    after = ''
      cat >$out/lib/cmake/amd_comgr/amd_comgr-config.cmake <<EOF
      get_filename_component(top "\''${CMAKE_CURRENT_LIST_DIR}/../../../../../.." ABSOLUTE)
      include("\''${top}/$out/lib/cmake/amd_comgr/amd_comgr-targets.cmake")
      EOF
    '';
  };
  rocm-runtime = fromDebs "rocm-runtime" "libhsa-runtime64-1 libhsa-runtime-dev" { };
  rocminfo = fromDebs "rocminfo" "rocminfo" { needs = [ rocm-runtime ]; };
  rocm-device-libs = fromDebs "rocm-device-libs" "rocm-device-libs-22" {
    version = "22.0.0-rocm";
    after = ''
      mv $out/lib/llvm-22/lib/clang/22/amdgcn $out
      mv $out/lib/llvm-22/lib/cmake $out/lib
      rm -r $out/lib/llvm-22
      sed -i 's#lib/clang/22/amdgcn#amdgcn#' $out/lib/cmake/*/*.cmake
    '';
  };

  clr = fromDebs "clr" "hipcc libamdhip64-7 libamdhip64-dev libhiprtc7 libhiprtc-builtins7" {
    needs = [ rocm-runtime rocm-comgr ];
    propagatedBuildInputs = [ rocm-core rocm-device-libs rocm-comgr rocm-runtime rocminfo ];
    passthru.hipClangPath = "${hipClang}/bin";
    after = ''
      variables="export HIP_PATH=$out HIP_PLATFORM=amd HIP_CLANG_PATH=${hipClang}/bin HSA_PATH=${rocm-runtime}
      export HIP_DEVICE_LIB_PATH=${rocm-device-libs}/amdgcn/bitcode"
      echo "$variables" >$out/nix-support/setup-hook
      # The wrappers force ROCM_PATH and HIP_PATH. Debian's hipcc also needs HIP_LIB_PATH.
      for p in hipcc hipconfig; do
        mv $out/bin/$p $out/bin/.$p-wrapped
        printf '#!/usr/bin/bash\n%s\nexport ROCM_PATH=%s HIP_LIB_PATH=%s PATH=%s:$PATH\nexec %s "$@"\n' \
          "$variables" $out $out/lib $out/bin $out/bin/.$p-wrapped >$out/bin/$p
      done
      for p in clang clang++; do printf '#!/usr/bin/bash\nexec %s "$@"\n' ${hipClang}/bin/$p >$out/bin/amd$p; done
      # FindHIP links through this, and Debian leaves it out. Its first argument is clang's folder.
      printf '#!/usr/bin/bash\nexec %s "''${@:2}"\n' $out/bin/hipcc >$out/bin/hipcc_cmake_linker_helper
      chmod +x $out/bin/*
      ln -s ${rocminfo}/bin/* $out/bin
      ln -s ${rocm-core}/include/* $out/include
      ln -s ${rocm-core}/.info/ $out/.info
      ln -s ${hipClang} $out/llvm
    '';
  };

  hipblas-common = fromDebs "hipblas-common" "libhipblas-common-dev" { };
  rocblas = fromDebs "rocblas" "librocblas5 librocblas-dev" { needs = [ clr roctx ]; };
  rocsolver = fromDebs "rocsolver" "librocsolver0 librocsolver-dev" { needs = [ clr rocblas ]; };
  hipblaslt = fromDebs "hipblaslt" "libhipblaslt1 libhipblaslt-dev" { needs = [ clr ]; };
  hipblas = fromDebs "hipblas" "libhipblas3 libhipblas-dev" {
    needs = [ rocblas rocsolver ];
    propagatedBuildInputs = [ hipblas-common ];
  };
  rocprim = fromDebs "rocprim" "librocprim-dev" { };
  hipcub = fromDebs "hipcub" "libhipcub-dev" { };
  # As Debian ships it: without internal/, so rocwmma.hpp cannot compile.
  rocwmma = fromDebs "rocwmma" "librocwmma-dev" { };
}
