"""Writes a VexRiscv SoC's Verilog and headers into the current IP folder. Its argument is its options, as JSON.

It is a program of its own, because LiteX takes any `core.py` below the current folder for a CPU, as it is imported.
"""

import json
import sys
from pathlib import Path

from first_litex import STREAMS, add_core
from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration import export
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect.csr import CSRStatus, CSRStorage

OUTPUTS = {"number": 32, "letter": 8, "has_number": 1, "has_letter": 1, "finished": 1}


class Console(LiteXModule):
    def __init__(self, platform):
        self.number, self.letter = CSRStorage(32, name="number"), CSRStorage(8, name="letter")
        self.finish, self.clocks = CSRStorage(name="finish"), CSRStatus(32, name="clocks")
        outputs = self.number.storage, self.letter.storage, self.number.re, self.letter.re, self.finish.re
        self.comb += [platform.request(pin).eq(output) for pin, output in zip(OUTPUTS, outputs, strict=True)]
        self.sync += self.clocks.status.eq(self.clocks.status + 1)


def write_soc(dma=STREAMS, **options):
    """The CPU has a data cache, so that a missing flush shows."""
    platform = SimPlatform("SIM", [(pin, 0, Pins(bits)) for pin, bits in ({"sys_clk": 1} | OUTPUTS).items()])
    memories = {"integrated_rom_size": 0x4000, "integrated_rom_init": [0] * 0x1000, "integrated_sram_size": 0x2000}
    soc = SoCCore(platform, 10**6, with_uart=False, with_timer=False, **memories, **options)
    soc.crg, soc.console = CRG(platform.request("sys_clk")), Console(platform)
    add_core(soc, dma)
    soc.finalize()
    verilog = platform.get_verilog(soc.get_fragment(), name="soc")
    files = {
        "generated/csr.h": export.get_csr_header(soc.csr_regions, soc.constants, soc.mem_regions["csr"].origin),
        "generated/mem.h": export.get_mem_header(soc.mem_regions),
        "generated/soc.h": export.get_soc_header(soc.constants),
        "generated/regions.ld": export.get_linker_regions(soc.mem_regions),
        "generated/output_format.ld": export.get_linker_output_format(soc.cpu),
        "soc.v": verilog.main_source,
        "sources.f": "\n".join(f'"{path}"' for path, *_ in platform.sources),
        **verilog.data_files,
    }
    Path("generated").mkdir(exist_ok=True)
    for name, text in files.items():
        Path(name).write_text(text)


if __name__ == "__main__":
    write_soc(**json.loads(sys.argv[1]))
