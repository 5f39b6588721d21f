"""The stored form of a tree, and files on disk. It works on nodes and a recipe, so that `Tree` can use it."""
