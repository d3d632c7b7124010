"""Problems: validation, labels, and the samplers that learning draws from."""
