"""Guard, evaluate and repair SQL that a model wrote."""
