"""Running a `Builder`: it joins the engine to a source of rows, and the grown tree to the pruner."""
