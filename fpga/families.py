"""The FPGA families that the open tools serve: how each is synthesised, counted, clocked, routed and packed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from amaranth.build import Platform
from amaranth.vendor import GowinPlatform, LatticePlatform, SiliconBluePlatform, XilinxPlatform

from ..reference.errors import InputError
from . import ice40
from .floorplan import Floorplan, ecp5_floorplan
from .output_registers import absorb_output_registers
from .tools import Netlist

Command = list[str]


@dataclass(frozen=True)
class Pll:
    """A tool that writes pll.v, the pattern of the frequency that it reports, and the module's two clock ports."""

    command: Callable[[bool], Command]  # from whether the clock enters at the PLL's own pin
    achieved: str
    ports: tuple[str, str]


@dataclass(frozen=True)
class Family:
    """A family with no `route` is only synthesised here, and its vendor's tool does the rest."""

    synthesis: Callable[[Platform], str]  # Yosys's commands
    cells: Mapping[str, tuple[str, int]]  # a pattern of cell types: the resource that one takes, and how much
    bram_bits: int = 18 * 1024
    finish: Callable[[Netlist], None] = lambda netlist: None  # checks or changes it, between synthesis and routing
    floorplan: Callable[[Platform, Netlist], Floorplan | None] = lambda platform, netlist: None
    route: Callable[[Platform], Command] | None = None
    routed_option: str = ""  # the router's option that names its result
    retime: Callable[[float, str], float] | None = None  # mends the router's Fmax, from the SDF that it writes
    pack: Callable[[Platform], Command] | None = None
    suffix: str = ""  # of a bitstream
    pll: Pll | None = None


ECP5 = Family(
    synthesis=lambda platform: "synth_ecp5",
    cells={
        "LUT4": ("luts", 1),
        "CCU2C": ("luts", 2),
        "TRELLIS_DPR16X4": ("luts", 6),
        "TRELLIS_FF": ("flip_flops", 1),
        "DP16KD|PDPW16KD": ("brams", 1),
        "MULT18X18D": ("dsps", 1),
    },
    finish=absorb_output_registers,
    floorplan=lambda platform, netlist: ecp5_floorplan(platform.device, netlist),
    route=lambda platform: [
        "nextpnr-ecp5",
        platform._nextpnr_device_options[platform.device],
        *("--package", platform._nextpnr_package_options[platform.package].upper(), "--speed", platform.speed),
        # The static placer keeps registers nearer to their block RAMs than the default one does.
        *("--placer", "static", "--lpf", "top.lpf"),
    ],
    routed_option="--textcfg",
    pack=lambda platform: ["ecppack", "--compress", "top.routed", "top.bit"],
    suffix="bit",
    pll=Pll(
        lambda on_pad: ["ecppll", "-f", "pll.v"],
        r"clkout0 frequency: ([\d.]+)",
        ("clkin", "clkout0"),
    ),
)


ICE40 = Family(
    synthesis=ice40.synthesis,
    cells={
        "SB_LUT4": ("luts", 1),
        r"SB_DFF\w*": ("flip_flops", 1),
        r"SB_RAM40_4K\w*": ("brams", 1),
        "SB_SPRAM256KA": ("sprams", 1),
        "SB_MAC16": ("dsps", 1),
    },
    bram_bits=4 * 1024,
    finish=ice40.check_netlist,
    route=lambda platform: [
        "nextpnr-ice40",
        platform._nextpnr_device_options[platform.device],
        *("--package", platform.package.lower() + platform._nextpnr_package_options.get(platform.device, "")),
        *("--pcf", "top.pcf"),
    ],
    routed_option="--asc",
    retime=ice40.fmax_with_dsps,
    pack=lambda platform: ["icepack", "top.routed", "top.bin"],
    suffix="bin",
    pll=Pll(
        lambda on_pad: ["icepll", *["-p"] * on_pad, "-m", "-f", "pll.v"],
        r"([\d.]+) MHz \(achieved\)",
        ("clock_in", "clock_out"),
    ),
)

GOWIN = Family(
    # nextpnr gives this family's DSP blocks no delay, so multipliers are made of LUTs, which it does time.
    synthesis=lambda platform: (
        f"synth_gowin -nowidelut -nodsp -family {'gw2a' if platform.series.startswith('GW2') else 'gw1n'}"
    ),
    cells={
        r"LUT\d|ALU": ("luts", 1),
        r"RAM16\w*": ("luts", 6),
        r"DFF\w*": ("flip_flops", 1),
        r"(SP|SDP|DP|pROM)(X9)?B?": ("brams", 1),
        r"MULT\w*": ("dsps", 1),
    },
    route=lambda platform: [
        "nextpnr-himbaechel-gowin",
        *("--device", platform.part, "--vopt", f"family={platform._chipdb_device}"),
        *("--vopt", "cst=top.cst"),
    ],
    routed_option="--write",
    pack=lambda platform: ["gowin_pack", "-d", platform._chipdb_device, "-o", "top.fs", "top.routed"],
    suffix="fs",
)

XILINX = Family(
    synthesis=lambda platform: "synth_xilinx -flatten -family xc7",
    cells={
        r"LUT\d|SRL\w*|INV": ("luts", 1),
        r"RAM(32|64)M|RAM\d+X\w*": ("luts", 4),
        r"FD\w*": ("flip_flops", 1),
        "RAMB18E1": ("brams", 1),
        "RAMB36E1": ("brams", 2),
        "DSP48E1": ("dsps", 1),
    },
)


def family_of(platform: Platform) -> Family:
    if isinstance(platform, LatticePlatform) and platform.family == "ecp5":
        return ECP5
    for kind, family in ((SiliconBluePlatform, ICE40), (GowinPlatform, GOWIN), (XilinxPlatform, XILINX)):
        if isinstance(platform, kind):
            return family
    raise InputError(f"a platform must be an ECP5, iCE40, Gowin or Xilinx one, not {platform!r}")
