"""SCA on sparse cells: a lattice of a given cell size, of which only the occupied cells are kept."""
