// The ECP5's block RAM and multiplier, as far as Yosys and output_registers.py use them.
// netlists.py gathers their numbered pins into buses, and a RAM's INITVAL parameters into INIT.

// A bit that is read while it is written comes out as noise, and so does one that was never given a value.
module DP16KD_model #(
    parameter [18431:0] INIT = 0,
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18,
    parameter REGMODE_A = "NOREG", REGMODE_B = "NOREG"
) (
    input CLKA, CEA, OCEA, WEA, RSTA, CLKB, CEB, OCEB, WEB, RSTB,
    input [2:0] CSA, CSB,
    input [13:0] ADA, ADB,
    input [17:0] DIA, DIB,
    output [17:0] DOA, DOB
);
    reg [18431:0] bits, written;
    reg [35:0] read_a = 0, read_b = 0;
    reg [17:0] held_a = 0, held_b = 0;
    integer i;

    initial begin
        bits = INIT;
        for (i = 0; i < 18432; i = i + 1) if (bits[i] === 1'bx) bits[i] = $random;
    end

    // An address counts the bits of 8-bit bytes. Words of 9 bits or more also use each byte's ninth.
    function integer first_bit(input integer width, input [13:0] address);
        integer start;
        begin
            start = address & -(width < 9 ? width : width / 9 * 8);
            first_bit = start + start / 8;
        end
    endfunction

    // From 18 bits, an address's lowest bits enable the bytes.
    task write(input integer width, input [13:0] address, input [35:0] word);
        for (i = 0; i < width; i = i + 1)
            if (width < 18 || address[i / 9]) begin
                bits[first_bit(width, address) + i] = word[i];
                written[first_bit(width, address) + i] = 1;
            end
    endtask

    function [35:0] read(input integer width, input [13:0] address);
        read = (bits >> first_bit(width, address)) ^ (written >> first_bit(width, address)) & {$random, $random};
    endfunction

    // At 36 bits, port A only writes and port B only reads, each with the other's data pins too.
    wire [17:0] word_a = DATA_WIDTH_B == 36 ? read_b[17:0] : read_a[17:0];
    wire [17:0] word_b = DATA_WIDTH_B == 36 ? read_b[35:18] : read_b[17:0];
    assign DOA = REGMODE_A == "OUTREG" ? held_a : word_a;
    assign DOB = REGMODE_B == "OUTREG" ? held_b : word_b;

    always @(posedge (CLKA | CLKB)) begin  // a design has one clock, and an unused port none
        written = 0;
        if (CEA && WEA) write(DATA_WIDTH_A, ADA, {DIB, DIA});
        if (CEB && WEB) write(DATA_WIDTH_B, ADB, DIB);
        if (CEA || RSTA) read_a <= RSTA ? 0 : read(DATA_WIDTH_A, ADA);
        if (CEB || RSTB) read_b <= RSTB ? 0 : read(DATA_WIDTH_B, ADB);
    end
    always @(posedge CLKA) if (OCEA || RSTA) held_a <= RSTA ? 0 : word_a;
    always @(posedge CLKB) if (OCEB || RSTB) held_b <= RSTB ? 0 : word_b;
endmodule

module MULT18X18D_model #(
    parameter REG_OUTPUT_CLK = "NONE", REG_OUTPUT_CE = "CE0", REG_OUTPUT_RST = "RST0"
) (
    input [17:0] A, B, C,
    input [0:0] CLK, CE, RST,
    input SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
    output [35:0] P
);
    wire signed [35:0] product = $signed({SIGNEDA & A[17], A}) * $signed({SIGNEDB & B[17], B});
    reg [35:0] held = 0;
    always @(posedge CLK) if (CE || RST) held <= RST ? 0 : product;
    assign P = REG_OUTPUT_CLK == "CLK0" ? held : product;
endmodule
