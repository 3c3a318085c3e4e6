"""From a model to a bitstream."""

import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..reference.clusterer import Clusterer
from ..reference.errors import InputError, ToolError, one_of, whole_number
from ..rtl.ip.output import check_folder, write_folder
from ..rtl.netlist import to_verilog
from .boards import BOARDS, Target
from .families import Family, Resources, family_of
from .fit import check_estimate, check_packing, check_synthesis
from .pins import DESIGN, Pins
from .protocol import BAUD
from .synthesis import count, count_by_block, one_hot_script
from .tools import run_tool, versions
from .top import BoardTop

SEEDS = 4  # placements to try before timing counts as missed
_BAUD_TOLERANCE = 0.02
_FEWEST_CLOCKS_PER_BIT = 8
_VIVADO_FILES = ["top.v", "top.tcl", "top.xdc"]


@dataclass(frozen=True)
class Build:
    """What build.json holds. Where only a vendor's tool can route, `fmax_mhz` and `bitstream` are None."""

    bitstream: str | None
    fmax_mhz: float | None
    clock_mhz: float
    baud: int
    seed: int | None
    luts: int
    flip_flops: int
    brams: int
    dsps: int
    sprams: int
    blocks: dict[str, Resources]
    algorithm: str
    core: Any
    tools: dict[str, str]


def build(
    model: Clusterer,
    folder: str | Path,
    board: Any,
    *,
    baud: int = BAUD,
    seed: int = 1,
    program: bool = False,
    progress: Callable[[str, float | None], None] = lambda step, fraction: None,
) -> Build:
    """Write a bitstream with the model's core and the UART bridge, and build.json, in `folder`.

    `board` is a name, an Amaranth platform, or a `Target`. Up to four seeds are tried, from `seed`.
    A design that cannot fit raises `InputError`, and one that misses timing `ToolError`.
    """
    target = BOARDS[one_of("board", board, BOARDS)] if isinstance(board, str) else board
    target = target if isinstance(target, Target) else Target(target)
    capacity, platform, folder = model.core_capacity(), target.new_platform(), Path(folder)
    family = family_of(platform)
    mhz = target.mhz or platform.default_clk_frequency / 1e6
    clocks_per_bit = _clocks_per_bit(mhz, baud)
    results = [f"{DESIGN}.{family.suffix}", "nextpnr.log"] if family.route else _VIVADO_FILES
    check_folder(folder, [*results, f"{DESIGN}.v", "yosys.log", "build.json"])
    loader = _loader(target) if program else None
    if target.limits:
        check_estimate(capacity, target.limits)

    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        progress("verilog", None)
        verilog = to_verilog(BoardTop(capacity, clocks_per_bit), DESIGN)
        _prepare(work, verilog, platform, family, target, mhz)
        progress("synthesis", None)
        netlist = _synthesise(work, f"{one_hot_script(verilog)}; {family.synthesis(platform)}", family)
        used = count(family, Counter(cell["type"] for cell in netlist["cells"].values()))
        if target.limits:
            check_synthesis(capacity, used, target.limits)
        fmax, tools = None, ["yosys"]
        if family.route and family.pack:
            router = [*family.route(platform), "--json", "top.json", "--freq", f"{mhz:g}", "-q", "-l", "nextpnr.log"]
            check_packing(capacity, _report(work, *router, "--pack-only")["utilization"])
            fmax, seed = _route(work, [*router, family.routed_option, "top.routed"], mhz, seed, progress)
            run_tool(work, *family.pack(platform))
            (work / f"top.{family.suffix}").rename(work / results[0])
            tools.append(router[0])
        files = {name: (work / name).read_bytes() for name in (*results, f"{DESIGN}.v", "yosys.log")}

    outcome = Build(
        bitstream=results[0] if fmax else None,
        fmax_mhz=fmax,
        clock_mhz=mhz,
        baud=baud,
        seed=seed if fmax else None,
        **asdict(used),
        blocks=count_by_block(family, netlist, verilog, f"{DESIGN}.v"),
        algorithm=model.algorithm,
        core=capacity,
        tools=versions(*tools),
    )
    write_folder(folder, files | {"build.json": json.dumps(asdict(outcome), indent=2) + "\n"})
    if loader and subprocess.run([*loader, (folder / results[0]).absolute()]).returncode:
        raise ToolError(f"openFPGALoader could not load {folder / results[0]}")
    return outcome


def _clocks_per_bit(mhz: float, baud: int) -> int:
    exact = mhz * 1e6 / whole_number("baud", baud, 1200, int(mhz * 1e6) // _FEWEST_CLOCKS_PER_BIT)
    if abs(round(exact) / exact - 1) > _BAUD_TOLERANCE:
        raise InputError(f"a clock of {mhz:g} MHz cannot make {baud} baud to within {_BAUD_TOLERANCE:.0%}")
    return round(exact)


def _loader(target: Target) -> list[str]:
    if not target.loader:
        raise InputError("this board has no bitstream that openFPGALoader could load from here")
    if not (program := shutil.which("openFPGALoader")):
        raise ToolError("openFPGALoader was not found on PATH")
    return [program, "-b", target.loader]


def _prepare(work: Path, verilog: str, platform: Any, family: Family, target: Target, mhz: float) -> None:
    """Write the design, any PLL, and the top module and constraints that Amaranth makes for the platform."""
    given = platform.default_clk_frequency / 1e6
    pll = None if mhz == given else family.pll
    if pll:
        achieved = re.search(
            pll.achieved, run_tool(work, *pll.command(target.pll_on_pad), "-i", f"{given:g}", "-o", f"{mhz:g}")
        )
        if not achieved or abs(float(achieved[1]) / mhz - 1) > 0.001:
            raise InputError(f"the PLL cannot make {mhz:g} MHz from {given:g} MHz")
    elif mhz != given:
        raise InputError(f"on this family the design runs on the board's own {given:g} MHz, not on {mhz:g} MHz")
    platform.add_file(f"{DESIGN}.v", verilog)
    platform.prepare(Pins(pll, target.pll_on_pad), "top", emit_src=False).extract(work)


def _synthesise(work: Path, synthesis: str, family: Family) -> dict[str, Any]:
    sources = " ".join(name for name in (f"{DESIGN}.v", "pll.v", "top.v") if (work / name).exists())
    top = "read_rtlil top.il; " if (work / "top.il").exists() else ""
    script = f"read_verilog {sources}; {top}hierarchy -top top; {synthesis}; write_json top.json"
    run_tool(work, "yosys", "-q", "-l", "yosys.log", "-p", script)
    design = json.loads((work / "top.json").read_text("utf-8"))
    family.improve(design["modules"]["top"])
    (work / "top.json").write_text(json.dumps(design), "utf-8")
    return design["modules"]["top"]


def _report(work: Path, *command: str) -> dict[str, Any]:
    run_tool(work, *command, "--timing-allow-fail", "--report", "report.json")
    return json.loads((work / "report.json").read_text("utf-8"))


def _route(work: Path, router: list[str], mhz: float, first_seed: int, progress: Any) -> tuple[float, int]:
    """The Fmax of the first seed that meets timing, and that seed."""
    best = 0.0
    for seed in range(first_seed, first_seed + SEEDS):
        progress(f"placing and routing, seed {seed}" + f" (best so far: {best:.1f} MHz)" * bool(best), None)
        fmax = min(clock["achieved"] for clock in _report(work, *router, "--seed", str(seed))["fmax"].values())
        if fmax >= mhz:
            return round(fmax, 1), seed
        best = max(best, fmax)
    raise ToolError(
        f"timing is missed: the best of {SEEDS} placements reaches {best:.1f} MHz, not {mhz:g} MHz; "
        "build a smaller core, or choose a slower clock or other seeds"
    )
