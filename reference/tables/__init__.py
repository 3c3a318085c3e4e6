"""What a learner makes and a labeller reads. No table knows the algorithm that made it."""

from .cell_map import CellMap
from .paths import Paths
from .prototypes import Prototypes
from .rules import Rules
from .sparse_cells import SparseCells
from .table import UNLABELLED, Table

TABLES: dict[str, type[Table]] = {table.kind: table for table in (CellMap, Prototypes, Rules, SparseCells, Paths)}

__all__ = ["TABLES", "UNLABELLED", "CellMap", "Paths", "Prototypes", "Rules", "SparseCells", "Table"]
