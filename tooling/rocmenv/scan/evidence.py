"""What build files say: which sources are compiled as HIP, and what they link."""

from dataclasses import dataclass, field

from rocmenv.findings import Finding


@dataclass
class Evidence:
    """Paths are absolute."""

    hip: dict[str, bool] = field(default_factory=dict)
    """Sources compiled as HIP, and whether surely."""
    hipified: set[str] = field(default_factory=set)
    """Those of them that hipify rewrites first."""
    other_vendor: set[str] = field(default_factory=set)
    """Sources named in a branch that a HIP build does not take."""
    include_dirs: set[str] = field(default_factory=set)
    hipify_folders: set[str] = field(default_factory=set)
    """Folders whose build runs hipify."""
    components: list[tuple[str, str]] = field(default_factory=list)
    """Each with the file that asks for it."""
    findings: list[Finding] = field(default_factory=list)

    def compiles(self, path: str, surely: bool, hipified: bool = False) -> None:
        self.hip[path] = surely or self.hip.get(path, False)
        if hipified:
            self.hipified.add(path)
