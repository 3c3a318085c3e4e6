"""The serial architecture: one ALU and one RAM run either algorithm from a microprogram."""
