"""cocotb benches, and the vectors from the model that they check the Verilog against."""
