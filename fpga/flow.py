"""From a model or a fit to a bitstream."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from amaranth.build import Platform

from ..reference.capacity import Capacity
from ..reference.errors import InputError, ToolError, one_of, whole_number
from ..reference.fit import Fit
from ..rtl.cores import capacity_of, core_of, kind_of
from ..rtl.devices import Resources
from ..rtl.ip.folder import Source
from ..rtl.ip.output import check_folder, write_folder
from ..rtl.netlist import to_verilog, unknown_output
from ..sim.simulation import Progress
from .boards import BOARDS, Target
from .families import family_of
from .floorplan import Floorplan
from .loader import load, loader_command
from .pins import DESIGN, Pins
from .room import NoRoom, check_estimate, check_packing, check_synthesis
from .sizing import labellers_for
from .synthesis import count_by_block, count_whole, one_hot_script
from .tools import Netlist, keep_open_pins, run_tool, versions
from .top import BoardTop

SEEDS = 4  # placements to try before timing counts as missed
_BAUD_TOLERANCE = 0.02
_FEWEST_CLOCKS_PER_BIT = 8
_PLL_TOLERANCE = 0.001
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
    core: Capacity
    tools: dict[str, str]


def build(
    model: Source,
    folder: str | Path,
    board: str | Platform | Target,
    *,
    baud: int | None = None,
    seed: int = 1,
    program: bool = False,
    progress: Progress = lambda step, fraction: None,
) -> Build:
    """Write a bitstream with the model's core and the UART bridge, and build.json, in `folder`.

    A `Fit` gives a labeller alone. Its lanes and banks suit the board, unless `Fit.with_core` chose them.
    A `Tracker` gives a stream core, which runs from reset.
    `baud` is the board's own unless given. Up to four seeds are tried, from `seed`. `program` loads the bitstream,
    over what `Target.overwrites` names. A design that cannot fit raises `InputError`, and one that misses timing
    `ToolError`.
    """
    target = BOARDS[one_of("board", board, BOARDS)] if isinstance(board, str) else board
    target = target if isinstance(target, Target) else Target(target)
    folder, baud = Path(folder), target.baud if baud is None else baud
    with tempfile.TemporaryDirectory() as scratch:
        flow = _Flow(Path(scratch), target, progress)
        clocks_per_bit = _clocks_per_bit(flow.mhz, baud)
        check_folder(folder, [*flow.results, "build.json"])
        loader = loader_command(target) if program else None
        choices = labellers_for(model, target.limits) if isinstance(model, Fit) and not model.capacity else [model]
        made = flow.synthesise_first(choices, clocks_per_bit)
        fmax, placed_by = flow.route(seed) if flow.bitstream else (None, None)
        files = {name: (flow.work / name).read_bytes() for name in flow.results}

    outcome = Build(
        bitstream=flow.bitstream,
        fmax_mhz=fmax,
        clock_mhz=flow.mhz,
        baud=baud,
        seed=placed_by,
        **asdict(made.used),
        blocks=count_by_block(flow.family, made.netlist, made.verilog, f"{DESIGN}.v"),
        algorithm=kind_of(made.capacity).algorithm,
        core=made.capacity,
        tools=versions("yosys", *flow.router[:1]),
    )
    write_folder(folder, files | {"build.json": json.dumps(asdict(outcome), indent=2) + "\n"})
    if loader and flow.bitstream:
        progress(f"loading, over {target.overwrites}", None)
        load(loader, folder / flow.bitstream)
    return outcome


def _clocks_per_bit(mhz: float, baud: int) -> int:
    ideal = mhz * 1e6 / whole_number("baud", baud, 1200, int(mhz * 1e6) // _FEWEST_CLOCKS_PER_BIT)
    if abs(round(ideal) / ideal - 1) > _BAUD_TOLERANCE:
        raise InputError(f"a clock of {mhz:g} MHz cannot make {baud} baud to within {_BAUD_TOLERANCE:.0%}")
    return round(ideal)


@dataclass(frozen=True)
class _Synthesised:
    capacity: Capacity
    verilog: str
    netlist: Netlist
    used: Resources


class _Flow:
    """The tools' steps for one board, in the folder `work`. `results` names the files that the user gets."""

    def __init__(self, work: Path, target: Target, progress: Progress) -> None:
        self.work, self._target, self._progress = work, target, progress
        self._platform = target.new_platform()
        self.family = family = family_of(self._platform)
        self._board_mhz = self._platform.default_clk_frequency / 1e6
        self.mhz = target.mhz or self._board_mhz
        self.router = family.route(self._platform) if family.route else []
        self.bitstream = f"{DESIGN}.{family.suffix}" if self.router else None
        self.results = [f"{DESIGN}.v", "yosys.log"]
        self.results += [self.bitstream, "nextpnr.log"] if self.bitstream else _VIVADO_FILES
        self._floorplan: Floorplan | None = None  # if the netlist in top.json needs one

    def _prepare(self) -> None:
        """Write any PLL, and the top module and constraints that Amaranth makes for the platform."""
        given, on_pad = self._board_mhz, self._target.pll_on_pad
        pll = None if self.mhz == given else self.family.pll
        if pll:
            report = run_tool(self.work, *pll.command(on_pad), "-i", f"{given:g}", "-o", f"{self.mhz:g}")
            if not (achieved := re.search(pll.achieved, report)):
                raise unknown_output("The PLL's tool", "its frequency")
            if abs(float(achieved[1]) / self.mhz - 1) > _PLL_TOLERANCE:
                raise InputError(f"the PLL cannot make {self.mhz:g} MHz from {given:g} MHz")
        elif self.mhz != given:
            raise InputError(f"on this family the design runs on the board's own {given:g} MHz, not {self.mhz:g} MHz")
        self._platform.add_file(f"{DESIGN}.v", "")  # so that a vendor's script names it
        self._platform.prepare(Pins(pll, on_pad), "top", emit_src=False).extract(self.work)

    def synthesise_first(self, choices: Iterable[Source], clocks_per_bit: int) -> _Synthesised:
        """The first design that the device holds, or else the refusal of the last."""
        refusals = []
        for design in choices:
            try:
                return self._synthesise(design, clocks_per_bit)
            except NoRoom as refusal:
                refusals.append(refusal)
        raise refusals[-1]

    def _synthesise(self, design: Source, clocks_per_bit: int) -> _Synthesised:
        """Leave the netlist in top.json. Each check of its size comes as soon as it can."""
        capacity, limits = capacity_of(design), self._target.limits
        if limits:
            check_estimate(capacity, self.family, limits)
        if not (self.work / f"{DESIGN}.v").exists():
            self._prepare()
        self._progress("verilog", None)
        verilog = to_verilog(BoardTop(core_of(design), clocks_per_bit), DESIGN)
        self._progress("synthesis", None)
        netlist = self._run_yosys(verilog)
        used = count_whole(self.family, Counter(cell["type"] for cell in netlist["cells"].values()))
        if limits:
            check_synthesis(capacity, used, limits)
        if self.router:
            check_packing(capacity, self._run_router("--pack-only")["utilization"])
        return _Synthesised(capacity, verilog, netlist, used)

    def _run_yosys(self, verilog: str) -> Netlist:
        (self.work / f"{DESIGN}.v").write_text(verilog, "utf-8")
        readers = {
            f"{DESIGN}.v": "read_verilog",
            "pll.v": "read_verilog",
            "top.v": "read_verilog",
            "top.il": "read_rtlil",
        }
        script = [f"{reader} {name}" for name, reader in readers.items() if (self.work / name).exists()]
        script += ["hierarchy -top top", one_hot_script(verilog), self.family.synthesis(self._platform)]
        run_tool(self.work, "yosys", "-q", "-l", "yosys.log", "-p", "; ".join([*script, "write_json top.json"]))
        design = self._read_json("top.json")
        netlist = design["modules"]["top"]
        self.family.finish(netlist)
        self._floorplan = self.family.floorplan(self._platform, netlist)
        if self._floorplan:
            self._floorplan.before_placing(netlist)
        (self.work / "top.json").write_text(json.dumps(design), "utf-8")
        return netlist

    def route(self, first_seed: int) -> tuple[float, int]:
        """Write the bitstream of the first seed that meets timing. Returns its Fmax, and that seed."""
        assert self.family.pack and self.bitstream
        best = 0.0
        for seed in range(first_seed, first_seed + SEEDS):
            self._progress(f"placing and routing, seed {seed}" + f" (best so far: {best:.1f} MHz)" * bool(best), None)
            best = max(best, self._place_and_route(seed))
            if best >= self.mhz:
                run_tool(self.work, *self.family.pack(self._platform))
                (self.work / f"top.{self.family.suffix}").rename(self.work / self.bitstream)
                return round(best, 1), seed
        raise ToolError(
            f"timing is missed: the best of {SEEDS} placements reaches {best:.1f} MHz, not {self.mhz:g} MHz; "
            "build a smaller core, or choose a slower clock or other seeds"
        )

    def _place_and_route(self, seed: int) -> float:
        retime = self.family.retime
        for_retiming = ["--sdf", "routed.sdf"] if retime else []
        result = [self.family.routed_option, "top.routed", *for_retiming]
        if self._floorplan:
            self._place(seed, self._floorplan)
            report = self._run_router("--no-pack", "--no-place", *result, netlist="placed.json")
        else:
            report = self._run_router("--seed", str(seed), *result)
        if not report.get("fmax"):
            raise unknown_output("nextpnr", "its Fmax")
        fmax = min(clock["achieved"] for clock in report["fmax"].values())
        return retime(fmax, (self.work / "routed.sdf").read_text("utf-8")) if retime else fmax

    def _place(self, seed: int, floorplan: Floorplan) -> None:
        self._run_router("--seed", str(seed), "--no-route", "--write", "placed.json")
        design = self._read_json("placed.json")
        placed = design["modules"]["top"]
        floorplan.before_routing(placed)
        keep_open_pins(placed)
        (self.work / "placed.json").write_text(json.dumps(design), "utf-8")

    def _run_router(self, *options: str, netlist: str = "top.json") -> dict[str, Any]:
        """Its report."""
        always = ["--json", netlist, "--freq", f"{self.mhz:g}", "--timing-allow-fail", "-q", "-l", "nextpnr.log"]
        run_tool(self.work, *self.router, *always, *options, "--report", "report.json")
        return self._read_json("report.json")

    def _read_json(self, name: str) -> dict[str, Any]:
        return json.loads((self.work / name).read_text("utf-8"))
