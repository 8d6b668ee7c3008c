"""Turns what the passes reach into findings and needed components. Paths are still absolute."""

from collections.abc import Iterator

from rocmenv.findings import wording
from rocmenv.findings.model import Finding
from rocmenv.gpu import catalogue
from rocmenv.sources import cuda_headers, libraries
from rocmenv.sources.faults import rocm_path, unsupported
from rocmenv.sources.faults.site import Site
from rocmenv.sources.preprocessor.passes import Live, Passes
from rocmenv.sources.preprocessor.source import Include, Source

_UNSURE = "; a HIP build may compile this"


def site_findings(site: Site, source: Source, live: Live, passes: Passes) -> Iterator[Finding]:
    """One finding at most: for the archs that surely compile the site, else a warning for those that may."""
    breaks = passes.where(site.fails_on)
    sure = (live.sure if site.severity == "error" else live.may) & breaks
    if live.may & breaks:
        yield Finding(
            code=site.code,
            severity=site.severity if sure else "warning",
            message=site.message if sure else site.message + _UNSURE,
            fix=site.fix,
            subject=site.subject or site.message,
            file=source.path,
            line=source.line(site.start),
            archs=passes.named(sure or live.may & breaks),
        )


def _with_host(live: Live, passes: Passes) -> Live:
    """What only the host pass includes is part of the build for every arch."""
    if live.may & passes.devices or not live.may:
        return live
    return passes.everywhere if live.sure else passes.perhaps


def component_of(include: Include, hipified: bool) -> str | None:
    rewritten = libraries.hipified(include.header)[1] if hipified else None
    return rewritten or libraries.component(include.header)


def needing(live: Live, passes: Passes) -> int:
    return _with_host(live, passes).may & passes.devices


def include_findings(
    source: Source, include: Include, hipified: bool, live: Live, passes: Passes, cuda_compat: bool
) -> Iterator[Finding]:
    header = include.header
    if rocm_path.FIXED.match(header):
        yield rocm_path.finding(source.path, source.line(include.start), "`-I$ROCM_PATH/include`")
    elif libraries.is_cuda(header) and not (hipified and libraries.hipified(header)[0]):
        if not (cuda_compat and header == "math_constants.h"):
            said = wording.cuda_header(header, cuda_headers.fix_for(header))
            site = Site(include.start, *said, subject=header)
            if hipified and header.startswith("cuda_fp"):
                site.severity = "warning"
                site.message = f"{said.message}, and which not every hipify rewrites"
            yield from site_findings(site, source, _with_host(live, passes), passes)
    elif name := component_of(include, hipified):
        for needed in catalogue.with_needs([name]):
            for site in unsupported.sites(catalogue.COMPONENTS[needed], include.start, passes):
                yield from site_findings(site, source, live, passes)
