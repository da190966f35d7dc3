"""How a file joins its dataset: modes, saved options, dated names and repeated content."""
