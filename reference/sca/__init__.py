"""SCA: heat spreads on a lattice of cells, and the cells that it joins are the clusters."""
