{ pkgs, system }:
let
  # Otherwise bash becomes its last command. cp closes stderr before it exits, which Nix takes for
  # the end of the build: it may then kill cp, and report a failure.
  lastLine = "exit 0";

  bootstrap =
    name: env: script:
    derivation (
      env
      // {
        inherit name system;
        builder = "/usr/bin/bash";
        args = [
          "-euc"
          "${script}\n${lastLine}"
        ];
        PATH = "/usr/bin";
      }
    );

  # Programs of the test bed's root under a store path, so that /usr/bin is never on a shell's PATH.
  programs =
    name: names:
    bootstrap name { } "mkdir -p $out/bin; for p in ${names}; do ln -s /usr/bin/$p $out/bin; done";

  bash = programs "bash" "bash sh";
  gnumake = programs "gnumake" "make";
  tools = programs "stdenv-tools" (toString [
    "basename cat chmod cp cut date dirname echo env expr false head id install ln ls mkdir mktemp mv nproc"
    "printenv printf pwd readlink realpath rm rmdir seq sleep sort stat tail tee test touch tr true uname wc"
    "awk cmp diff find grep gzip patchelf sed tar xargs xz"
  ]);

  # pkgs/build-support/cc-wrapper, pkgs/build-support/bintools-wrapper
  cc =
    bootstrap "gcc-wrapper" { } ''
      mkdir -p $out/bin $out/nix-support
      sed 's#@libc@#${import ./gcc-prefix.nix pkgs}#' ${./cc-wrapper.sh} >wrapper
      for p in gcc g++ cc c++; do install -m 755 wrapper $out/bin/$p; done
      for p in ar as ld nm objcopy objdump ranlib readelf size strings strip c++filt; do ln -s /usr/bin/$p $out/bin; done
      cp ${./cc-setup-hook.sh} $out/nix-support/setup-hook
      touch $out/nix-support/{add-hardening.sh,orig-cc}
    ''
    // {
      cc.lib = bootstrap "gcc-lib" { } "mkdir -p $out/lib; ln -s /usr/lib/*/libstdc++.so.6 $out/lib";
    };

  # pkgs/stdenv/generic/make-derivation.nix
  makeStdenv =
    name: defaultInputs:
    let
      stdenv = bootstrap name { inherit defaultInputs; } ''
        mkdir $out
        { echo "export PATH=${tools}/bin:${gnumake}/bin:${bash}/bin; defaultInputs='$defaultInputs'"; cat ${./setup.sh}; } >$out/setup
      '';
      mkDerivation =
        attrs:
        let
          extra = attrs.passthru or { } // {
            passthru = attrs.passthru or { };
            meta = attrs.meta or { };
          };
          # A dependency that names no output stands for its dev output.
          inputs = builtins.mapAttrs (_: map pkgs.lib.getDev) (
            builtins.intersectAttrs { nativeBuildInputs = 0; buildInputs = 0; propagatedBuildInputs = 0; } attrs
          );
          drv = derivation (
            removeAttrs attrs [ "passthru" "meta" "env" ]
            // inputs
            // attrs.env or { }
            // {
              inherit stdenv system;
              outputs = [ "out" ];
              name = attrs.name or "${attrs.pname}-${attrs.version}";
              builder = "${bash}/bin/bash";
              args = [ "-ec" "source $stdenv/setup; eval \"$buildCommand\"; ${lastLine}" ];
            }
          );
        in
        drv // extra // { out = drv.out // extra; };
    in
    stdenv // { inherit mkDerivation; hostPlatform = { inherit system; }; };
in
{
  stdenv = makeStdenv "stdenv" [ cc ] // { inherit cc; };
  stdenvNoCC = makeStdenv "stdenv-no-cc" [ ];

  # pkgs/top-level/all-packages.nix
  runtimeShell = "${bash}/bin/bash";
  # pkgs/shells/bash/5.nix: with no PATH, as under `nix develop -i`, it finds no program.
  bashInteractive = bootstrap "bash-interactive" { } ''
    mkdir -p $out/bin
    printf '%s\n' '#!/usr/bin/bash' '[[ ''${PATH@a} == *x* ]] || export PATH=/no-such-path' \
      'exec -a bash /usr/bin/bash "$@"' >$out/bin/bash
    chmod +x $out/bin/bash
  '';

  # pkgs/by-name/cm/cmake/package.nix, pkgs/by-name/ni/ninja/package.nix
  cmake = programs "cmake" "cmake ctest";
  ninja = programs "ninja" "ninja";
  # pkgs/by-name/bu/bubblewrap/package.nix
  bubblewrap = programs "bubblewrap" "bwrap";

  # pkgs/build-support/trivial-builders/default.nix
  runCommand = name: env: buildCommand: pkgs.stdenvNoCC.mkDerivation (env // { inherit name buildCommand; });
  runCommandCC = name: env: buildCommand: pkgs.stdenv.mkDerivation (env // { inherit name buildCommand; });
  writeText = name: text: pkgs.runCommand name { inherit text; passAsFile = [ "text" ]; } "cp $textPath $out";

  # pkgs/build-support/mkshell/default.nix
  mkShell =
    { name ? "nix-shell", packages ? [ ], inputsFrom ? [ ], ... }@attrs:
    let
      gather = key: builtins.catAttrs key (inputsFrom ++ [ attrs ]);
    in
    pkgs.stdenv.mkDerivation (
      removeAttrs attrs [ "packages" "inputsFrom" ]
      // {
        inherit name;
        nativeBuildInputs = packages ++ builtins.concatLists (gather "nativeBuildInputs");
        buildInputs = builtins.concatLists (gather "buildInputs");
        shellHook = builtins.concatStringsSep "\n" (gather "shellHook");
        buildCommand = "export >$out";
      }
    );
}
