"""The defaults of evolution, which the library and the command's settings share. An objective may bring its own."""

HIDDEN = (8,)  # units in each hidden layer
GENERATIONS, POPULATION, STEP_SIZE = 500, 96, 0.2  # of CMA-ES
MATCHES = 8  # for each candidate
