# Applied to a flake's devShells.<system>: its rocm-shell, or null if mkRocmShell did not make it.
shells:
let
  shell = shells.rocm-shell or shells.default or { };
in
if shell ? rocmenv then shell.rocmenv // { derivation = shell.drvPath; } else null
