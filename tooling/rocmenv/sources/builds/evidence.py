"""What build files say: which sources are compiled as HIP, and what they link."""

from dataclasses import dataclass, field

from rocmenv.findings.model import Finding
from rocmenv.project.file_types import GPU_SUFFIXES


@dataclass
class Evidence:
    """Paths are absolute."""

    hip: dict[str, bool] = field(default_factory=dict)
    """Sources compiled as HIP, and whether surely."""
    hipified: set[str] = field(default_factory=set)
    """Those of them that hipify rewrites first."""
    other_vendor: set[str] = field(default_factory=set)
    """Sources named in a branch that a HIP build does not take."""
    unported: set[str] = field(default_factory=set)
    """Sources of extensions whose build speaks only to nvcc."""
    any_vendor: set[str] = field(default_factory=set)
    """Sources that a target takes whatever the vendor."""
    include_dirs: set[str] = field(default_factory=set)
    hipify_folders: set[str] = field(default_factory=set)
    """Folders whose build runs hipify."""
    triton: bool = False
    """Whether any Python file has a Triton kernel."""
    components: list[tuple[str, str]] = field(default_factory=list)
    """Each with the file that asks for it."""
    findings: list[Finding] = field(default_factory=list)

    def settle(self) -> None:
        """Call once all build files are read."""
        # Beside a port, an extension for nvcc is the CUDA half. Alone, it is what is to be ported.
        if any(path.endswith(GPU_SUFFIXES) for path in self.hip):
            self.other_vendor |= self.unported
        else:
            for path in self.unported:
                self.compiles(path, True, hipified=True)
        self.other_vendor -= self.any_vendor

    def compiles(self, path: str, surely: bool, hipified: bool = False) -> None:
        self.hip[path] = surely or self.hip.get(path, False)
        if hipified:
            self.hipified.add(path)
