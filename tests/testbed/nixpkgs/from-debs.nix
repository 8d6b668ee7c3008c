# A package made of Debian's. `needs` go on the run path of its programs and libraries.
pkgs: pname: debs:
{ needs ? [ ], version ? "7.2.4", after ? "", ... }@attrs:
pkgs.runCommand "${pname}-${version}"
  (
    removeAttrs attrs [ "needs" "after" ]
    // {
      inherit pname version debs;
      runPath = builtins.concatStringsSep ":" (map (need: "${need}/lib") needs);
    }
  )
  ''
    source ${./unpack-debs.sh}
    ${after}
  ''
