"""Where the rows are kept. The engine sees only `base.Source`, whose answers are sums.

A **node** holds **entries**: one for each row, or part of a row, that reached it. An **item** is one feature in one
node. A **candidate** is one way to split an item, and a **cut** is a candidate with two branches: the values up to
some point, and those above. A **tally** is the criterion's sums with the number of rows appended.
"""
