"""Verilog-2005 that can be read, written from Amaranth's statements.

| module | its step |
|---|---|
| `hierarchy` | finds the modules, and cuts each signal into nets that have one driver |
| `lowering` | turns Amaranth's values and statements into `expressions` and `statements`, whose widths are exact |
| `trimming` | drops aliases, and the nets and bits that nothing reads; what crosses a module's edge is then its ports |
| `names`, `spelling`, `writer` | give the text |

It knows what inkcell's cores use: rising clock edges, synchronous resets, and memories with registered reads.
"""
