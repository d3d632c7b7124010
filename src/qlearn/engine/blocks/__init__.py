"""The built-in features. A block's `encode(point, features, amounts)` writes the numbers of the
features that are active at a point, and their amounts unless all are 1. It returns how many."""
