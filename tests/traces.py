"""Runs a host, written in Verilog, against a core under Icarus, and gives what was on the ports in each clock."""

from types import SimpleNamespace

from inkcell.rtl.cores import core_of
from inkcell.rtl.ip.vectors import ports_of
from inkcell.rtl.netlist import to_verilog
from inkcell.rtl.registers import by_name
from ip import succeed

BENCH = """
module bench;
    reg aclk = 0, aresetn = 0;
    reg [159:0] doing = "-";  // on s_axi
    {declarations}
    dut dut(.aclk(aclk), .aresetn(aresetn), {connections});
    always #1 aclk = !aclk;
    always @(posedge aclk) if (aresetn) $display("%0s{formats}", doing, {shown});

    task write(input [31:0] address, input [31:0] value);
        begin
            {{s_axi_awvalid, s_axi_wvalid, s_axi_wstrb}} <= ~0;
            s_axi_awaddr <= address;
            s_axi_wdata <= value;
            @(posedge aclk) while (!s_axi_awready) @(posedge aclk);
            {{s_axi_awvalid, s_axi_wvalid}} <= 0;
            @(posedge aclk) while (!s_axi_bvalid) @(posedge aclk);
        end
    endtask

    task beat(input [255:0] words, input last);
        begin
            {{s_axis_tvalid, s_axis_tlast}} <= {{1'b1, last}};
            s_axis_tdata <= words;
            @(posedge aclk) while (!s_axis_tready) @(posedge aclk);
            {{s_axis_tvalid, s_axis_tlast}} <= 0;
        end
    endtask

    initial begin
        s_axis_tkeep = ~0;
        repeat (2) @(posedge aclk);
        aresetn <= 1;
        {host}
        $finish(0);
    end
    initial #100000 $finish(0);
endmodule
"""


def pause(clocks):
    return f"repeat ({clocks}) @(posedge aclk);"


def until(condition):
    return f"while (!({condition})) @(posedge aclk);"


def together(*hosts):
    return "fork " + "".join(f"begin {host} end " for host in hosts) + "join "


def frame(points, last=True):
    """A point to a beat."""
    words = [sum(int(word) << 16 * place for place, word in enumerate(point)) for point in points]
    return "".join(f"beat(256'd{word}, {int(last and place == len(words))});" for place, word in enumerate(words, 1))


class Trace:
    def __init__(self, design):
        self._core = core_of(design)
        self._registers = by_name(self._core.registers)

    def writes(self, doing, *pairs):
        """Each pair is a register's name or address, and a value."""
        addresses = [(self._registers[to].address if to in self._registers else to, value) for to, value in pairs]
        return (
            f'doing <= "{doing}";' + "".join(f"write({to}, 32'd{value});" for to, value in addresses) + 'doing <= "-";'
        )

    def run(self, folder, host, **inside):
        """An object for each clock. It has the ports, and the nets `inside` the module `core`; X is None."""
        ports = ports_of(self._core).values()
        shown = {port.name: port.name for port in ports} | {name: f"dut.core.{net}" for name, net in inside.items()}
        declarations = [
            f"reg [{port.bits - 1}:0] {port.name} = {int(port.name.endswith('ready'))};"
            if port.is_input
            else f"wire [{port.bits - 1}:0] {port.name};"
            for port in ports
        ]
        bench = BENCH.format(
            declarations="\n".join(declarations),
            connections=", ".join(f".{port.name}({port.name})" for port in ports),
            formats=";%0d" * len(shown),
            shown=", ".join(shown.values()),
            host=host,
        )
        (folder / "all.v").write_text(to_verilog(self._core, "dut") + bench)
        succeed(folder, "iverilog", "-g2005", "-s", "bench", "all.v")
        rows = [line.split(";") for line in succeed(folder, "vvp", "a.out").splitlines()]
        return [
            SimpleNamespace(
                doing=doing, **{name: int(v) if v.isdigit() else None for name, v in zip(shown, values, strict=True)}
            )
            for doing, *values in rows
        ]
