"""HiDUALM: divide by ink drops and prime labels, then merge by K²-nn distance."""
