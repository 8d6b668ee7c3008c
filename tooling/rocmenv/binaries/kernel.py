"""What is known of one kernel. A cached run needs this and nothing else of the package."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from rocmenv.binaries import demangle

CLASSES = ("matrix", "vector", "scalar", "lds", "global", "scratch", "branch")
_ROCM_NAMESPACES = {"rocprim", "hipcub", "thrust", "rocwmma", "rocrand_impl", "ck", "ck_tile", "hip_impl"}
# The inline namespace that marks these libraries even inside a namespace of the user's.
_VERSIONED_NAMESPACE = re.compile(r"(ROCPRIM|HIPCUB|THRUST)_\d+\w*_NS")
# -fgpu-rdc gives internal names a suffix that is a hash of the command line.
_UNIT_SUFFIX = re.compile(r"\.(static|intern|anon)\.[0-9a-f]+")


def stem(symbol: str) -> str:
    """`symbol` as it is in every compile of its source."""
    return _UNIT_SUFFIX.sub("", symbol) if "." in symbol else symbol


@dataclass(frozen=True, slots=True)
class Kernel:
    symbol: str
    empty: bool
    """It takes explicit arguments and has no effect."""
    unoptimised: bool
    """Built at -O0, where even an empty body stores its arguments: `empty` may be False wrongly."""
    wave_size: int
    lds_bytes: int
    vgprs: int
    spills: int
    """Vector and scalar registers together."""
    vector_spills: int = 0
    sgprs: int = 0
    scratch_bytes: int = 0
    occupancy: int | None = None
    """Waves on one SIMD."""
    matrix_ops: int | None = None
    """In it and in what it calls. None where we cannot decode the arch, and so cannot see an empty kernel."""
    code_bytes: int = 0
    stub: bool = False
    """It takes explicit arguments, and can only trap, assert or print."""
    reads_arguments: bool = True
    """Known only for a stub. One that does may be a test's own check, or print for it."""
    most_threads: int = 0
    """In a workgroup: 1,024, or its launch bound. 0 if it does not say."""
    fingerprint: str = ""
    mix: Sequence[int] = ()
    """Its instructions and those of what it calls, by CLASSES. Counted only with the fingerprint."""
    variant: str = ""
    """For a Triton kernel: the constants that it was compiled with."""
    listing: str = ""
    """Its disassembly, where that was asked for."""
    neighbours: Sequence[str] = field(default=(), compare=False, repr=False)
    """The symbols of its code object, which are demangled together when a name is first needed."""

    @property
    def name(self) -> str:
        return demangle.name_of(self.symbol, self.neighbours)

    @property
    def short_name(self) -> str:
        return demangle.short(self.symbol, f"{self.name}<{self.variant}>" if self.variant else self.name)

    @property
    def template_name(self) -> str:
        """Qualified, and the same for all instances of a template."""
        return demangle.template_name(self.symbol, self.name)

    @property
    def bare_name(self) -> str:
        """With no namespace, template arguments or parameters."""
        return self.template_name.rpartition("::")[2]

    @property
    def runs_a_generic_functor(self) -> bool:
        """Whether its one parameter and first template argument is a class template's, with no lambda."""
        arguments = self.name.partition(f"{self.bare_name}<")[2]
        for found in re.finditer(r">\(", arguments):
            parameter = re.sub(r" const[*&]$", "", arguments[found.end() : -1])
            if parameter.endswith(">") and re.match(re.escape(parameter) + " ?[,>]", arguments):
                return not re.search(r"lambda|\$_", parameter)
        return False

    @property
    def from_rocm(self) -> bool:
        """Whether it comes from ROCm's own headers, which emit empty kernels on purpose."""
        *namespaces, _ = demangle.scopes(self.symbol)
        outermost = set(namespaces[:1])
        return bool(outermost & _ROCM_NAMESPACES) or any(map(_VERSIONED_NAMESPACE.fullmatch, namespaces))
